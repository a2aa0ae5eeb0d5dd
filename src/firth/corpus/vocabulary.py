"""Counting words exactly within a memory budget, and choosing the vocabulary.

Words get provisional ids in a table. A table that outgrows the budget is written to disk, dealt
into partitions by hash, and a new one begins: a new segment of the corpus. At the end each
partition is summed on its own. A word's serial number, its first place over all tables, names it
across segments and breaks ties in count, so the budget never changes the result.
"""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np

from firth.corpus.table import Spans, Table, grown
from firth.errors import FirthError
from firth.kernels import text as kernels
from firth.kernels.jit import Array

MAX_VOCABULARY = 100_000_000
_MAX_TABLE = 80_000_000  # the table's 28-bit hash would crowd a larger one
_PARTITIONS = 128
_ENTRY = np.dtype([("id", np.int32), ("length", np.int32), ("count", np.int64)])


@dataclass(frozen=True)
class Vocabulary:
    keys: list[bytes]
    counts: Array
    distinct: int  # rare words included
    highest_count: int
    rows: Iterator[Array]  # for each segment, the row of each provisional id, or -1


@dataclass(frozen=True)
class _Segment:
    first_serial: int
    size: int
    parts: list[tuple[int, int]]  # for each partition, its place in the file and its words


class WordCounter:
    def __init__(self, budget: int, spill: IO[bytes]) -> None:
        self._budget, self._spill = budget, spill
        self._segments: list[_Segment] = []
        self.table, self._counts = Table(), np.zeros(0, np.int64)

    def count(self, ids: Array) -> int:
        """Count ids of the current table; return how many were words."""
        self._counts = grown(self._counts, self.table.size)
        return kernels.tally(ids, self._counts)

    @property
    def is_full(self) -> bool:
        # Growing holds the old slots beside twice as many new ones.
        size = self.table.size
        return 3 * self.table.nbytes + 8 * size > self._budget or size > _MAX_TABLE

    def end_segment(self) -> None:
        keys, counts = self.table.keys(), self._counts
        self.table, self._counts = Table(), np.zeros(0, np.int64)
        partition = ((keys.tags() >> 4) % _PARTITIONS).astype(np.uint8)
        ends = np.cumsum(np.bincount(partition, minlength=_PARTITIONS))
        parts = []
        for ids in np.split(np.argsort(partition, kind="stable"), ends[:-1]):
            entries = np.empty(len(ids), _ENTRY)
            entries["id"], entries["length"], entries["count"] = ids, keys.lengths[ids], counts[ids]
            parts.append((self._spill.seek(0, io.SEEK_END), len(ids)))
            self._spill.write(entries.tobytes() + keys.take(ids).pack())
        first_serial = sum(segment.size for segment in self._segments)
        self._segments.append(_Segment(first_serial, len(partition), parts))

    def vocabulary(self, min_count: int, max_vocab: int | None) -> Vocabulary:
        if self._segments:
            self.end_segment()
            return self._merged(min_count, max_vocab)
        counts = self._counts[: self.table.size]
        chosen = _choose(counts, np.arange(len(counts)), min_count, max_vocab)
        rows = np.full(len(counts), -1, np.int32)
        rows[chosen] = np.arange(len(chosen))
        keys = self.table.keys().take(chosen).to_list()
        return Vocabulary(keys, counts[chosen], len(counts), counts.max(initial=0), iter([rows]))

    def _merged(self, min_count: int, max_vocab: int | None) -> Vocabulary:
        keys: list[bytes] = []
        counts = serials = np.zeros(0, np.int64)
        distinct = highest = 0
        for partition in range(_PARTITIONS):
            new_keys, new_counts, new_serials = self._sum_partition(partition)
            distinct, highest = distinct + len(new_counts), new_counts.max(initial=highest)
            chosen = _choose(new_counts, new_serials, min_count, max_vocab)
            keys += new_keys.take(chosen).to_list()
            counts = np.concatenate([counts, new_counts[chosen]])
            serials = np.concatenate([serials, new_serials[chosen]])
            if partition == _PARTITIONS - 1 or len(keys) > 2 * (max_vocab or MAX_VOCABULARY // 2):
                chosen = _choose(counts, serials, min_count, max_vocab)
                keys = [keys[at] for at in chosen.tolist()]
                counts, serials = counts[chosen], serials[chosen]
        return Vocabulary(keys, counts, distinct, highest, self._rows(serials))

    def _sum_partition(self, partition: int) -> tuple[Spans, Array, Array]:
        """Its distinct words, counts and serials. On disk, each count gives way to the serial."""
        table, counts, serials = Table(), np.zeros(0, np.int64), np.zeros(0, np.int64)
        for segment in self._segments:
            entries, known = self._entries(segment, partition), table.size
            lengths = entries["length"].copy()
            data = self._spill.read(int(lengths.sum()) + len(lengths))
            ids = table.intern(Spans.packed(data, lengths))
            counts, serials = grown(counts, table.size), grown(serials, table.size)
            counts[ids] += entries["count"]
            serials[known : table.size] = entries["id"][ids >= known]
            serials[known : table.size] += segment.first_serial
            entries["count"] = serials[ids]
            self._spill.seek(segment.parts[partition][0])
            self._spill.write(entries.tobytes())
        return table.keys(), counts[: table.size], serials[: table.size]

    def _entries(self, segment: _Segment, partition: int) -> Array:
        place, size = segment.parts[partition]
        self._spill.seek(place)
        return np.frombuffer(self._spill.read(size * _ENTRY.itemsize), _ENTRY).copy()

    def _rows(self, serials: Array) -> Iterator[Array]:
        by_serial = np.argsort(serials)
        ascending = serials[by_serial]
        for segment in self._segments:
            rows = np.full(segment.size, -1, np.int32)
            for partition in range(_PARTITIONS):
                entries = self._entries(segment, partition)
                at = np.searchsorted(ascending, entries["count"]).clip(max=len(serials) - 1)
                kept = ascending[at] == entries["count"]
                rows[entries["id"][kept]] = by_serial[at[kept]]
            yield rows


def _choose(counts: Array, serials: Array, min_count: int, max_vocab: int | None) -> Array:
    """The places of the words to keep, by falling count."""
    frequent = np.flatnonzero(counts >= min_count)
    if min(len(frequent), max_vocab or len(frequent)) > MAX_VOCABULARY:
        raise FirthError(
            f"the vocabulary would pass the limit of {MAX_VOCABULARY:,} words; "
            "raise --min-count or set --max-vocab"
        )
    return frequent[np.lexsort((serials[frequent], -counts[frequent]))][:max_vocab]
