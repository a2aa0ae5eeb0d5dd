"""How an input row is composed, and how its change is handed back.

As in word2vec and fastText, each member of a mean receives the whole change of the mean.
"""

import numpy as np

from firth.kernels.jit import Array, helper
from firth.kernels.network import Network, Workspace, target_of
from firth.kernels.sampling import Windows
from firth.kernels.simd import LANES, fma, get, load, prefetch, splat, store
from firth.kernels.tiles import Rows, fetch_row

# Position weights take part in every step, so they need far smaller ones than words do.
POSITION_RATE = 0.1


@helper
def fetch_input(network: Network, words: Array, position: int) -> None:
    word = get(words, position)
    if len(network.parts) == 0:
        fetch_row(network.weights, word * network.stride, network.stride)
        return
    prefetch(network.part_starts, get(words, position + 8))
    prefetch(network.parts, get(network.part_starts, get(words, position + 4)))
    for part in range(get(network.part_starts, word), get(network.part_starts, word + 1)):
        fetch_row(network.weights, get(network.parts, part) * network.stride, network.stride)


@helper
def word_rows(network: Network, space: Workspace, words: Array, start: int, stop: int) -> Rows:
    """The rows of words[start:stop], numbered from 0."""
    stride, batch = network.stride, space.batch
    if len(network.parts) == 0:
        for at in range(stop - start):
            space.inputs[at] = get(words, start + at) * stride
            space.input_targets[at] = target_of(network, batch, get(words, start + at))
        return Rows(network.weights, space.inputs, space.changes, space.input_targets)
    for at in range(stop - start):
        word, row = get(words, start + at), 2 * at * stride
        first, last = get(network.part_starts, word), get(network.part_starts, word + 1)
        space.inputs[at], space.input_targets[at] = row, row + stride
        for column in range(0, stride, LANES):
            summed = splat(0, LANES)
            for part in range(first, last):
                offset = get(network.parts, part) * stride + column
                summed = summed + load(network.weights, offset, LANES)
            store(space.composed, row + column, summed * (1 / (last - first)))
            store(space.composed, row + stride + column, splat(0, LANES))
    return Rows(space.composed, space.inputs, space.composed, space.input_targets)


@helper
def scatter_words(network: Network, space: Workspace, words: Array, start: int, stop: int) -> None:
    """Hand the changes of composed rows on to their subwords."""
    if len(network.parts) == 0:
        return
    changes = space.changes
    for at in range(stop - start):
        word, source = get(words, start + at), get(space.input_targets, at)
        for part in range(get(network.part_starts, word), get(network.part_starts, word + 1)):
            target = target_of(network, space.batch, get(network.parts, part))
            for column in range(0, network.stride, LANES):
                change = load(space.composed, source + column, LANES)
                store(changes, target + column, load(changes, target + column, LANES) + change)


@helper
def context_means(
    network: Network,
    space: Workspace,
    windows: Windows,
    rows: Rows,
    origin: int,
    start: int,
    size: int,
) -> Rows:
    """CBOW's inputs for `size` positions from `start`. Row 0 of `rows` is position `origin`."""
    stride = network.stride
    for at in range(size):
        before, after = int(get(windows.before, start + at)), int(get(windows.after, start + at))
        centre, share = start + at - origin, np.float32(1) / np.float32(max(before + after, 1))
        for column in range(0, stride, LANES):
            summed = splat(0, LANES)
            for step in range(-before, after):
                distance = step + (step >= 0)
                row = load(rows.values, get(rows.offsets, centre + distance) + column, LANES)
                if network.learns_positions:
                    weight = (network.window + distance) * stride + column
                    row = row * load(space.positions, weight, LANES)
                summed = summed + row
            store(space.hidden, 2 * at * stride + column, summed * share)
            store(space.hidden, (2 * at + 1) * stride + column, splat(0, LANES))
    return Rows(space.hidden, space.hidden_offsets, space.hidden, space.hidden_targets)


@helper
def scatter_context(
    network: Network,
    space: Workspace,
    windows: Windows,
    rows: Rows,
    origin: int,
    start: int,
    size: int,
) -> None:
    stride = network.stride
    for at in range(size):
        before, after = int(get(windows.before, start + at)), int(get(windows.after, start + at))
        centre = start + at - origin
        for step in range(-before, after):
            distance = step + (step >= 0)
            source, target = (
                get(rows.offsets, centre + distance),
                get(rows.targets, centre + distance),
            )
            weights = (network.window + distance) * stride
            for column in range(0, stride, LANES):
                change = load(space.hidden, (2 * at + 1) * stride + column, LANES)
                if network.learns_positions:
                    weight = load(space.positions, weights + column, LANES)
                    slope = change * load(rows.values, source + column, LANES)
                    store(space.positions, weights + column, fma(slope, POSITION_RATE, weight))
                    change = change * weight
                store(
                    rows.changes,
                    target + column,
                    load(rows.changes, target + column, LANES) + change,
                )
