import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from firth.cli.judging import (
    Download,
    Encoding,
    Models,
    ProtocolFlags,
    Sets,
    chosen_protocol,
    chosen_sets,
    load_models,
)
from firth.cli.opening import OpeningFlags
from firth.cli.output import OverwriteFlag
from firth.outfile import check_new_file


def command(
    models: Models,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o", help="The HTML file.")] = Path("report.html"),
    sets: Sets = None,
    map_words: Annotated[int | None, Parameter(help="The commonest words to draw.")] = None,
    search_words: Annotated[int | None, Parameter(help="The commonest words to index.")] = None,
    encoding: Encoding = "utf-8",
    download: Download = True,
    overwrite: OverwriteFlag = False,
    protocol: ProtocolFlags = None,
    opening: OpeningFlags = None,
) -> None:
    """Write one HTML file, which works offline: scores, diagnostics and a searchable map."""
    from firth.plots import report

    check_new_file(output, overwrite=overwrite)
    sizes = {"map_words": map_words, "search_words": search_words}
    options = chosen_protocol(protocol) | {k: v for k, v in sizes.items() if v is not None}
    wanted = chosen_sets(sets, encoding) or None
    report(
        load_models(models, opening),
        output,
        wanted,
        overwrite=overwrite,
        download=download,
        **options,
    )
    print(f"Wrote {output}", file=sys.stderr)
