"""Results on standard output: aligned columns for people, JSON for programs."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any

from cyclopts import Parameter

from firth.columns import format_table
from firth.outfile import strict_json

JsonFlag = Annotated[bool, Parameter(name="--json", help="Print JSON, for programs.")]
OverwriteFlag = Annotated[bool, Parameter(help="Replace the output if it exists.")]


def print_json(value: Any) -> None:
    print(strict_json(value))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], digits: int = 4) -> None:
    print(format_table(header, rows, digits))
