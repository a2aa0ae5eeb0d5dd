"""Words, their vectors, and the questions asked of them."""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.corpus import Key, Tokenizer
from firth.errors import FirthError, UnknownWordError
from firth.vectors.keys import KeyTable
from firth.vectors.subwords import Subwords

Floats = NDArray[np.float32]


class Vectors:
    """A row of `matrix` for each of `words`.

    `parameters` holds what training made besides, by name: "word" and "context" are the two
    matrices that `matrix` mixes. `info` is the record of the run (method, options, seed, loss).
    """

    def __init__(
        self,
        words: Iterable[Key] | KeyTable,
        matrix: Any,
        *,
        counts: NDArray[np.int64] | None = None,
        tokenizer: Tokenizer | None = None,
        subwords: Subwords | None = None,
        parameters: Mapping[str, NDArray[Any]] | None = None,
        info: Mapping[str, Any] | None = None,
    ) -> None:
        self.keys = words if isinstance(words, KeyTable) else KeyTable(words)
        self.matrix = matrix
        self.counts = counts
        self.tokenizer = tokenizer
        self.subwords = subwords
        self.parameters = dict(parameters or {})
        self.info = dict(info or {})

    @property
    def words(self) -> list[Key]:
        return self.keys.keys

    @property
    def dim(self) -> int:
        return int(self.matrix.shape[1])

    def __len__(self) -> int:
        return self.keys.size

    def __contains__(self, key: object) -> bool:
        return self.row(key) is not None

    def row(self, key: object) -> int | None:
        """The row of the exact key or, failing that, of the key as the tokenizer would write it."""
        row = self.keys.find(key)
        if row is None and self.tokenizer and isinstance(key, str):
            tokens = self.tokenizer(key)
            row = self.keys.find(tokens[0]) if len(tokens) == 1 else None
        return row

    def __getitem__(self, key: Key) -> Floats:
        row = self.row(key)
        if row is not None:
            return np.array(self.matrix[row], np.float32)
        if self.subwords and isinstance(key, str):
            tokens = self.tokenizer(key) if self.tokenizer else []
            vector = self.subwords.vector(tokens[0] if len(tokens) == 1 else key)
            if vector is not None:
                return vector
        near = self.keys.near_spellings(key) if isinstance(key, str) else []
        hint = f"; did you mean {', '.join(map(repr, near))}?" if near else ""
        raise UnknownWordError(f"{key!r} is not in the vocabulary{hint}")

    @cached_property
    def _norms(self) -> Floats:
        return np.asarray(np.maximum(np.sqrt(np.vecdot(self.matrix, self.matrix)), 1e-12))

    def _unit(self, key: Key) -> Floats:
        vector = self[key]
        return vector / np.maximum(np.linalg.norm(vector), np.float32(1e-12))

    def similarity(self, first: Key, second: Key) -> float:
        """The cosine of two words' vectors."""
        return float(self._unit(first) @ self._unit(second))

    def most_similar(
        self,
        positive: Key | Iterable[Key] = (),
        negative: Key | Iterable[Key] = (),
        topn: int = 10,
    ) -> list[tuple[Key, float]]:
        """The words nearest to the sum of `positive` minus `negative`, those words excepted."""
        plus, minus = ([k] if np.isscalar(k) else list(k) for k in (positive, negative))
        if not plus and not minus:
            raise FirthError("name at least one word to search from")
        query = sum(map(self._unit, plus)) - sum(map(self._unit, minus))
        scores = self.matrix @ (query / np.linalg.norm(query)) / self._norms
        given = {self.row(key) for key in plus + minus}
        best = [row for row in np.argsort(-scores)[: topn + len(given)] if row not in given]
        return [(self.words[row], float(scores[row])) for row in best[:topn]]

    def neighbors(self, words: Iterable[Key], topn: int = 10) -> list[list[tuple[Key, float]]]:
        """The nearest words to each of `words`."""
        return [self.most_similar(word, topn=topn) for word in words]

    def analogy(self, a: Key, b: Key, c: Key, topn: int = 10) -> list[tuple[Key, float]]:
        """Answers to a : b = c : ?, best first."""
        return self.most_similar([b, c], [a], topn)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Save as a folder. `overwrite` replaces a firth model, and never anything else."""
        from firth.vectors.store import save_vectors

        save_vectors(self, path, overwrite=overwrite)
