"""Similarity and analogy sets from files, recognised by their content."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from firth.errors import FirthError
from firth.evaluation.rows import (
    Row,
    bad_row,
    column_named,
    files_in,
    number,
    read_lines,
    sample_of,
    split_rows,
)
from firth.evaluation.sets import Analogies, Pairs, Term

MAX_QUESTIONS = 10_000_000
_CATEGORY = r"pos|category|section|relation|type|group"
_RATING = r".*(score|sim|mean|rating|gold|value|human|relatedness).*"
_WORD_HEADING = re.compile(
    r"#?\s*((word|term|item|w)[ _]?(\d|[a-d])|[a-d][*'\d]?|words?|answers?|expected|target|source)",
    re.IGNORECASE,
)
_BAD_RATING = re.compile(r"\W*|#.*|n/?a|nan|null|none|inf|(.*\s)?[\d.,]+|\d.*", re.IGNORECASE)
_PLACED_HEADING = re.compile(r"(?:word|term|item|w)?[ _]?([1-4a-d])", re.IGNORECASE)
_PARTS_OF_SPEECH = {"A": "adjectives", "N": "nouns", "V": "verbs"}


def read_set(
    path: str | os.PathLike[str], *, name: str | None = None, encoding: str = "utf-8"
) -> Pairs | Analogies:
    """Read rated pairs, questions of four words, or a file or folder of related pairs like BATS."""
    path = Path(path).expanduser()
    name = name or path.name
    if path.is_dir():
        return read_relations(files_in(path), name, encoding)
    rows, separator = split_rows(read_lines(path, encoding), _has_known_shape)
    body = [row.cells for row in rows if not _is_remark(row)] or [row.cells for row in rows]
    shapes = Counter((len(r), any(number(c) is not None for c in r)) for r in sample_of(body))
    width, has_numbers = max(shapes, key=lambda s: (shapes[s], s[1], s[0]), default=(0, False))
    words = min((sum(number(cell) is None for cell in c) for c in body[-5:]), default=0)
    if width >= 3 and has_numbers and not (words == 4 and number(body[-1][0]) is not None):
        return _pairs(path, name, rows, separator)
    if width >= 4:
        return _questions(path, name, rows, width)
    if width == 2 and not has_numbers:
        return read_relations([path], name, encoding)
    raise FirthError(
        f"{path} is not an evaluation set: its lines should hold two words and a rating, "
        "the four words of an analogy, or a word and its answers"
    )


def _has_known_shape(cells: list[str]) -> bool:
    """Two cells that end in a number are "cat dog 7,5" cut at its decimal comma."""
    return len(cells) > 2 or (len(cells) == 2 and number(cells[1]) is None)


def _is_remark(row: Row) -> bool:
    return row.cells[0].startswith(("#", ":"))


def _pairs(path: Path, name: str, rows: list[Row], separator: str) -> Pairs:
    rated = [row for row in rows if _is_rated(row)]
    width = max((len(row.cells) for row in rated), default=0)
    numeric = [
        at
        for at in range(width)
        if 2 * sum(number(_cell(row, at)) is not None for row in rated) > len(rated)
    ]
    if not numeric:
        raise bad_row(path, rows[-1], "two words and a rating")
    rated = [row for row in rated if number(_cell(row, numeric[0])) is not None]
    above = [row for row in rows if row.line < rated[0].line]
    header = next((row.cells for row in reversed(above) if len(row.cells) >= 3), [])
    category = column_named(header, _CATEGORY)
    textual = [
        at
        for at in range(width)
        if at not in numeric and at != category and any(_cell(row, at) for row in rated)
    ]
    first, second, *_ = textual if len(textual) >= 2 else [*sorted(textual + numeric), width]
    others = [at for at in numeric if at > second] + [at for at in numeric if at < first]
    if not others or (len(textual) < 2 and len(numeric) > 3):
        raise bad_row(path, rated[0], "two words or item ids and a rating")
    named = [at for at in others if column_named(header[at : at + 1], _RATING) is not None]
    rating = (named or others)[0]
    for row in above[-1:]:  # a first pair with a bad rating must not pass for a header
        is_pair = second < len(row.cells) <= width and not _is_header(row.cells[first : second + 1])
        is_below_header = any(
            _is_header(earlier.cells[first : second + 1])
            for earlier in above[:-1]
            if not _is_remark(earlier)
        )
        is_bad = is_below_header or (is_pair and _BAD_RATING.fullmatch(_cell(row, rating)))
        if is_bad and not _is_remark(row):
            raise bad_row(path, row, "two words and a rating")

    pairs, ratings, categories = [], [], []
    for row in rows[len(above) :]:
        pair, text = (_cell(row, first), _cell(row, second)), _cell(row, rating)
        value = number(text)
        if value is None or not all(pair) or any(word.count('"') == 1 for word in pair):
            if row.cells == header or _is_remark(row):
                continue
            raise bad_row(path, row, "two words and a rating")
        spills = text.lstrip("-").isdigit() and _cell(row, rating + 1).isdigit()
        if separator == "," and spills and len(header) <= rating + 1:
            raise bad_row(path, row, "one rating (a decimal comma needs another separator)")
        pairs.append(pair)
        ratings.append(value)
        if category is not None:
            categories.append(_PARTS_OF_SPEECH.get(_cell(row, category), _cell(row, category)))
    return Pairs(name, pairs, ratings, categories or None)


def _is_rated(row: Row) -> bool:
    is_comment = row.cells[0] == "#" or row.cells[0].startswith("# ")
    has_number = any(number(cell) is not None for cell in row.cells)
    return not is_comment and has_number and sum(map(bool, row.cells)) >= 3


def _cell(row: Row, at: int) -> str:
    return row.cells[at] if at < len(row.cells) else ""


def _is_header(cells: list[str]) -> bool:
    return 2 * sum(bool(_WORD_HEADING.fullmatch(cell)) for cell in cells) > len(cells)


def _questions(path: Path, name: str, rows: list[Row], width: int) -> Analogies:
    start = next(row for row in rows if len(row.cells) == width)
    header = start.cells if _is_header(start.cells) else []
    category = column_named(header, _CATEGORY)
    last = [row for row in rows if len(row.cells) == width][-1]
    columns = [at for at in range(width) if at != category and last.cells[at]]
    places = {m[1].lower(): at for at, m in enumerate(map(_PLACED_HEADING.fullmatch, header)) if m}
    if len(places) == 4:
        columns = [places[place] for place in sorted(places)]
    elif len(columns) == 5 and number(last.cells[0]) is not None:  # the rows are numbered
        columns = columns[1:]
    if len(columns) != 4:
        raise bad_row(path, start, "four words, or a header that names the category column")
    terms: dict[Term, int] = {}
    questions, categories, section = [], [], ""
    for row in rows:
        if row.cells[0].startswith(":"):
            section = " ".join(row.cells)[1:].strip()
        elif (row.line < start.line and not section) or row.cells == header or _is_remark(row):
            continue
        elif len(row.cells) != width or not all(row.cells[at] for at in columns):
            raise bad_row(path, row, "the four words of an analogy")
        else:
            questions.append([terms.setdefault((row.cells[at],), len(terms)) for at in columns])
            categories.append(section if category is None else row.cells[category])
    if not questions:
        raise FirthError(f"{path} holds no questions; check the path")
    return Analogies(
        name, list(terms), np.array(questions, np.intp), categories if any(categories) else None
    )


def read_relations(files: Iterable[Path], name: str, encoding: str) -> Analogies:
    """A file for each relation, of lines "word answer/answer/...". Each pair meets every other."""
    terms: dict[Term, int] = {}
    questions, categories = [], list[str]()
    for path in files:
        pairs = np.array(
            [[terms.setdefault(term, len(terms)) for term in p] for p in _related(path, encoding)]
        )
        if len(categories) + len(pairs) * (len(pairs) - 1) > MAX_QUESTIONS:
            raise FirthError(
                f"the {len(pairs):,} pairs of {path} make more than {MAX_QUESTIONS:,} analogies; "
                "use fewer, or give each pair a rating if this is a similarity set"
            )
        given, asked = np.nonzero(~np.eye(len(pairs), dtype=bool))
        questions.append(np.hstack([pairs[given], pairs[asked]]))
        categories += [path.stem] * len(given)
    return Analogies(name, list(terms), np.vstack(questions).astype(np.intp), categories)


def _related(path: Path, encoding: str) -> list[tuple[Term, Term]]:
    rows, _ = split_rows(read_lines(path, encoding), lambda cells: len(cells) == 2)
    pairs = list[tuple[Term, Term]]()
    for row in rows:
        if _is_remark(row) or (not pairs and (len(row.cells) != 2 or _is_header(row.cells))):
            continue
        answers = tuple(filter(None, map(str.strip, row.cells[-1].split("/"))))
        if len(row.cells) != 2 or not answers or not row.cells[0]:
            raise bad_row(path, row, "a word and its answers")
        pairs.append(((row.cells[0],), answers))
    if len(pairs) < 2:
        raise FirthError(f"{path} needs two or more lines that each hold a word and its answers")
    return pairs
