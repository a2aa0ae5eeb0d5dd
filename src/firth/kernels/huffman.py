"""The Huffman tree of hierarchical softmax."""

import numpy as np

from firth.kernels.jit import Array, kernel


def huffman_paths(counts: Array) -> tuple[Array, Array]:
    """For falling counts, (starts, turns): word w takes turns[starts[w]:starts[w + 1]].

    A turn is 2 * node + side, from the leaf up. Nodes are numbered from the root, which is 0.
    """
    size = len(counts)
    turn_to = np.zeros(2 * size - 1, np.int32)
    depths = np.zeros(2 * size - 1, np.int64)
    _join(np.concatenate([np.zeros(size - 1, np.int64), counts]), turn_to, depths)
    starts = np.concatenate([[0], np.cumsum(depths[size - 1 :])])
    turns = np.empty(starts[-1], np.int32)
    _trace(turn_to, starts, turns)
    return starts, turns


@kernel
def _join(weights: Array, turn_to: Array, depths: Array) -> None:
    """Inner nodes come first, then the leaves. Both are used up from their light ends."""
    inner = len(weights) // 2
    leaf, node = len(weights) - 1, inner - 1
    for parent in range(inner - 1, -1, -1):
        for side in range(2):
            if leaf >= inner and (node == parent or weights[leaf] < weights[node]):
                child, leaf = leaf, leaf - 1
            else:
                child, node = node, node - 1
            weights[parent] += weights[child]
            turn_to[child] = 2 * parent + side
    for child in range(1, len(weights)):
        depths[child] = depths[turn_to[child] // 2] + 1


@kernel
def _trace(turn_to: Array, starts: Array, turns: Array) -> None:
    for word in range(len(starts) - 1):
        node = len(turn_to) // 2 + word
        for at in range(starts[word], starts[word + 1]):
            turns[at] = turn_to[node]
            node = turn_to[node] // 2
