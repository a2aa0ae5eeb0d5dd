"""Counting adjacent pairs of ids in an open hash table of (pair, count) slots."""

import numpy as np

from firth.kernels.jit import Array, helper, kernel
from firth.kernels.simd import prefetch

_AHEAD = 16
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@kernel
def hopeful_pairs(ids: Array, bounds: Array, parts: int, part: int, pairs: Array) -> int:
    """List the adjacent pairs that could pass, as first << 32 | second; returns how many.

    bounds[id + 1] is a word's count and its factor: a pair must occur as often as the product of
    its factors, and cannot occur more often than either word. `parts` is a power of two.
    """
    found = 0
    for at in range(len(ids) - 1):
        first, second = np.int64(ids[at]), np.int64(ids[at + 1])
        a, b = np.uint64(first + 1), np.uint64(second + 1)
        pairs[np.uint64(found)] = first << 32 | second
        is_hopeful = bounds[a, 1] * bounds[b, 1] <= min(bounds[a, 0], bounds[b, 0])
        found += is_hopeful & ((first + second) & (parts - 1) == part)
    return found


@kernel
def add_pairs(table: Array, pairs: Array, counts: Array) -> int:
    """Count each pair once or, if `counts` is not empty, that often. Returns the slots filled.

    The flat table has a power of two of slots, enough of them free; a free slot has count 0.
    """
    filled, mask = 0, np.uint64(len(table) - 1)
    for at in range(len(pairs)):
        prefetch(table, np.int64(_slot(pairs[min(at + _AHEAD, len(pairs) - 1)], mask)))
        slot = _slot(pairs[at], mask)
        while table[slot + np.uint64(1)] and table[slot] != pairs[at]:
            slot = (slot + np.uint64(2)) & mask
        filled += table[slot + np.uint64(1)] == 0
        table[slot] = pairs[at]
        table[slot + np.uint64(1)] += counts[at] if len(counts) else 1
    return filled


@helper
def _slot(pair: int, mask: np.uint64) -> np.uint64:
    mixed = np.uint64(pair) * _MULTIPLIER
    mixed = (mixed ^ (mixed >> np.uint64(32))) * _MULTIPLIER
    return (mixed >> np.uint64(28) << np.uint64(1)) & mask
