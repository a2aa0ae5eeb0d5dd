"""firth embed"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from firth.cli import opening
from firth.cli.flags import ReadingFlags, chosen
from firth.cli.output import JsonFlag, OverwriteFlag
from firth.corpus.sources import Reading, find_sources, read_texts
from firth.errors import FirthError
from firth.formats.features import print_features, save_features
from firth.vectors.matrices import Floats
from firth.vectors.pooling import Pooler, Pooling


def command(
    model: opening.Model,
    texts: Annotated[
        list[str],
        Parameter(
            help="Files with a text on each line or row, or - for standard input.",
        ),
    ],
    /,
    *,
    output: Annotated[
        Path | None, Parameter(alias="-o", help="A .npy, .tsv or .csv file; else standard output.")
    ] = None,
    pooling: Annotated[Pooling, Parameter(help="How to weigh the words of a text.")] = "mean",
    fit_on: Annotated[
        str | None, Parameter(help="Take the statistics of tfidf or sif from these texts.")
    ] = None,
    overwrite: OverwriteFlag = False,
    json: JsonFlag = False,
    reading: ReadingFlags = None,
    flags: opening.OpeningFlags = None,
) -> None:
    """Turn each text into one vector."""
    if json and output:
        raise FirthError("--json prints to standard output; leave out it or --output")
    settings, sources = chosen(Reading, reading), find_sources(texts)
    vectors = opening.open_model(model, flags)
    reference = read_texts(find_sources([fit_on]), settings) if fit_on else None
    pooler = Pooler.fit(vectors, pooling, reference)
    total = empty = 0

    def parts() -> Iterator[Floats]:
        nonlocal total, empty
        for part in pooler.parts(vectors, read_texts(sources, settings)):
            total, empty = total + len(part), empty + int((~part.any(axis=1)).sum())
            yield part

    if output:
        save_features(parts(), vectors.dim, output, overwrite=overwrite)
    else:
        print_features(parts(), sys.stdout.buffer, as_json=json)
    if empty:
        print(f"{empty:,} of {total:,} texts have no known word: zeros", file=sys.stderr)
