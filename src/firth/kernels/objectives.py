"""From a tile's scores to its loss. Each score is replaced by minus the loss' derivative.

A label is the weight of a pair: positive for a true one, negative for noise, zero for none.
Each function returns the loss and the sum of the derivatives' sizes.
"""

import math

import numpy as np

from firth.kernels.jit import Array, helper
from firth.kernels.simd import (
    LANES,
    Vector,
    absolute,
    exp,
    fma,
    get,
    load,
    splat,
    store,
    total,
    where_less,
)
from firth.kernels.tiles import TILE

NEGATIVE_SAMPLING, NCE, SAMPLED_SOFTMAX, SOFTMAX, HIERARCHICAL = range(5)
OBJECTIVES = {
    "negative-sampling": NEGATIVE_SAMPLING,
    "nce": NCE,
    "sampled-softmax": SAMPLED_SOFTMAX,
    "softmax": SOFTMAX,
    "hierarchical": HIERARCHICAL,
}


@helper
def logistic(scores: Array, labels: Array, count: int) -> tuple[float, float]:
    """-|label| log sigmoid(sign(label) * score), summed over `count` outputs."""
    loss = pull = splat(0, LANES)
    for at in range(0, TILE * count, LANES):
        score, label = load(scores, at, LANES), load(labels, at, LANES)
        miss = where_less(label, 0, score, 0 - score)
        small = exp(0 - absolute(score))
        # One division serves the sigmoid and log(1 + small) = 2 atanh(small / (2 + small)).
        inverse = 1 / ((1 + small) * (2 + small))
        descent = label * where_less(miss, 0, small, 1) * (2 + small) * inverse
        ratio = small * (1 + small) * inverse
        square = ratio * ratio
        logarithm = ratio * fma(square, fma(square, fma(square, 0.3414, 0.3952), 0.66678), 2)
        loss = fma(absolute(label), logarithm + where_less(miss, 0, 0, miss), loss)
        pull = pull + absolute(descent)
        store(scores, at, descent)
    return total(loss), total(pull)


@helper
def subtract_noise(
    scores: Array, words: Array, start: int, stop: int, log_noise: Array, samples: int
) -> None:
    """Subtract log(samples * q(word)) from each output's scores."""
    log_samples = np.float32(math.log(samples))
    for n in range(start, stop):
        expected = get(log_noise, get(words, n)) + log_samples
        store(scores, TILE * n, load(scores, TILE * n, TILE) - expected)


@helper
def _normalize(scores: Array, start: int, stop: int, spare: Array) -> tuple[Vector, Vector]:
    """Replace scores by exp(score - highest); return their sum and log sum exp(score)."""
    highest = load(scores, TILE * start, TILE)
    for n in range(start, stop):
        score = load(scores, TILE * n, TILE)
        highest = where_less(score, highest, highest, score)
    mass = splat(0, TILE)
    for n in range(start, stop):
        weight = exp(load(scores, TILE * n, TILE) - highest)
        store(scores, TILE * n, weight)
        mass = mass + weight
    store(spare, 0, mass)
    for lane in range(TILE):
        spare[lane] = math.log(spare[lane])
    return mass, load(spare, 0, TILE) + highest


@helper
def sampled_softmax(
    scores: Array, labels: Array, true: int, count: int, spare: Array
) -> tuple[float, float]:
    """Each of the first `true` outputs competes with the noise that follows them.

    That is a logistic loss on the score less the noise's log sum exp.
    """
    mass, log_mass = _normalize(scores, true, count, spare)
    for n in range(true):
        store(scores, TILE * n, load(scores, TILE * n, TILE) - log_mass)
    store(labels, TILE * true, splat(0, LANES))
    overrun = load(scores, TILE * true, LANES)
    loss, pull = logistic(scores, labels, true)
    store(scores, TILE * true, overrun)
    pushed = splat(0, TILE)
    for n in range(true):
        pushed = pushed - load(scores, TILE * n, TILE)
    for n in range(true, count):
        store(scores, TILE * n, load(scores, TILE * n, TILE) * (pushed / mass))
    return loss, 2 * pull


@helper
def softmax(
    scores: Array, count: int, words: Array, labels: Array, true: int, spare: Array
) -> tuple[float, float]:
    """Cross-entropy over all `count` words, of which words[:true] are the labelled ones."""
    pairs = fit = splat(0, TILE)
    for n in range(true):
        label = load(labels, TILE * n, TILE)
        pairs, fit = pairs + label, fma(label, load(scores, TILE * words[n], TILE), fit)
    mass, log_mass = _normalize(scores, 0, count, spare)
    for n in range(count):
        store(scores, TILE * n, load(scores, TILE * n, TILE) * (0 - pairs / mass))
    for n in range(true):
        at = TILE * words[n]
        store(scores, at, load(scores, at, TILE) + load(labels, TILE * n, TILE))
    return total(pairs * log_mass - fit), 2 * total(pairs)
