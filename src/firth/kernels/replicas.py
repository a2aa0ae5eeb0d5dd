"""Merging a thread's private copies of busy rows with the shared ones."""

from firth.kernels.jit import Array, kernel
from firth.kernels.simd import LANES, fma, get, load, store
from firth.kernels.tiles import fetch_row


@kernel
def merge(weights: Array, stride: int, rows: Array, shares: Array, first_copy: int) -> None:
    """Add a share of each copy's change to its row, and start the copy again from the result.

    The copies stand in `weights` from `first_copy` on, and behind them their last merged values.
    """
    for slot in range(len(rows)):
        fetch_row(weights, get(rows, min(slot + 8, len(rows) - 1)) * stride, stride)
        row, copy = rows[slot] * stride, (first_copy + slot) * stride
        merged = copy + len(rows) * stride
        for at in range(0, stride, LANES):
            change = load(weights, copy + at, LANES) - load(weights, merged + at, LANES)
            value = fma(change, shares[slot], load(weights, row + at, LANES))
            store(weights, row + at, value)
            store(weights, copy + at, value)
            store(weights, merged + at, value)
