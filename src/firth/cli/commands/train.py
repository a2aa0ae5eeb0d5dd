"""firth train: a subcommand for each method, with flags made from its options."""

import sys
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

import firth
from firth.cli.flags import (
    ReadingFlags,
    Sources,
    TokenizerFlags,
    chosen,
    corpus_from_flags,
    flags_of,
)
from firth.cli.output import JsonFlag, OverwriteFlag, print_json
from firth.errors import FirthError
from firth.folder import MANIFEST, check_destination, nearest_folder
from firth.methods import METHODS, method_named
from firth.methods.base import Method
from firth.training.run import RunOptions
from firth.vectors.store import KIND

command = App(help="Train vectors on text. Without a method's name, by skip-gram.")

RunFlags: Any = flags_of(RunOptions, "Run")


def _trainer(method: type[Method]) -> Any:
    method_flags: Any = flags_of(method, "Method")

    def train(
        sources: Sources,
        /,
        *,
        output: Annotated[Path, Parameter(alias="-o", help="The folder to save the model in.")],
        overwrite: OverwriteFlag = False,
        quiet: Annotated[bool, Parameter(help="Show no progress.")] = False,
        json: JsonFlag = False,
        options: method_flags = None,
        tokenizer: TokenizerFlags = None,
        reading: ReadingFlags = None,
        run: RunFlags = None,
    ) -> None:
        settings = chosen(method, options)
        check_destination(output, KIND, overwrite=overwrite)
        vectors = firth.train(
            _source(sources, tokenizer, reading),
            settings,
            **vars(chosen(RunOptions, run)),
            progress=not quiet,
            work_folder=nearest_folder(output),
        )
        vectors.save(output, overwrite=overwrite)
        if json:
            print_json({"model": str(output), "words": len(vectors), **vectors.info})
        elif not quiet:
            size = f"{len(vectors):,} vectors of {vectors.dim:,} dimensions"
            print(f"Saved {size} to {output} ({vectors.info['seconds']} s)", file=sys.stderr)

    train.__doc__ = (method.__doc__ or "").partition("\n")[0]
    return train


def _source(sources: list[str], tokenizer: object, reading: object) -> object:
    if "://" in sources[0] or not (Path(sources[0]) / MANIFEST).is_file():
        return corpus_from_flags(sources, tokenizer, reading)
    if len(sources) > 1 or tokenizer or reading:
        raise FirthError(f"{sources[0]} is already counted; give it alone, with no corpus options")
    return firth.Cooccurrence.load(sources[0])


for name in METHODS:
    try:
        command.command(_trainer(method_named(name)), name=name)
    except ModuleNotFoundError:
        continue
command.default(_trainer(method_named("skipgram")))
