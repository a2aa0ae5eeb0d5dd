"""The lines of an evaluation file, and the cells of a table with any common separator."""

import csv
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

from firth.errors import FirthError, file_errors

MAX_FILE_BYTES = 200_000_000
_SEPARATORS = "\t;,|: "
_SAMPLE = 400
Item = TypeVar("Item")
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_GROUPING = re.compile(r"(?<=\d)[\u00a0\u202f](?=\d{3})")


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_lines(path: Path, encoding: str) -> list[str]:
    with file_errors("read", path):
        if path.stat().st_size > MAX_FILE_BYTES:
            raise FirthError(
                f"{path} is over {MAX_FILE_BYTES // 10**6} MB, the limit for an evaluation set; "
                "check the path, or use a sample of it"
            )
        try:
            text = path.read_text(encoding)
        except (UnicodeError, LookupError) as error:
            raise FirthError(
                f"{path} cannot be read as {encoding} text; name its --encoding (cp1252, utf-16...)"
            ) from error
    if "\0" in text:
        raise FirthError(f"{path} is not {encoding} text; check the path, or name its --encoding")
    return text.removeprefix("\ufeff").split("\n")


def files_in(folder: Path) -> list[Path]:
    """The data files under a folder, in a fixed order."""
    found = sorted(
        path
        for path in folder.rglob("*")
        if path.is_file()
        and not any(part.startswith((".", "__")) for part in path.relative_to(folder).parts)
        and not path.name.lower().startswith(("readme", "licen", "metadata"))
    )
    if not found:
        raise FirthError(f"the folder {folder} holds no files; check the path")
    return found


def cells_of(line: str, separator: str) -> list[str]:
    if separator == " " and '"' not in line:
        return line.split()
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a cell longer than any word
        cells = [line]
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def sample_of(items: list[Item]) -> list[Item]:
    return items[:: 1 + len(items) // _SAMPLE]


def split_rows(lines: list[str], fits: Callable[[list[str]], bool]) -> tuple[list[Row], str]:
    """The rows that are not empty, cut at the first separator under which most of them fit."""
    filled = [(at, line) for at, line in enumerate(lines, 1) if line.strip(_SEPARATORS + '"\xa0')]
    data = [line for _, line in filled if not line.lstrip('" ').startswith((":", "#"))]
    sample = sample_of(data or [line for _, line in filled])
    fitting = {sep: sum(fits(cells_of(line, sep)) for line in sample) for sep in _SEPARATORS}
    separator = next(sep for sep in fitting if 2 * fitting[sep] >= max(fitting.values()))
    rows = (Row(at, cells_of(line, separator)) for at, line in filled)
    return [row for row in rows if row.cells], separator


def number(cell: str) -> float | None:
    """The finite number in a cell, with a decimal point or comma."""
    cell = _GROUPING.sub("", cell).replace("\u2212", "-")
    if not _NUMBER.fullmatch(cell):
        return None
    value = float(cell.replace(",", "."))
    return value if math.isfinite(value) else None


def column_named(header: list[str], pattern: str) -> int | None:
    """The first column whose whole name matches, in any letter case."""
    matching = (at for at, name in enumerate(header) if re.fullmatch(pattern, name, re.IGNORECASE))
    return next(matching, None)


def bad_row(path: Path, row: Row, expected: str) -> FirthError:
    found = " | ".join(row.cells)
    return FirthError(
        f"{path}, line {row.line:,}: expected {expected}, found {found!r:.100}; "
        "mend or remove that line"
    )
