"""What the predictive step works on: shared weights and tables, and each thread's own buffers."""

from typing import NamedTuple

from firth.kernels.batches import Batch, slot_offset
from firth.kernels.jit import Array, helper
from firth.kernels.optimizers import SGD


class Network(NamedTuple):
    """`weights` has rows for words, n-grams, outputs (unless tied), positions, and then copies.

    Threads update the rows without locks. But a row that passes between two cores' caches at
    every step stalls both, so each thread works on its own copy of the busiest.
    """

    weights: Array
    moments: Array
    stride: int
    vocabulary: int
    first_output: int
    copied_inputs: int  # the commonest words, whose rows have copies
    copied_outputs: int
    # With subwords, word w is the mean of parts[part_starts[w]:part_starts[w + 1]]. A part is a
    # row, or -1 - the number of its copy.
    part_starts: Array
    parts: Array
    path_starts: Array  # see `huffman_paths`
    turns: Array
    log_noise: Array
    every_word: Array  # the outputs of the full softmax
    averages_context: bool  # CBOW
    learns_positions: bool
    window: int
    window_decay: float  # the weight that context loses with each step away
    objective: int
    negatives: int
    pairs_per_sample: float  # pairs of one input that a noise word stands in for, at most
    most_samples: int  # noise words of one tile
    span: int  # positions whose inputs are composed together
    max_pull: float  # caps step size * a tile's summed derivatives, at a rate of 1
    optimizer: int
    batch_size: int


class Workspace(NamedTuple):
    first_input_copy: int
    first_output_copy: int
    positions: Array  # a row of weights for each distance, and TILE spare rows at either end
    composed: Array  # means of subwords: a row and its change for each position in reach
    inputs: Array
    input_targets: Array
    hidden: Array  # means of context: a row and its change for each position of a span
    hidden_offsets: Array
    hidden_targets: Array
    output_words: Array
    outputs: Array
    output_targets: Array
    upcoming: Array  # offsets of rows to fetch for the next tile
    labels: Array
    scores: Array
    spare: Array
    batch: Batch
    changes: Array  # the weights themselves for SGD, and otherwise the batch's gradients


@helper
def input_row(network: Network, space: Workspace, word: int) -> int:
    return word + (space.first_input_copy if word < network.copied_inputs else 0)


@helper
def part_row(space: Workspace, part: int) -> int:
    return space.first_input_copy - 1 - part if part < 0 else part


@helper
def output_row(network: Network, space: Workspace, word: int) -> int:
    return word + (
        space.first_output_copy if word < network.copied_outputs else network.first_output
    )


@helper
def target_of(network: Network, batch: Batch, row: int) -> int:
    """Where a row's change goes: onto the row itself, or into the batch."""
    if network.optimizer == SGD:
        return row * network.stride
    return slot_offset(batch, row, network.stride)
