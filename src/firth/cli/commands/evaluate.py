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
from firth.cli.output import JsonFlag, print_json
from firth.errors import FirthError
from firth.evaluation import compare, evaluate, read_tagging, read_texts


def command(
    models: Models,
    /,
    *,
    sets: Sets = None,
    tagging: Annotated[
        list[str] | None,
        Parameter(consume_multiple=True, help="Probe on your tagged sentences: TRAIN [TEST]."),
    ] = None,
    texts: Annotated[
        list[str] | None,
        Parameter(consume_multiple=True, help="Probe on your labelled texts: TRAIN [TEST]."),
    ] = None,
    encoding: Encoding = "utf-8",
    categories: Annotated[bool, Parameter(help="Show each category of a set.")] = False,
    download: Download = True,
    protocol: ProtocolFlags = None,
    json: JsonFlag = False,
    opening: OpeningFlags = None,
) -> None:
    """Score a model, or compare several on the items that all of them cover."""
    rules, wanted = chosen_protocol(protocol), chosen_sets(sets, encoding)
    for read, files in ((read_tagging, tagging), (read_texts, texts)):
        if files and len(files) > 2:
            raise FirthError("a probe takes a training file and at most one test file")
        if files:
            wanted.append(read(*files, encoding=encoding))
    loaded = load_models(models, opening, contextual=True)
    result = (
        compare(loaded, wanted or None, download=download, **rules)
        if len(loaded) > 1
        else evaluate(loaded[models[0]], wanted or None, download=download, **rules)
    )
    if json:
        print_json(result.to_dict())
    else:
        print(result.to_text(categories))
