import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from firth.evaluation.outcomes import (
    Correlation,
    QuestionMean,
    interval,
    mean_ranks,
    p_value,
    spearman,
)

ROWS = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.integers(0, 3)), min_size=1)


def correlation(predicted, ratings):
    known = np.ones(len(predicted), bool)
    return Correlation(task="", measure="", known=known, predicted=predicted, ratings=ratings)


def test_mean_ranks_are_those_of_table_5_1():
    assert mean_ranks([80, 2, 3, 3, 1, 2, 4, 2]).tolist() == [8, 3, 5.5, 5.5, 1, 3, 7, 3]


@given(ROWS)
def test_weights_act_as_repetitions(rows):
    x, y, times = np.array(rows).T
    outcome = correlation(x, y)
    ours = outcome.weighted(outcome.known, times[None].astype(float))[0]
    x, y = np.repeat(x, times), np.repeat(y, times)
    if len(set(x)) < 2 or len(set(y)) < 2:
        assert np.isnan(ours)
    else:
        assert ours == pytest.approx(stats.spearmanr(x, y)[0])
        assert spearman(x, y) == pytest.approx(100 * ours)


def test_the_interval_is_scipys_bootstrap():
    generator = np.random.default_rng(0)
    x = generator.normal(size=150)
    y = np.round(x + generator.normal(size=150))
    outcome = correlation(x, y)
    theirs = stats.bootstrap(
        (x, y),
        lambda x, y: 100 * stats.spearmanr(x, y)[0],
        paired=True,
        n_resamples=1000,
        method="percentile",
        rng=generator,
    ).confidence_interval
    assert interval(outcome.resampled(outcome.known, 4000, 1)) == pytest.approx(theirs, abs=1.5)


def test_an_analogy_interval_allows_for_questions_that_share_their_pairs():
    generator = np.random.default_rng(0)
    pairs = np.argwhere(~np.eye(40, dtype=bool))
    holds_the_truth = 0
    for seed in range(100):
        quality = generator.random(40)
        values = (generator.random(len(pairs)) < quality[pairs].prod(axis=1)).astype(float)
        known = np.ones(len(pairs), bool)
        outcome = QuestionMean(task="", measure="", known=known, values=values, pairs=pairs)
        low, high = interval(outcome.resampled(known, 200, seed))
        holds_the_truth += low < 25 < high
    assert holds_the_truth >= 88  # resampling the questions themselves would give about 40


def test_p_values():
    assert p_value(np.zeros(99)) == 1
    assert p_value(np.ones(99)) == p_value(-np.ones(99)) == 0.02
    assert p_value(np.array([np.nan])) is None
