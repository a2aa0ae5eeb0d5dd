"""A sparse matrix laid out for factorising: quads, by tile.

A quad is a row with four of its entries, so a step reads and writes that row once for all four.
Words are dealt in turn into groups, and each group's words into blocks that fit the L2 cache.
A tile holds the quads whose rows are of one group and whose columns are of one block.
"""

import math
from typing import NamedTuple

import numpy as np

from firth.kernels.jit import Array, helper, kernel
from firth.kernels.simd import get

QUAD = 4
STREAMS = 4  # quads in a step; every tile is padded to whole steps
ABSENT = -1e4  # the target of an unused place in a quad, below every logarithm

_U64 = np.uint64


class Quads(NamedTuple):
    rows: Array  # int32: the slot of the quad's word
    columns: Array  # uint16, four a quad: places within the tile's block
    targets: Array  # float32, four a quad


class Dealing(NamedTuple):
    """The slot of a word's vector is block * block_size + place."""

    blocks: Array
    places: Array
    block_size: int
    groups: int


@kernel
def count_quads(
    starts: Array,
    columns: Array,
    first: int,
    stop: int,
    dealing: Dealing,
    filled: Array,
    sizes: Array,
    entries: Array,
) -> None:
    """Add to one group's tiles the quads and entries of its rows from `first` to `stop`."""
    for row in range(first, stop, dealing.groups):
        filled[:] = 0
        for at in range(starts[row], starts[row + 1]):
            filled[get(dealing.blocks, get(columns, at))] += 1
        for block in range(len(sizes)):
            sizes[block] += (filled[block] + QUAD - 1) // QUAD
            entries[block] += filled[block]


@kernel
def fill_quads(
    starts: Array,
    columns: Array,
    values: Array,
    first: int,
    stop: int,
    dealing: Dealing,
    logarithm: bool,
    cursors: Array,
    quads: Quads,
) -> float:
    """Write those quads, and return the sum of their squared targets.

    `cursors` are the next free entries of the group's tiles.
    """
    squares = 0.0
    for row in range(first, stop, dealing.groups):
        slot = dealing.blocks[row] * dealing.block_size + dealing.places[row]
        for at in range(starts[row], starts[row + 1]):
            column, value = get(columns, at), get(values, at)
            block = get(dealing.blocks, column)
            entry = _U64(cursors[block])
            cursors[block] += 1
            quads.rows[entry // _U64(QUAD)] = slot
            quads.columns[entry] = get(dealing.places, column)
            quads.targets[entry] = target = math.log(value) if logarithm else value
            squares += target * target
        for block in range(len(cursors)):
            while cursors[block] % QUAD:
                quads.targets[cursors[block]] = ABSENT
                cursors[block] += 1
    return squares


@helper
def _close(quads: Quads, start: int, stop: int) -> None:
    """Fill a tile's last step with empty quads, in a row that the tile may touch."""
    for quad in range(start, stop):
        quads.rows[quad] = quads.rows[start - 1]
        for entry in range(QUAD * quad, QUAD * (quad + 1)):
            quads.columns[entry], quads.targets[entry] = 0, ABSENT


@kernel
def close_tiles(quads: Quads, cursors: Array, ends: Array) -> None:
    for tile in range(len(ends)):
        _close(quads, cursors[tile] // QUAD, ends[tile])


@kernel
def with_zeros(quads: Quads, per_entry: float, owed: float, noise: Array, out: Quads) -> int:
    """Copy a tile, adding `per_entry` sampled zeros for each entry; returns the quads written.

    `owed` is a random fraction, which makes the rounding to whole quads unbiased.
    """
    count = drawn = 0
    for quad in range(len(quads.rows)):
        out.rows[count] = quads.rows[quad]
        for lane in range(QUAD):
            target = get(quads.targets, QUAD * quad + lane)
            out.columns[_U64(QUAD * count + lane)] = get(quads.columns, QUAD * quad + lane)
            out.targets[_U64(QUAD * count + lane)] = target
            owed += (target > ABSENT) * per_entry / QUAD
        count += 1
        while owed >= 1:
            out.rows[count] = quads.rows[quad]
            for lane in range(QUAD):
                out.columns[_U64(QUAD * count + lane)] = get(noise, drawn + lane)
                out.targets[_U64(QUAD * count + lane)] = 0
            count, drawn, owed = count + 1, drawn + QUAD, owed - 1
    _close(out, count, count + -count % STREAMS)
    return count + -count % STREAMS
