"""Tagged sentences and labelled texts from files, for the probes."""

import csv
import os
import random
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from firth.errors import FirthError
from firth.evaluation.rows import Row, bad_row, cells_of, column_named, files_in, read_lines
from firth.evaluation.sets import Tagging, Texts

PathLike = str | os.PathLike[str]
Example = TypeVar("Example")

_LABEL = r"label|class|category|target|sentiment"
_TEXT = r"text|sentence|document|question|review|content"
_LABELLED_LINE = re.compile(r"(?:__label__(\S+)|([A-Z]+):[a-z]+)\s+(?!__label__)(.*)")
_CONLLU_COLUMNS = 10


def read_tagging(
    train: PathLike,
    test: PathLike | None = None,
    *,
    name: str | None = None,
    encoding: str = "utf-8",
) -> Tagging:
    """Read CoNLL-U, or a token and its tag on each line with empty lines between sentences.

    Without `test`, a fifth of the sentences is held out.
    """
    parts = _parts(lambda path: _sentences(path, encoding), train, test)
    return Tagging(name or Path(train).name, *parts)


def read_texts(
    train: PathLike,
    test: PathLike | None = None,
    *,
    name: str | None = None,
    encoding: str = "utf-8",
) -> Texts:
    """Read a table of text and label, fastText's or TREC's lines, or a folder of a file a label.

    Without `test`, a fifth of the texts is held out.
    """

    def read(path: Path) -> list[tuple[str, str]]:
        return texts_by_file(files_in(path), encoding) if path.is_dir() else _texts(path, encoding)

    return Texts(name or Path(train).name, *_parts(read, train, test))


def texts_by_file(files: Iterable[Path], encoding: str) -> list[tuple[str, str]]:
    return [
        (line.strip(), path.name)
        for path in files
        for line in read_lines(path, encoding)
        if line.strip()
    ]


def held_out(examples: list[Example]) -> tuple[list[Example], list[Example]]:
    """Four fifths and one fifth, always the same. Of `random`, only `random()` never changes."""
    draw = random.Random(0).random
    shuffled = sorted(examples, key=lambda _: draw())
    return shuffled[len(shuffled) // 5 :], shuffled[: len(shuffled) // 5]


def _parts(
    read: Callable[[Path], list[Example]], train: PathLike, test: PathLike | None
) -> tuple[list[Example], list[Example]]:
    examples = read(Path(train).expanduser())
    parts = held_out(examples) if test is None else (examples, read(Path(test).expanduser()))
    for part, path in zip(parts, (train, test or train), strict=True):
        if not part:
            raise FirthError(f"{path} has too few examples to train and test a probe; add more")
    return parts


def _sentences(path: Path, encoding: str) -> list[tuple[list[str], list[str]]]:
    sentences = [(list[str](), list[str]())]
    lines = read_lines(path, encoding)
    rows = [
        [c.strip() for c in line.strip().split("\t" if "\t" in line else None)] for line in lines
    ]
    width = next((len(cells) for cells in rows if any(cells) and cells[0][:1] not in "#-"), 2)
    for at, cells in enumerate(rows, 1):
        if not any(cells) or cells[0] == "-DOCSTART-":
            sentences.append(([], []))
            continue
        if cells[0] == "#" and (width == _CONLLU_COLUMNS or len(cells) != width):
            continue
        if len(cells) != width or width < 2:
            raise bad_row(path, Row(at, cells), "a token and its tag, between tabs or spaces")
        if width != _CONLLU_COLUMNS:
            token, tag = cells[0], cells[-1]
        elif cells[0].isdigit():
            token, tag = cells[1], cells[3]
        else:  # 3-4 spans the next two lines, and 8.1 is a word that was left out
            continue
        sentences[-1][0].append(token)
        sentences[-1][1].append(tag)
    return [sentence for sentence in sentences if sentence[0]]


def _texts(path: Path, encoding: str) -> list[tuple[str, str]]:
    lines = read_lines(path, encoding)
    for at, line in enumerate(lines[:50]):
        for separator in "\t;,|":
            header = cells_of(line, separator)
            text, label = column_named(header, _TEXT), column_named(header, _LABEL)
            if text is not None and label is not None:
                return _table(path, lines, at + 1, separator, len(header), (text, label))
    examples = []
    for at, line in enumerate(map(str.strip, lines), 1):
        if match := _LABELLED_LINE.fullmatch(line):
            examples.append((match[3], (match[1] or match[2]).lower()))
        elif line:
            expected = 'a header with "text" and "label", or one __label__ before each text'
            raise bad_row(path, Row(at, [line]), expected)
    return examples


def _table(
    path: Path, lines: list[str], start: int, separator: str, width: int, columns: tuple[int, int]
) -> list[tuple[str, str]]:
    reader = csv.reader(
        (line + "\n" for line in lines[start:]),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
    )
    examples = []
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            text, label = (cells[at] if at < len(cells) else "" for at in columns)
            if any(cells[width:]) or (any(cells) and not label):
                expected = f"a label, and a text in double quotes if it holds {separator!r}"
                raise bad_row(path, Row(start + reader.line_num, cells), expected)
            if label:
                examples.append((text, label.lower()))
    except csv.Error as error:
        raise FirthError(
            f"{path}, line {start + reader.line_num:,}: {error}; check the quotes and its length"
        ) from error
    return examples
