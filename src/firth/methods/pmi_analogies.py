"""Analogies straight from a matrix of PMI, with no factorisation: Zakirov's (7) and (8)."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from firth.corpus import Key
from firth.errors import FirthError
from firth.vectors import Vectors

Comparison = Literal["difference", "ratio"]


class PMIAnalogies:
    """Judges a : b = c : x by how alike the two pairs are over all contexts w.

    The hypothesis is p(w | a) / p(w | b) = p(w | c) / p(w | x). In logarithms that is a
    "difference", and the error is the sum of (P(a, w) - P(b, w) - P(c, w) + P(x, w))^2.
    The paper has a "ratio": the sum of (P(a, w) / P(b, w) - P(c, w) / P(x, w))^2, taken here over
    the contexts where neither denominator is zero. With no such context the error is infinite.
    """

    def __init__(self, vectors: Vectors, comparison: Comparison = "difference") -> None:
        if not vectors.is_sparse:
            raise FirthError("analogies from PMI need explicit vectors; train with firth.PPMI()")
        if comparison not in ("difference", "ratio"):
            raise FirthError(f"comparison must be difference or ratio, not {comparison!r}")
        self.vectors, self.comparison = vectors, comparison
        self._by_context = vectors.matrix.tocsc()
        self._squares = vectors.matrix.power(2).sum(axis=1, dtype=np.float64)

    def error(self, a: Key, b: Key, c: Key, d: Key) -> float:
        """How far a : b = c : d is from holding; 0 is a perfect analogy."""
        return float(self._errors(a, b, c)[self._row(d)])

    def solve(self, a: Key, b: Key, c: Key, topn: int = 10) -> list[tuple[Key, float]]:
        """Answers to a : b = c : ? with their errors, least first, the three words excepted."""
        if topn < 1:
            raise FirthError(f"topn must be at least 1, not {topn}")
        errors = self._errors(a, b, c)
        errors[[self._row(word) for word in (a, b, c)]] = np.inf
        best = np.argsort(errors, kind="stable")[:topn]
        return [
            (self.vectors.words[row], float(errors[row])) for row in best[errors[best] < np.inf]
        ]

    def _row(self, word: Key) -> int:
        if (row := self.vectors.row(word)) is None:
            raise self.vectors.unknown(word)
        return row

    def _errors(self, *words: Key) -> NDArray[Any]:
        a, b, c = self.vectors.matrix[list(map(self._row, words))].toarray().astype(np.float64)
        if self.comparison == "difference":
            wanted = b - a + c
            contexts = np.flatnonzero(wanted)
            products = self._by_context[:, contexts] @ wanted[contexts]
            return np.asarray(np.maximum(self._squares - 2 * products + wanted @ wanted, 0))
        contexts = np.flatnonzero(b)
        shared = self._by_context[:, contexts].tocoo()
        terms = (
            (a[contexts] / b[contexts])[shared.col] - c[contexts][shared.col] / shared.data
        ) ** 2
        size = len(self.vectors)
        sums = np.bincount(shared.row, terms, size)
        return np.where(np.bincount(shared.row, minlength=size), sums, np.inf)
