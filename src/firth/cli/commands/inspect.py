from typing import Annotated

from cyclopts import Parameter

from firth.cli.judging import (
    Download,
    Encoding,
    ProtocolFlags,
    Sets,
    chosen_protocol,
    chosen_sets,
)
from firth.cli.opening import Model, OpeningFlags, open_model
from firth.cli.output import JsonFlag, print_json
from firth.evaluation.diagnostics import SAMPLE, inspect


def command(
    model: Model,
    /,
    *,
    sets: Sets = None,
    sample: Annotated[int, Parameter(help="Words whose neighbours' counts are taken.")] = SAMPLE,
    encoding: Encoding = "utf-8",
    download: Download = True,
    protocol: ProtocolFlags = None,
    json: JsonFlag = False,
    opening: OpeningFlags = None,
) -> None:
    """Show a model's geometry, its bias by frequency, and its scores over the mix."""
    rules, wanted = chosen_protocol(protocol), chosen_sets(sets, encoding) or None
    result = inspect(open_model(model, opening), wanted, sample=sample, download=download, **rules)
    if json:
        print_json(result.to_dict())
    else:
        print(result)
