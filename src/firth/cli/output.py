"""Results on standard output: aligned columns for people, JSON for programs."""

import json
import math
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

from cyclopts import Parameter

from firth.columns import format_table

JsonFlag = Annotated[bool, Parameter(name="--json", help="Print JSON, for programs.")]
OverwriteFlag = Annotated[bool, Parameter(help="Replace the output if it exists.")]


def print_json(value: Any) -> None:
    """Print strict JSON: a number that is not finite becomes null."""
    print(json.dumps(_finite(value), indent=2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], digits: int = 4) -> None:
    print(format_table(header, rows, digits))


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
