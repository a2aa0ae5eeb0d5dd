"""Rows as aligned columns of text."""

import unicodedata
from collections.abc import Iterable, Sequence


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]], digits: int = 4) -> str:
    """Columns, with numbers to the right. An empty header takes no line."""
    rows = [header, *rows] if header else list(rows)
    cells = [[_cell(value, digits) for value in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    numeric = [any(isinstance(v, float) for v in column) for column in zip(*rows, strict=True)]
    lines = []
    for row in cells:
        padded = []
        for cell, width, right in zip(row, widths, numeric, strict=True):
            gap = " " * (width - _width(cell))
            padded.append(gap + cell if right else cell + gap)
        lines.append("  ".join(padded).rstrip())
    return "\n".join(lines)


def _cell(value: object, digits: int) -> str:
    text = f"{value:.{digits}f}" if isinstance(value, float) else str(value)
    # A word must not be able to send commands to the terminal.
    return "".join(repr(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs") else c for c in text)


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )
