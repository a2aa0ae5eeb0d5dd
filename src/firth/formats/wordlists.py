"""Lists of words, and of word pairs, as people type them or spreadsheets save them."""

import csv
import re
from pathlib import Path

from firth.errors import FirthError, file_errors


def read_words(path: Path) -> list[str]:
    """One word on each line."""
    return [row[0] for row in _rows(path, (1,), "one word")]


def read_pairs(path: Path) -> list[tuple[str, str]]:
    """Two words on each line; a lone word pairs with itself."""
    return [(row[0], row[-1]) for row in _rows(path, (1, 2), "one or two words")]


def _rows(path: Path, widths: tuple[int, ...], expected: str) -> list[list[str]]:
    with file_errors("read", path):
        text = path.read_text("utf-8-sig", "surrogateescape")
    if "\0" in text:
        raise FirthError(f"{path} is not UTF-8 text; save it as UTF-8")
    lines = [(n, line.strip(" ")) for n, line in enumerate(text.split("\n"), 1) if line.strip()]
    # The separator is the first that most lines have; a list of single words has none.
    choices = "\t;,|" + " " * (2 in widths)
    has = {mark: sum(mark in line for _, line in lines) for mark in choices}
    separator = next((mark for mark in choices if 2 * has[mark] > len(lines)), "\0")
    rows = []
    for number, line in lines:
        cells = line.split(separator)
        if re.search(r'"[^"]+"', line) and len(line) < csv.field_size_limit():
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        if row := [cell.strip(" \t") for cell in cells if cell.strip(" \t")]:
            if len(row) not in widths:
                raise FirthError(f"{path}, line {number:,}: {line!r:.60} should be {expected}")
            rows.append(row)
    if not rows:
        raise FirthError(f"{path} is empty; it should have {expected} on each line")
    return rows
