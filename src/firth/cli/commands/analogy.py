"""firth analogy"""

from typing import Annotated

from cyclopts import Parameter

from firth.cli import opening
from firth.cli.output import JsonFlag
from firth.vectors.search import AnalogyMethod


def command(
    model: opening.Model,
    a: Annotated[str, Parameter(help="Such as man.")],
    b: Annotated[str, Parameter(help="Such as king.")],
    c: Annotated[str, Parameter(help="Such as woman.")],
    /,
    *,
    topn: opening.TopnFlag = 10,
    method: Annotated[AnalogyMethod, Parameter(help="3CosAdd or 3CosMul.")] = "add",
    keep_inputs: Annotated[bool, Parameter(help="Let A, B and C be answers too.")] = False,
    candidates: opening.CandidatesFlag = None,
    restrict: opening.RestrictFlag = None,
    json: JsonFlag = False,
    flags: opening.OpeningFlags = None,
) -> None:
    """Answer: A is to B as C is to what?"""
    vectors = opening.open_model(model, flags)
    [answers] = vectors.analogies(
        [list(map(vectors.key_from_text, (a, b, c)))],
        topn,
        method=method,
        exclude_inputs=not keep_inputs,
        candidates=opening.keys_in(vectors, candidates),
        restrict=restrict,
    )
    opening.print_answers(answers, json=json)
