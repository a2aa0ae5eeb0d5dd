"""word2vec's binary format: a header, then for each row a key, a space and float32 values."""

import re
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from firth.errors import FirthError
from firth.formats.rows import MAX_DIM, MAX_KEY_BYTES, Collector, Wanted, decoded
from firth.formats.streams import Source
from firth.formats.text import HEADER
from firth.vectors import Vectors
from firth.vectors.matrices import Floats, blocks, first_not_finite

_ABSURD = 1e15
_REST_OF_KEY = re.compile(rb"[^\x00-\x20]+ ")
_ALIGNED_REST_OF_KEY = re.compile(rb"(?:[^\x00-\x1f]{4})*[^\x00-\x20]{3} ")
_GARBLED = re.compile("[\x00-\x1f\udc80-\udcff]")


def read(source: Source, wanted: Wanted) -> Vectors:
    header = HEADER.match(source.head)
    if not header or not 1 <= int(header[2]) <= MAX_DIM:
        raise FirthError(
            f"{source.path} does not begin with a count and a dimension of 1 to {MAX_DIM:,}, "
            "as word2vec's binary format does"
        )
    count, dim = int(header[1]), int(header[2])
    rows = min(count, wanted.limit or count)
    if source.size is not None and rows * (4 * dim + 1) > source.size:
        raise FirthError(
            f"{source.path}, offset 0: the header promises {count:,} rows of {dim:,} values, "
            f"more than {source.size:,} bytes can hold; get a whole copy"
        )
    collector = Collector(source.path, dim, wanted, rows if source.size else 0)
    record = re.compile(rb"([^ ]*+ ).{%d}|.+" % (4 * dim), re.DOTALL)
    offset, unfinished = header.end(), b""
    for block in source.blocks(offset):
        block = unfinished + block
        found = record.findall(block)  # each key with its space; nothing for an unfinished row
        used = 0
        if spelled := list(filter(None, found[: rows - collector.read])):
            keys, values, used = _rows(source, offset, block, b"".join(spelled), dim)
            collector.add(keys, values)
        if collector.is_done:
            return collector.vectors("word2vec-binary")
        offset, unfinished = offset + used, block[used:]
        if collector.read == count and unfinished.strip():
            break
        if len(unfinished) > MAX_KEY_BYTES + 4 * dim:
            break
    if collector.read < count:
        raise FirthError(
            f"{source.path}, offset {offset:,}: the rows end after {collector.read:,} of the "
            f"{count:,} that the header promises; get a whole copy"
        )
    if unfinished.strip():
        raise FirthError(
            f"{source.path}, offset {offset:,}: more follows the {count:,} rows that the header "
            "promises; the header is wrong, or a key holds a space"
        )
    return collector.vectors("word2vec-binary")


def write(file: BinaryIO, keys: Sequence[bytes], matrix: Floats) -> None:
    file.write(b"%d %d\n" % matrix.shape)
    for block in blocks(*matrix.shape):
        rows = np.ascontiguousarray(matrix[block], "<f4").view(f"V{4 * matrix.shape[1]}")
        pairs = zip(keys[block], rows.ravel().tolist(), strict=True)
        file.write(b"".join([b"%s %s\n" % pair for pair in pairs]))


def _rows(
    source: Source, offset: int, block: bytes, spelled: bytes, dim: int
) -> tuple[list[str], Floats, int]:
    """The checked rows whose keys are `spelled`, and how many of the block's bytes they take."""
    size = 4 * dim
    spaces = np.flatnonzero(np.frombuffer(spelled, np.uint8) == ord(" "))
    starts = spaces + 1 + size * np.arange(len(spaces))
    windows = np.ndarray(len(block) - size + 1, f"V{size}", block, strides=(1,))
    values = windows[starts].view("<f4").reshape(-1, dim)
    # The original ends a row with a line feed, and gensim does not.
    names = decoded(spelled.removeprefix(b"\n").replace(b" \n", b" "))
    keys = names.split(" ")[:-1]

    def refusal(row: int, problem: str) -> FirthError:
        place = f"offset {offset + starts[row]:,}"
        return FirthError(f"{source.path}, {place}: the vector of {keys[row]!r:.60} {problem}")

    # A space in a key pushes the rest of the key into the vector, and its end into the next key.
    shifted: list[int] = []
    is_sane = values.min() > -_ABSURD and values.max() < _ABSURD
    if not is_sane:
        wild = np.flatnonzero(~(np.abs(values) < _ABSURD).all(axis=1)).tolist()
        shifted += [row for row in wild if _REST_OF_KEY.match(values[row].tobytes())]
    if _GARBLED.search(names):
        before = [row for row, key in enumerate(keys[1:]) if _GARBLED.search(key)]
        shifted += [row for row in before if _ALIGNED_REST_OF_KEY.match(values[row].tobytes())]
    if shifted:
        raise refusal(
            min(shifted),
            "begins with text; a key holds a space, which this format forbids, so export it again",
        )
    if not is_sane and (row := first_not_finite(values)) is not None:
        raise refusal(row, "is not finite; the file is damaged, or its training diverged")
    return keys, values, int(starts[-1]) + size
