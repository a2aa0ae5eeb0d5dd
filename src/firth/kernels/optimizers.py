"""Adaptive updates of one row from its gradient, for every method that offers them."""

import math

import numpy as np

from firth.kernels.jit import Array, helper
from firth.kernels.simd import LANES, exp, fma, load, splat, sqrt, store

SGD, ADAGRAD, ADAM = range(3)
OPTIMIZERS = {"sgd": SGD, "adagrad": ADAGRAD, "adam": ADAM}
MOMENTS = {"sgd": 0, "adagrad": 1, "adam": 2}  # numbers of state for each weight

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
_FADING = BETA1 / math.sqrt(BETA2)  # of Adam's move, in a step without gradient


def mean_gaps(uses_in_batch: Array) -> Array:
    """The `gap` of rows that a batch uses so many times on average, at random."""
    return np.asarray(-1 / np.expm1(-uses_in_batch.clip(1e-9)), np.float32)


@helper
def step_size(optimizer: int, rate: float, step: int) -> float:
    """The rate, with Adam's correction for moments that began at zero. Steps count from 1."""
    if optimizer != ADAM:
        return rate
    return rate * math.sqrt(1 - math.pow(BETA2, step)) / (1 - math.pow(BETA1, step))


@helper
def adapt_row(
    optimizer: int,
    size: float,
    weights: Array,
    moments: Array,
    row: int,
    descent: Array,
    at: int,
    stride: int,
    gap: float = 1.0,
) -> None:
    """Move the row at offset `row` along `descent[at:]`, which is minus its gradient.

    `moments` has one (AdaGrad) or two (Adam) rows of zeros for each row of `weights`, adjacent.
    Adam goes on moving a row, and forgetting, in steps where its gradient is zero. For a row that
    has a gradient every `gap` steps all that is done at once, so rows at rest cost nothing.
    """
    gaps = splat(gap if optimizer == ADAM else 1.0, LANES)
    keep_first, keep_second = exp(gaps * math.log(BETA1)), exp(gaps * math.log(BETA2))
    sizes = (1 - exp(gaps * math.log(_FADING))) * (size / (1 - _FADING))
    for column in range(0, stride, LANES):
        direction = load(descent, at + column, LANES)
        if optimizer == ADAGRAD:
            square = fma(direction, direction, load(moments, row + column, LANES))
            store(moments, row + column, square)
        else:
            first, second = 2 * row + column, 2 * row + stride + column
            square = fma(
                load(moments, second, LANES), keep_second, direction * direction * (1 - BETA2)
            )
            direction = fma(load(moments, first, LANES), keep_first, direction * (1 - BETA1))
            store(moments, first, direction)
            store(moments, second, square)
        move = direction / (sqrt(square) + EPSILON)
        store(weights, row + column, fma(move, sizes, load(weights, row + column, LANES)))
