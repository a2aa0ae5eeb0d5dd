"""Results on standard output: aligned columns for people, JSON for programs."""

import json
import math
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

from cyclopts import Parameter

JsonFlag = Annotated[bool, Parameter(name="--json", help="Print JSON, for programs.")]
OverwriteFlag = Annotated[bool, Parameter(help="Replace the output if it exists.")]


def print_json(value: Any) -> None:
    """Print strict JSON: a number that is not finite becomes null."""
    print(json.dumps(_finite(value), indent=2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], digits: int = 4) -> None:
    """Print columns, with numbers to the right. An empty header prints no line."""
    rows = [header, *rows] if header else list(rows)
    cells = [[_cell(value, digits) for value in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    numeric = [any(isinstance(v, float) for v in column) for column in zip(*rows, strict=True)]
    for row in cells:
        padded = []
        for cell, width, right in zip(row, widths, numeric, strict=True):
            gap = " " * (width - _width(cell))
            padded.append(gap + cell if right else cell + gap)
        print("  ".join(padded).rstrip())


def _cell(value: object, digits: int) -> str:
    text = f"{value:.{digits}f}" if isinstance(value, float) else str(value)
    # A word must not be able to send commands to the terminal.
    return "".join(repr(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs") else c for c in text)


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
