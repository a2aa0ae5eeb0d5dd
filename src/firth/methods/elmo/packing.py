"""Spans of a stream of ids, laid out for the LSTMs.

The stream is that of an `EncodedCorpus`: `BREAK` ends each line. A span is a run of steps from
one place to the next, so a line of n words has n + 1. Forwards, a step reads its left place and
predicts its right one; backwards it is the other way round. However a line is cut into spans,
each of its words is thus read once and predicted once in each direction.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.corpus import BREAK
from firth.errors import FirthError

Ids = NDArray[Any]

# A token is a row of `characters.spell`: one of these, or a word's id plus FIRST_WORD.
START, END, FIRST_WORD = range(3)

_IDS_IN_CHUNK = 2**24


class Spans(NamedTuple):
    starts: Ids  # -1 before the first line, which finds the stream's last BREAK
    lengths: Ids

    @classmethod
    def of(cls, ids: Ids, longest: int | None = None) -> "Spans":
        """The lines of a stream, those of over `longest` steps cut into equal pieces."""
        chunks = range(0, len(ids), _IDS_IN_CHUNK)
        ends = [at + np.flatnonzero(ids[at : at + _IDS_IN_CHUNK] == BREAK) for at in chunks]
        bounds = np.concatenate([[-1], *ends])
        if longest is not None:
            lengths = np.diff(bounds)
            pieces = -(-lengths // longest)
            line, piece = np.repeat(np.arange(len(pieces)), pieces), counting_up(pieces)
            bounds = np.append(bounds[line] + piece * lengths[line] // pieces[line], bounds[-1])
        return cls(bounds[:-1], np.diff(bounds))

    def take(self, which: Ids | slice) -> "Spans":
        return Spans(self.starts[which], self.lengths[which])

    def longest_first(self) -> "Spans":
        return self.take(np.argsort(-self.lengths, kind="stable"))

    def in_runs(self, steps: int) -> list["Spans"]:
        """Runs of neighbouring spans, each with about that many steps."""
        runs = (self.lengths.cumsum() - self.lengths) // steps
        bounds = [*np.flatnonzero(np.diff(runs, prepend=-1)).tolist(), len(runs)]
        return [self.take(slice(*bounds[at : at + 2])) for at in range(len(bounds) - 1)]


class Packed(NamedTuple):
    """Arrays are (direction, row), with the rows of one step after those of the step before."""

    places: Ids  # in the stream, of what is read
    inputs: Ids  # tokens
    targets: Ids
    sizes: list[int]  # rows in each step


def pack(ids: Ids, spans: Spans) -> Packed:
    starts, lengths = spans.longest_first()
    sizes = np.searchsorted(-lengths, -np.arange(lengths[0]))
    step, span = np.repeat(np.arange(len(sizes)), sizes), counting_up(sizes)
    places = np.stack([starts[span] + step, (starts + lengths)[span] - step])
    read, predicted = ids[places], ids[places + np.array([[1], [-1]])]
    inputs = np.where(read == BREAK, [[START], [END]], read + FIRST_WORD)
    targets = np.where(predicted == BREAK, [[END], [START]], predicted + FIRST_WORD)
    return Packed(places, inputs, targets, sizes.tolist())


def counting_up(sizes: Ids) -> Ids:
    """0 to size - 1, for each size in turn."""
    return np.asarray(np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes))


def numbered(sentences: Iterable[Sequence[str]]) -> tuple[list[str], Ids]:
    """The distinct words of the sentences, and their stream of ids. Empty lines stay."""
    numbers: dict[str, int] = {}
    ids: list[int] = []
    try:
        for sentence in sentences:
            ids += [numbers.setdefault(token, len(numbers)) for token in sentence]
            ids.append(BREAK)
    except TypeError as error:
        raise FirthError(f"a sentence must be a list of strings ({error})") from None
    return list(numbers), np.array(ids, np.int64)
