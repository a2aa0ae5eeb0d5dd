"""What the predictive step works on: shared weights and tables, and each thread's own buffers."""

from typing import NamedTuple

from firth.kernels.batches import Batch, slot_offset
from firth.kernels.jit import Array, helper
from firth.kernels.optimizers import SGD


class Network(NamedTuple):
    """`weights` has a row for each word, then each n-gram, then each output unless tied."""

    weights: Array
    moments: Array
    stride: int
    vocabulary: int
    first_output: int
    # With subwords, word w is the mean of the rows parts[part_starts[w]:part_starts[w + 1]].
    part_starts: Array
    parts: Array
    path_starts: Array  # see `huffman_paths`
    turns: Array
    log_noise: Array
    every_word: Array  # the outputs of the full softmax
    averages_context: bool  # CBOW
    learns_positions: bool
    window: int
    objective: int
    negatives: int
    pairs_per_sample: float  # pairs of one input that a noise word stands in for, at most
    most_samples: int  # noise words of one tile
    tiles_per_sample: float  # tiles that a noise word serves in a row
    span: int  # positions whose inputs are composed together
    optimizer: int
    batch_size: int


class Workspace(NamedTuple):
    composed: Array  # means of subwords: a row and its change for each position in reach
    inputs: Array
    input_targets: Array
    hidden: Array  # means of context: a row and its change for each position of a span
    hidden_offsets: Array
    hidden_targets: Array
    positions: Array  # a row of weights for each distance from -window to window
    output_words: Array
    outputs: Array
    output_targets: Array
    labels: Array
    scores: Array
    spare: Array
    batch: Batch
    changes: Array  # the weights themselves for SGD, and otherwise the batch's gradients


@helper
def target_of(network: Network, batch: Batch, row: int) -> int:
    """Where a row's change goes: onto the row itself, or into the batch."""
    if network.optimizer == SGD:
        return row * network.stride
    return slot_offset(batch, row, network.stride)
