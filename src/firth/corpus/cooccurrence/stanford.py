"""Stanford GloVe's vocab.txt and cooccurrence.bin."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.corpus.cooccurrence.rows import Rows, work_array
from firth.corpus.tokenizer import Key
from firth.corpus.workfiles import usable_work_folder
from firth.errors import FirthError, file_errors
from firth.outfile import new_file
from firth.pages import release

PathLike = str | os.PathLike[str]
VOCABULARY, RECORDS = "vocab.txt", "cooccurrence.bin"

_RECORD = np.dtype([("word", "<i4"), ("context", "<i4"), ("count", "<f8")])  # ids count from 1
_CHUNK = 2**20
_LINE = re.compile(r"([^ \t]+)[ \t]+([0-9]{1,18})")
_WRITABLE = re.compile(r"[^\x00\t-\r ]+")


def read_vocabulary(path: PathLike) -> tuple[list[str], NDArray[np.int64]]:
    counts: dict[str, int] = {}
    with (
        file_errors("read", path),
        Path(path).open(encoding="utf-8-sig", errors="surrogateescape") as file,
    ):
        for number, line in enumerate(file, 1):
            if not (line := line.strip(" \t\n")):
                continue
            if not (match := _LINE.fullmatch(line)):
                raise FirthError(
                    f"{path}, line {number}: expected a word, a space and its count, in UTF-8, "
                    f"not {line[:40]!r}; give the file that vocab_count wrote"
                )
            if match[1] in counts:
                raise FirthError(f"{path}, line {number}: {match[1]!r} is listed twice; remove one")
            counts[match[1]] = int(match[2])
    if not counts:
        raise FirthError(f"{path} has no words; give the file that vocab_count wrote")
    return list(counts), np.array(list(counts.values()), np.int64)


def read_records(path: PathLike, size: int, work_folder: PathLike | None) -> Rows:
    """Two passes: one to check the records and measure the rows, one to put them in place."""
    from firth.kernels.cooccurrence import place_in_rows

    with file_errors("read", path):
        starts = np.r_[0, _row_lengths(Path(path), size).cumsum()]
        folder = usable_work_folder(work_folder)
        columns, values = (work_array(starts[-1], kind, folder) for kind in ("i4", "f8"))
        cursors = starts.copy()
        for words, contexts, counts in _chunks(Path(path), size):
            places = np.empty(len(words), np.int64)
            place_in_rows(words, cursors, places)
            columns[places], values[places] = contexts, counts
            release(columns)
            release(values)
    matrix = Rows(starts, columns, values).to_scipy()
    matrix.sum_duplicates()  # in place; it also sorts the rows of a shuffled file
    release(columns)
    release(values)
    return Rows.of(matrix)


def _chunks(path: Path, size: int) -> Iterator[tuple[NDArray[Any], NDArray[Any], NDArray[Any]]]:
    """Rows, columns and counts, without the zeros."""
    if path.stat().st_size % _RECORD.itemsize:
        raise FirthError(f"{path} is truncated: it ends within a record of 16 bytes; count again")
    with path.open("rb") as file:
        while len(records := np.fromfile(file, _RECORD, _CHUNK)):
            words, contexts, counts = records["word"] - 1, records["context"] - 1, records["count"]
            for ids in words, contexts:
                if (highest := ids.view(np.uint32).max()) >= size:
                    raise FirthError(
                        f"{path} does not match its vocabulary: it has word {int(highest) + 1:,} "
                        f"of {size:,}; give the vocab.txt that it was counted with"
                    )
            if not 0 <= counts.min() <= counts.max() < np.inf:
                raise FirthError(f"{path} has a count that is negative or not finite; count again")
            kept = slice(None) if counts.all() else counts > 0
            yield words[kept], contexts[kept], counts[kept]


def _row_lengths(path: Path, size: int) -> NDArray[np.int64]:
    """The file has no header, so only its content can show a cut or the wrong vocabulary."""
    lengths = np.zeros(size, np.int64)
    excess = np.zeros(size, np.int64)  # each word's entries left of the diagonal, less those above
    last_word, in_order = -1, True
    for words, contexts, _ in _chunks(path, size):
        lengths += np.bincount(words, minlength=size)
        excess += np.bincount(words[words > contexts], minlength=size)
        excess -= np.bincount(contexts[words < contexts], minlength=size)
        in_order &= bool((np.diff(words, prepend=last_word) >= 0).all())
        last_word = words[-1] if len(words) else last_word
    if not lengths.any():
        raise FirthError(f"{path} is empty; count again")
    if in_order and last_word > 10 and not excess[:last_word].any() and excess.any():
        raise FirthError(
            f"{path} is truncated: its counts are symmetric but stop at word {last_word + 1:,} "
            f"of {size:,}; count again"
        )
    used = np.flatnonzero(lengths | excess)[-1] + 1
    if size - used > max(2, size // 20):  # a few words may stand only alone on their lines
        raise FirthError(
            f"{path} does not match its vocabulary: it has only the first {used:,} words of "
            f"{size:,}; give the vocab.txt that it was counted with"
        )
    return lengths


def write(
    words: list[Key],
    counts: NDArray[np.int64],
    matrix: Rows,
    vocabulary: PathLike,
    records: PathLike,
    overwrite: bool,
) -> None:
    for word in map(str, words):
        if not _WRITABLE.fullmatch(word):
            raise FirthError(f"{vocabulary} cannot hold {word!r}; replace its white space by _")
    lines = "".join(f"{word} {count}\n" for word, count in zip(words, counts, strict=True))
    with (
        new_file(vocabulary, overwrite=overwrite) as text,
        new_file(records, overwrite=overwrite) as binary,
    ):
        text.write(lines.encode("utf-8", "surrogateescape"))
        text.flush()  # a full disk must stop both files
        for rows, span in matrix.slabs(_CHUNK):
            chunk = np.empty(span.stop - span.start, _RECORD)
            chunk["word"] = matrix.row_of_entries(rows) + 1
            chunk["context"], chunk["count"] = matrix.columns[span] + 1, matrix.values[span]
            binary.write(chunk.data)
