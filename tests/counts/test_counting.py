from collections import defaultdict
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import firth
from firth.corpus.cooccurrence import counter
from firth.corpus.growth import measure_growth

WEIGHTS = {
    "flat": lambda distance, window: 1,
    "harmonic": lambda distance, window: Fraction(1, distance),
    "dynamic": lambda distance, window: Fraction(window - distance + 1, window),
}


def by_definition(lines, window, weighting="flat", side="both"):
    sums = defaultdict(Fraction)
    for line in lines:
        for i, word in enumerate(line):
            for j, context in enumerate(line):
                wanted = {"both": i != j, "left": j < i, "right": j > i}[side]
                if wanted and abs(i - j) <= window:
                    sums[word, context] += WEIGHTS[weighting](abs(i - j), window)
    return {pair: float(total) for pair, total in sums.items()}


def pairs_of(counts):
    entries = counts.matrix.todok().items()
    return {(counts.words[row], counts.words[column]): value for (row, column), value in entries}


def same(first, second):
    return all(map(np.array_equal, first.rows, second.rows))


def test_the_matrix_of_the_thesis():
    sentence = "Sometimes the most difficult questions have the simplest solutions."
    corpus = firth.Corpus.from_texts([sentence])
    counts = firth.count(corpus, window=3, weighting="flat", min_count=1)
    words = ["sometimes", "the", "most", "difficult", "questions", "have", "simplest", "solutions"]
    assert [[counts[word, context] for context in words] for word in words] == [
        [0, 1, 1, 1, 0, 0, 0, 0],
        [1, 0, 1, 2, 2, 1, 1, 1],
        [1, 1, 0, 1, 1, 1, 0, 0],
        [1, 2, 1, 0, 1, 1, 0, 0],
        [0, 2, 1, 1, 0, 1, 1, 0],
        [0, 1, 1, 1, 1, 0, 1, 1],
        [0, 1, 0, 0, 1, 1, 0, 1],
        [0, 1, 0, 0, 0, 1, 1, 0],
    ]


@given(
    lines=st.lists(st.lists(st.integers(0, 12), min_size=2, max_size=60), min_size=1, max_size=6),
    window=st.integers(1, 25),
    weighting=st.sampled_from(list(WEIGHTS)),
    side=st.sampled_from(["both", "left", "right"]),
    tiny_shards=st.booleans(),
)
def test_counts_follow_their_definition(lines, window, weighting, side, tiny_shards):
    with pytest.MonkeyPatch.context() as patch:
        if tiny_shards:
            patch.setattr(counter, "_BYTES_PER_TOKEN", 2**40)
        counts = firth.count(lines, window=window, weighting=weighting, side=side, min_count=1)
    assert pairs_of(counts) == pytest.approx(by_definition(lines, window, weighting, side), 1e-13)
    assert counts.matrix.has_canonical_format


def test_columns_are_sorted_in_a_large_vocabulary():
    line = np.random.default_rng(0).integers(9000, size=30_000).tolist()
    counts = firth.count([line], window=1, min_count=1)
    assert len(counts.words) > 2 * 4096 and counts.matrix.has_canonical_format
    assert counts.matrix.sum() == 2 * (len(line) - 1)


@pytest.mark.parametrize("subsample", [0, 1e-3])
def test_budget_and_threads_do_not_change_a_bit(topic_lines, subsample, tmp_path):
    one_line = [[word for line in topic_lines for word in line]]
    whole = firth.count(one_line, subsample=subsample, threads=1)
    sharded = firth.count(one_line, subsample=subsample, threads=3, memory=1, work_folder=tmp_path)
    assert same(whole, sharded)
    assert (whole.matrix != whole.matrix.T).nnz == 0
    assert not list(tmp_path.iterdir())


def test_sums_stay_exact_past_single_precision():
    length, window = 1_000_001, 9
    counts = firth.count([["a"] * length], window=window, weighting="flat", min_count=1)
    assert counts["a", "a"] == 2 * sum(length - d for d in range(1, window + 1)) > 2**24
    counts = firth.count([["a"] * length], window=window, min_count=1)
    exact = 2 * sum(Fraction(length - d, d) for d in range(1, window + 1))
    assert counts["a", "a"] == pytest.approx(float(exact), rel=3e-16)


def test_subsampling_thins_words_before_windows_are_measured():
    lines = [[2 * n % 400, "the", 2 * n % 400 + 1] for n in range(10_000)]
    options = {"window": 1, "weighting": "flat", "subsample_count": 100}
    counts = firth.count(lines, **options)
    kept = counts.matrix[[0]].sum() / 2
    assert kept == pytest.approx(1000, rel=0.1)  # sqrt(100 / 10,000) of them
    assert sum(counts[2 * n, 2 * n + 1] for n in range(200)) == 10_000 - kept
    assert not same(counts, firth.count(lines, **options, seed=2))


def test_saved_counts_come_back(tmp_path):
    corpus = firth.Corpus.from_texts(["Één 日本 b één b"])
    counts = firth.count(corpus, min_count=1, window=2)
    counts.save(tmp_path / "counts")
    loaded = firth.Cooccurrence.load(tmp_path / "counts")
    assert same(loaded, counts) and loaded.words == counts.words
    assert (loaded.tokenizer, loaded.settings) == (counts.tokenizer, counts.settings)
    assert loaded.counts.tolist() == [2, 2, 1]
    with pytest.raises(firth.FirthError, match="exists"):
        counts.save(tmp_path / "counts")


@pytest.mark.parametrize("damage", ["cut", "column", "value", "words"])
def test_damaged_counts_are_refused(small_counts, tmp_path, damage):
    small_counts.save(tmp_path / "c")
    name = {"column": "columns", "words": "words"}.get(damage, "values")
    (path,) = (tmp_path / "c").glob(f"{name}.*")
    data = path.read_bytes()
    if damage == "words":
        path.write_bytes(data.replace(b'"w1", "w2"', b'"w1____w2"'))
    else:
        path.write_bytes(data[:-8] + (b"" if damage == "cut" else b"\xff" * 8))
    with pytest.raises(firth.FirthError, match="damaged"):
        firth.Cooccurrence.load(tmp_path / "c")


@pytest.mark.parametrize(
    ("words", "matrix", "cause"),
    [
        ("abc", np.ones((2, 2)), "shape"),
        ("aa", np.ones((2, 2)), "distinct"),
        ("ab", -np.ones((2, 2)), "negative"),
        ("ab", np.full((2, 2), np.nan), "finite"),
    ],
)
def test_a_bad_matrix_is_refused(words, matrix, cause):
    with pytest.raises(firth.FirthError, match=cause):
        firth.Cooccurrence.from_matrix(words, matrix)


@pytest.mark.parametrize("name", ["GloVe", "SVD", "PMI", "PPMI"])
def test_every_method_refuses_an_empty_matrix(name):
    empty = firth.Cooccurrence.from_matrix("ab", np.zeros((2, 2)))
    with pytest.raises(firth.FirthError, match="empty"):
        firth.train(empty, getattr(firth, name)())


def test_options_that_counts_cannot_honour_are_refused(topic_counts):
    with pytest.raises(firth.FirthError, match="window=3 cannot apply to counts made with 10"):
        firth.train(topic_counts, firth.PPMI(window=3))
    assert firth.train(topic_counts, firth.PPMI()).info["options"]["window"] == 10
    with pytest.raises(firth.FirthError, match="dim is not an option"):
        firth.count([["a", "b"]], dim=3)


def test_counts_made_elsewhere_take_options_that_leave_them_as_they_are(small_counts):
    assert len(firth.train(small_counts, firth.PPMI(min_count=1, subsample=0))) == 23
    with pytest.raises(firth.FirthError, match="made elsewhere"):
        firth.train(small_counts, firth.PPMI(subsample=0.01))


def test_growth_counts_each_beginning(topic_lines):
    lines = topic_lines[:64]
    growth = measure_growth(firth.Corpus.from_tokens(lines).encode(min_count=1), window=2)
    beginnings = [lines[: tokens // 20] for tokens in growth.tokens]
    assert growth.tokens == [80, 160, 320, 640, 1280]
    assert growth.vocabulary == [len({w for line in part for w in line}) for part in beginnings]
    assert growth.pairs == [len(by_definition(part, 2)) for part in beginnings]
    assert growth.pairs_per_word == growth.pairs[-1] / growth.vocabulary[-1]


def test_growth_finds_a_known_exponent():
    line = (np.arange(100_000) ** 0.6).astype(int).tolist()
    growth = measure_growth(firth.Corpus.from_tokens([line]).encode(min_count=1))
    assert growth.vocabulary_exponent == pytest.approx(0.6, abs=0.01)
