"""Groups of texts as numbered pieces: what stands between spaces, or the given tokens."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from firth.corpus import Key
from firth.errors import FirthError
from firth.vectors.matrices import Rows

Text = str | Sequence[Key]

_GROUP_PIECES = 2**22
_GROUP_TEXTS = 2**17
_WORTH_COMPILING = 2**21  # pieces; a dict numbers fewer in the time that Numba takes to load
_TEXTS_IN_CACHE = 512
_CHARACTERS_IN_PIECE = 6
_SEQUENCES = (list, tuple, np.ndarray)


class Pieces(NamedTuple):
    """Text i is numbers[starts[i]:starts[i + 1]], as places in `distinct`."""

    distinct: list[Any]  # pieces of strings are bytes, which tells them from given tokens
    numbers: Rows
    starts: Rows


def numbered(texts: Iterable[Text]) -> Iterator[Pieces]:
    if isinstance(texts, str | bytes):
        raise FirthError("pass a list of texts; for one text, write [text]")
    for group, size in _groups(texts):
        yield (is_worth_compiling(size) and _by_table(group)) or _by_dict(group)


def is_worth_compiling(size: int) -> bool:
    """Once a large group has loaded the kernels, the smaller last one can use them for free."""
    return size > _WORTH_COMPILING // (16 if "firth.kernels.rowsums" in sys.modules else 1)


def _groups(texts: Iterable[Any]) -> Iterator[tuple[list[Any], int]]:
    group, size = [], 0
    for number, text in enumerate(texts, 1):
        if isinstance(text, str):
            size += len(text) // _CHARACTERS_IN_PIECE
        elif isinstance(text, _SEQUENCES):
            size += len(text)
        else:
            raise FirthError(
                f"text {number:,} is {text!r:.40}, not a string or a list of tokens; "
                'replace missing texts by ""'
            )
        group.append(text.tolist() if isinstance(text, np.ndarray) else text)
        if size >= _GROUP_PIECES or len(group) >= _GROUP_TEXTS:
            yield group, size
            group, size = [], 0
    if group:
        yield group, size


def _by_dict(texts: list[Any]) -> Pieces:
    def split(text: Any) -> Sequence[Any]:
        pieces: Sequence[Any] = _encoded(text).split() if isinstance(text, str) else text
        lengths.append(len(pieces))
        return pieces

    lengths = [0]
    places: defaultdict[Any, int] = defaultdict(count().__next__)
    try:
        pieces = chain.from_iterable(map(split, texts))
        numbers = np.fromiter(map(places.__getitem__, pieces), np.intp)
    except TypeError as error:
        raise FirthError(f"a token must be a string or an integer ({error})") from None
    return Pieces(list(places), numbers, np.cumsum(lengths))


def _by_table(texts: list[Any]) -> Pieces | None:
    """The same by the corpus' compiled table, for strings alone or lists of words alone."""
    from firth.corpus.table import Spans, Table

    are_strings = isinstance(texts[0], str)
    if any(issubclass(kind, str) != are_strings for kind in set(map(type, texts))):
        return None
    table, numbers, lengths = Table(), [], [np.zeros(1, np.intp)]
    for start in range(0, len(texts), _TEXTS_IN_CACHE):
        part = texts[start : start + _TEXTS_IN_CACHE]
        if are_strings:
            part = list(map(_encoded, part))
            spans = Spans.split(b" ".join([*part, b""]).replace(b"\n", b" ").replace(b"\r", b" "))
            ends = spans.starts.searchsorted(np.cumsum([len(text) + 1 for text in part]))
            lengths.append(np.diff(ends, prepend=0))
        else:
            try:
                data = _encoded("\n".join([*map("\n".join, filter(None, part)), ""]))
            except TypeError:
                return None
            ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
            lengths.append(np.fromiter(map(len, part), np.intp))
            if len(ends) != lengths[-1].sum():  # a token holds a line feed
                return None
            spans = Spans.packed(data, np.diff(ends, prepend=-1).astype(np.int32) - 1)
        numbers.append(table.intern(spans))
    packed = table.keys().pack()
    distinct = packed.split(b"\n") if are_strings else decoded(packed).split("\n")
    return Pieces(distinct[:-1], np.concatenate(numbers), np.concatenate(lengths).cumsum())


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def decoded(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")
