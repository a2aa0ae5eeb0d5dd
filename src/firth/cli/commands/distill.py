"""firth distill"""

import sys
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import firth
from firth.cli.contextual import Running, RunningFlags
from firth.cli.flags import ReadingFlags, Sources, chosen, flags_of
from firth.cli.judging import Threads
from firth.cli.output import JsonFlag, OverwriteFlag, print_json
from firth.corpus import Corpus
from firth.corpus.sources import Reading
from firth.errors import FirthError
from firth.folder import check_destination, nearest_folder
from firth.methods.elmo.options import Distilling
from firth.vectors.store import KIND

DistillingFlags: Any = flags_of(Distilling, "Vocabulary")


def command(
    model: Annotated[Path, Parameter(help="An ELMo model, or AllenNLP's weights.")],
    sources: Sources,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o", help="The folder to save the vectors in.")],
    overwrite: OverwriteFlag = False,
    threads: Threads = None,
    quiet: Annotated[bool, Parameter(help="Show no progress.")] = False,
    json: JsonFlag = False,
    options: DistillingFlags = None,
    running: RunningFlags = None,
    reading: ReadingFlags = None,
) -> None:
    """Make one vector a word from an ELMo model, by averaging over a corpus."""
    running = running or Running()
    if output.resolve() == model.resolve():
        raise FirthError(f"the vectors would replace the model {model}; choose another name")
    check_destination(output, KIND, overwrite=overwrite)
    vectors = firth.distill(
        running.placed(firth.ContextualModel.load(model)),
        Corpus.from_files(sources, **vars(chosen(Reading, reading))),
        running.chosen_layer(-1),
        **vars(chosen(Distilling, options)),
        threads=threads,
        progress=not quiet,
        work_folder=nearest_folder(output),
    )
    vectors.save(output, overwrite=overwrite)
    if json:
        print_json({"model": str(output), "words": len(vectors), **vectors.info})
    elif not quiet:
        size = f"{len(vectors):,} vectors of {vectors.dim:,} dimensions"
        print(f"Saved {size} to {output}", file=sys.stderr)
