"""Which output rows a tile meets, and with what labels."""

import numpy as np

from firth.kernels.jit import Array, helper
from firth.kernels.network import Network, Workspace, target_of
from firth.kernels.objectives import HIERARCHICAL
from firth.kernels.sampling import Windows
from firth.kernels.simd import Vector, absolute, get, load, store, where_less
from firth.kernels.tiles import TILE, Rows

_LANE_NUMBERS = np.arange(TILE, dtype=np.float32)


@helper
def reach(windows: Windows, start: int, size: int) -> tuple[int, int]:
    """The positions that the windows of `size` words from `start` cover."""
    low, high = start, start + size
    for position in range(start, start + size):
        low = min(low, position - int(get(windows.before, position)))
        high = max(high, position + 1 + int(get(windows.after, position)))
    return low, high


@helper
def list_true_outputs(
    network: Network, space: Workspace, windows: Windows, start: int
) -> tuple[int, Vector]:
    """List what four positions predict. Returns the outputs' number, and each position's pairs."""
    before, after = load(windows.before, start, TILE), load(windows.after, start, TILE)
    pairs = before + after
    low, high = start, start + TILE
    if network.averages_context:
        pairs = where_less(pairs, 1, pairs, 1)
    else:
        low, high = reach(windows, start, TILE)
    count = 0
    for position in range(low, high):
        distance = (position - start) - load(_LANE_NUMBERS, 0, TILE)
        if network.averages_context:
            label = where_less(absolute(distance), 1, pairs, 0)
        else:
            label = where_less(after, distance, 0, where_less(distance, 0 - before, 0, 1))
            label = where_less(absolute(distance), 1, 0, label)
        word = get(windows.words, position)
        if network.objective != HIERARCHICAL:
            count = _add_output(space, count, word, label)
            continue
        for at in range(get(network.path_starts, word), get(network.path_starts, word + 1)):
            turn = get(network.turns, at)
            count = _add_output(space, count, turn >> 1, label * (1 - 2 * (turn & 1)))
    return count, pairs


@helper
def list_noise(
    network: Network, space: Workspace, true: int, pairs: Vector, noise: Array, at: int
) -> int:
    """Append noise words from noise[at:], and return how many.

    Their weights add up to `negatives` for each true pair, as if each pair had drawn its own.
    """
    store(space.spare, 0, pairs)
    most = max(max(space.spare[0], space.spare[1]), max(space.spare[2], space.spare[3]))
    samples = int(network.negatives * max(1.0, most / network.pairs_per_sample))
    samples += -(true + samples) % TILE  # scoring works in fours, so these are free
    label = pairs * (-network.negatives / samples)
    for sample in range(samples):
        _add_output(space, true + sample, get(noise, at + sample), label)
    return samples


@helper
def _add_output(space: Workspace, count: int, word: int, label: Vector) -> int:
    space.output_words[np.uint64(count)] = word
    store(space.labels, TILE * count, label)
    return count + 1


@helper
def output_rows(network: Network, space: Workspace, words: Array, count: int) -> Rows:
    """The rows of the listed words, padded to a multiple of four."""
    for n in range(np.uint64(count)):
        row = network.first_output + words[n]
        space.outputs[n] = row * network.stride
        space.output_targets[n] = target_of(network, space.batch, row)
    for n in range(count, count + -count % TILE):
        space.outputs[n] = space.outputs[0]
    return Rows(network.weights, space.outputs, space.changes, space.output_targets)
