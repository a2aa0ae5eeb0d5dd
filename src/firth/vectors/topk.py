"""The best rows for each of many queries, from scores made a tile at a time."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from firth.vectors.matrices import Floats, Rows

Selection = slice | Rows
# For a slice of the queries and some rows: a new C-ordered array of shape (rows, queries).
Scorer = Callable[[slice, Selection], Floats]

_QUERIES = 1024
_TILE = 2**21  # scores; they should still be in the cache when they are sifted
_GROUP = 16


class Hits(NamedTuple):
    """A line for each query, best first. Where rows run out, it ends in row -1 and score -inf."""

    rows: Rows
    scores: Floats

    @classmethod
    def empty(cls, queries: int, topn: int) -> "Hits":
        shape = (queries, topn)
        return cls(np.full(shape, -1, np.intp), np.full(shape, -np.inf, np.float32))


def tiles(candidates: int | Rows, size: int) -> Iterator[tuple[Selection, Rows]]:
    """Runs of the candidates, each as the cheapest index for it and as row numbers."""
    if isinstance(candidates, int):
        for start in range(0, candidates, size):
            stop = min(start + size, candidates)
            yield slice(start, stop), np.arange(start, stop)
    else:
        for start in range(0, len(candidates), size):
            yield candidates[start : start + size], candidates[start : start + size]


def count_of(candidates: int | Rows) -> int:
    return candidates if isinstance(candidates, int) else len(candidates)


def top_k(
    score: Scorer, queries: int, candidates: int | Rows, topn: int, exclude: Rows | None = None
) -> Hits:
    """The `topn` highest scores of each query; the earlier row wins a tie.

    `candidates` is a number of first rows, or ascending rows. `exclude` has a line of rows for
    each query, padded with -1.
    """
    hits = Hits.empty(queries, min(topn, count_of(candidates)))
    step = max(1, min(_QUERIES, _TILE // (_GROUP * topn)))
    for start in range(0, queries, step):
        block = slice(start, min(start + step, queries))
        best = _Best(Hits(hits.rows[block], hits.scores[block]))
        for selection, rows in tiles(candidates, _TILE // (block.stop - start) // _GROUP * _GROUP):
            scores = score(block, selection)
            if exclude is not None:
                places = np.minimum(rows.searchsorted(exclude[block]), len(rows) - 1)
                barred = rows[places] == exclude[block]
                scores[places[barred], barred.nonzero()[0]] = -np.inf
            best.sift(scores, rows)
        best.merge()
    return hits


class _Best:
    """Few scores beat a query's k-th best so far, so most are dismissed a group at a time."""

    def __init__(self, hits: Hits) -> None:
        self.hits = hits
        self.floor: Floats | None = None
        self.waiting: list[tuple[Rows, Rows, Floats]] = []

    def sift(self, scores: Floats, rows: Rows) -> None:
        whole = len(rows) // _GROUP * _GROUP
        for part, group in (slice(whole), _GROUP), (slice(whole, None), 1):
            if len(rows[part]):
                self._sift_groups(scores[part].reshape(group, -1), rows[part])
        if sum(len(found[0]) for found in self.waiting) >= self.hits.rows.size:
            self.merge()

    def _sift_groups(self, groups: Floats, rows: Rows) -> None:
        queries, topn = self.hits.rows.shape
        peaks = np.fmax.reduce(groups).reshape(-1, queries)
        if self.floor is None:
            self.floor = np.full(queries, -np.inf, np.float32)
            if len(peaks) >= topn:  # k groups reach the k-th highest peak, so k scores do
                self.floor = np.nextafter(np.partition(peaks.T, -topn)[:, -topn], self.floor)
        columns = np.flatnonzero(peaks > self.floor)
        group, query = np.divmod(columns, queries)
        values = groups[:, columns]
        member, which = np.nonzero(values > self.floor[query])
        found = rows[member * len(peaks) + group[which]]
        self.waiting.append((query[which], found, values[member, which]))

    def merge(self) -> None:
        if not self.waiting:
            return
        held = self.hits.rows >= 0
        self.waiting.append((held.nonzero()[0], self.hits.rows[held], self.hits.scores[held]))
        query, rows, scores = map(np.concatenate, zip(*self.waiting, strict=True))
        order = np.lexsort((rows, -scores, query.astype(np.int16)))
        query = query[order]
        rank = np.arange(len(order)) - query.searchsorted(query)
        kept = rank < held.shape[1]
        self.hits.rows[query[kept], rank[kept]] = rows[order[kept]]
        self.hits.scores[query[kept], rank[kept]] = scores[order[kept]]
        self.floor, self.waiting = self.hits.scores[:, -1].copy(), []
