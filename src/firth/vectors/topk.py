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
    if queries == 1 and exclude is not None and isinstance(candidates, int) and candidates <= _TILE:
        _search_once(score(slice(1), slice(0, candidates))[:, 0], exclude[0], hits)
        return hits
    step = max(1, min(_QUERIES, _TILE // (_GROUP * topn)))
    for start in range(0, queries, step):
        block = slice(start, min(start + step, queries))
        best = _Best(Hits(hits.rows[block], hits.scores[block]))
        for selection, rows in tiles(candidates, _TILE // (block.stop - start) // _GROUP * _GROUP):
            scores = score(block, selection)
            if exclude is not None:
                _bar(scores, rows, exclude[block])
            best.sift(scores, rows)
        best.merge()
    return hits


def _search_once(scores: Floats, exclude: Rows, hits: Hits) -> None:
    """One query in one tile, where the bookkeeping of a batch would take a tenth of the time."""
    scores[exclude[(exclude >= 0) & (exclude < len(scores))]] = -np.inf
    topn, floor = hits.rows.shape[1], np.finfo(np.float32).min
    peaks = np.fmax.reduce(scores[: len(scores) // _GROUP * _GROUP].reshape(_GROUP, -1))
    if len(peaks) >= topn:
        floor = max(floor, np.partition(peaks, -topn)[-topn])
    rows = (scores >= floor).nonzero()[0]
    rows = rows[(-scores[rows]).argsort(kind="stable")[:topn]]
    hits.rows[0, : len(rows)], hits.scores[0, : len(rows)] = rows, scores[rows]


def _bar(scores: Floats, rows: Rows, exclude: Rows) -> None:
    near = (exclude >= rows[0]) & (exclude <= rows[-1])
    places = rows.searchsorted(exclude[near])
    barred = rows[places] == exclude[near]
    scores[places[barred], near.nonzero()[0][barred]] = -np.inf


def _order(query: Rows, scores: Floats, rows: Rows, queries: int) -> Rows:
    """By query, falling score and row. Two sorts of packed integers are far quicker than lexsort.

    A query's number and an entry's place share 32 bits, which the size of a tile ensures.
    """
    places, spare = np.arange(len(rows)), 32 - (queries - 1).bit_length()
    by_row = np.sort(rows << 32 | places) & 0xFFFFFFFF
    bits = (scores[by_row] + np.float32(0)).view(np.int32).astype(np.int64)
    falling = np.where(bits < 0, bits & 0xFFFFFFFF, 0x7FFFFFFF - bits)
    keys = ((query[by_row] << 32 | falling) << spare | places).view(np.uint64)
    return np.asarray(by_row[np.sort(keys).view(np.int64) & (2**spare - 1)])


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
        member, which = np.divmod(np.flatnonzero(values > self.floor[query]), len(query))
        found = rows[member * len(peaks) + group[which]]
        self.waiting.append((query[which], found, values[member, which]))

    def merge(self) -> None:
        if not self.waiting:
            return
        held = self.hits.rows >= 0
        self.waiting.append((held.nonzero()[0], self.hits.rows[held], self.hits.scores[held]))
        query, rows, scores = map(np.concatenate, zip(*self.waiting, strict=True))
        order = _order(query, scores, rows, len(held))
        query = query[order]
        rank = np.arange(len(order)) - query.searchsorted(np.arange(len(held)))[query]
        kept = rank < held.shape[1]
        self.hits.rows[query[kept], rank[kept]] = rows[order[kept]]
        self.hits.scores[query[kept], rank[kept]] = scores[order[kept]]
        self.floor, self.waiting = self.hits.scores[:, -1].copy(), []
