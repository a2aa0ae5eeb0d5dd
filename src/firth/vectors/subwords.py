"""Vectors for unseen words, from their character n-grams."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from firth.kernels.ngrams import hash_ngrams


@dataclass(frozen=True, eq=False)
class Subwords:
    """Rows for fastText's hash buckets. A bucket without a row was never trained and is zero."""

    min_n: int
    max_n: int
    buckets: int
    rows: NDArray[np.float32]
    used: NDArray[np.int32] | None = None  # the bucket of each row, ascending; None for all

    def rows_of(self, word: str) -> tuple[NDArray[np.intp], int]:
        """The rows of a word's trained n-grams, and how many n-grams it has in all."""
        wrapped = f"<{word}>".encode("utf-8", "surrogateescape")
        found = [0] * (len(wrapped) * (self.max_n - self.min_n + 1))
        count = hash_ngrams(wrapped, self.min_n, self.max_n, self.buckets, found, 0)
        buckets = np.array(found[:count], np.int32)
        if self.used is None:
            return buckets.astype(np.intp), count
        rows = np.searchsorted(self.used, buckets)
        inside = rows < len(self.used)
        return rows[inside][self.used[rows[inside]] == buckets[inside]], count

    def vector(self, word: str) -> NDArray[np.float32] | None:
        """The mean over a word's n-grams, or None if not one of them was trained."""
        rows, count = self.rows_of(word)
        return self.rows[rows].sum(axis=0) / np.float32(count) if len(rows) else None
