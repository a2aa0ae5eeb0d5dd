"""From counts to a measure of association."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from firth.corpus.cooccurrence.rows import Rows, read_only
from firth.errors import FirthError
from firth.options import Options, option


@dataclass(frozen=True, kw_only=True)
class Association(Options):
    """With n for counts and a for the smoothing,

        PMI(w, c) = ln [n(w, c) * sum of n(c')^a / (n(w) * n(c)^a)] - ln shift.

    A pair that never occurs has the value zero.
    """

    measure: Literal["ppmi", "pmi", "counts"] = option(
        "ppmi", "What the matrix holds: positive PMI, PMI or the counts themselves."
    )
    smoothing: float = option(
        0.75, "The power on the contexts' counts in PMI; 1 is none.", at_least=0, at_most=1
    )
    shift: float = option(1.0, "Subtract the logarithm of this from PMI; 1 is none.", above=0)
    zero_diagonal: bool = option(False, "Ignore a word's association with itself.")

    def __post_init__(self) -> None:
        super().__post_init__()
        default = self.__dataclass_fields__["smoothing"].default
        if self.measure == "counts" and (self.shift != 1 or self.smoothing not in (1, default)):
            raise FirthError("smoothing and shift belong to PMI; choose the measure ppmi or pmi")

    def weigh(self, counts: Rows) -> Rows:
        """The matrix of this measure, as float32 in memory, without its zeros."""
        from firth.kernels import sparse
        from firth.kernels.memory import aligned_zeros

        of_words, of_contexts = np.zeros(counts.size), np.zeros(counts.size)
        for rows, _ in counts.slabs():
            sparse.add_margins(*counts, rows.start, rows.stop, of_words, of_contexts)
        smoothed = np.where(of_contexts > 0, of_contexts**self.smoothing, 0)
        with np.errstate(divide="ignore", invalid="ignore"):  # only for words without an entry
            scales = smoothed.sum() / self.shift / of_words, 1 / smoothed
        if self.measure == "counts":
            scales = np.ones(counts.size), np.ones(counts.size)
        floor = {"ppmi": 1.0, "pmi": 0.0, "counts": -1.0}[self.measure]
        starts, room = np.zeros(counts.size + 1, np.int64), len(counts.values) + 1
        out = Rows(starts, aligned_zeros(room, np.int32), aligned_zeros(room))
        for rows, _ in counts.slabs():
            sparse.scale_entries(
                counts, rows.start, rows.stop, scales, floor, self.zero_diagonal, out
            )
        columns, values = out.columns[: starts[-1]], out.values[: starts[-1]]
        if self.measure != "counts":
            np.log(values, out=values)
        return Rows(read_only(starts), read_only(columns), read_only(values))
