import numpy as np
import pytest

import firth
from firth.methods.pmi_analogies import PMIAnalogies


def pmi_by_definition(counts, positive=False, smoothing=1.0, shift=1.0, zero_diagonal=False):
    n = counts.matrix.toarray()
    contexts = n.sum(axis=0) ** smoothing
    with np.errstate(divide="ignore"):
        pmi = np.log(n / n.sum(axis=1, keepdims=True) / (contexts / contexts.sum()) / shift)
    pmi[n == 0] = 0
    if zero_diagonal:
        np.fill_diagonal(pmi, 0)
    return pmi.clip(0) if positive else pmi


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"positive": True},
        {"smoothing": 0.75, "shift": 2, "positive": True},
        {"zero_diagonal": True},
    ],
)
def test_pmi_follows_its_definition(small_counts, options):
    found, expected = small_counts.pmi(**options), pmi_by_definition(small_counts, **options)
    assert np.allclose(found.toarray(), expected, atol=1e-6)
    assert found.nnz == np.count_nonzero(expected)


@pytest.mark.parametrize("measure", ["ppmi", "pmi", "counts"])
@pytest.mark.parametrize("dim", [5, 40])
def test_svd_agrees_with_lapack(topic_counts, measure, dim):
    vectors = firth.train(
        topic_counts,
        firth.SVD(
            dim=dim, measure=measure, power=0.5, smoothing=0.75 if measure != "counts" else 1
        ),
    )
    matrix = topic_counts.matrix.toarray()
    if measure != "counts":
        matrix = pmi_by_definition(topic_counts, measure == "ppmi", 0.75)
    singular, parts = np.linalg.svd(matrix, compute_uv=False), vectors.parameters
    assert np.allclose(parts["singular_values"], singular[:dim], rtol=3e-3)
    error = np.linalg.norm(matrix - parts["word"] @ parts["context"].T)
    assert error == pytest.approx(np.linalg.norm(singular[dim:]), rel=1e-3)


@pytest.mark.parametrize("power", [0, 1])
def test_svd_of_a_small_matrix(small_counts, power):
    vectors = firth.train(small_counts, firth.SVD(dim=6, power=power, shift=1.2, smoothing=0.75))
    left, singular, _ = np.linalg.svd(pmi_by_definition(small_counts, True, 0.75, 1.2))
    assert np.allclose(abs(vectors.matrix), abs(left[:, :6] * singular[:6] ** power), atol=1e-4)


@pytest.mark.parametrize("repeated", [3, 100])
def test_svd_with_repeated_singular_values_and_low_rank(repeated):
    matrix = np.zeros((1000, 1000))
    matrix[: 2 * repeated, : 2 * repeated] = np.kron(np.eye(repeated), np.ones((2, 2)))
    counts = firth.Cooccurrence.from_matrix(range(1000), matrix)
    vectors = firth.train(counts, firth.SVD(dim=50, measure="counts"))
    expected = 2.0 * (np.arange(50) < repeated)
    assert np.allclose(vectors.parameters["singular_values"], expected, atol=1e-3)


def test_svd_is_the_same_with_any_threads_or_budget(topic_counts):
    first = firth.train(topic_counts, firth.SVD(dim=8), threads=1)
    second = firth.train(topic_counts, firth.SVD(dim=8, memory=1), threads=3)
    assert first.matrix.tobytes() == second.matrix.tobytes()


def test_explicit_vectors_are_queried_and_saved(small_counts, tmp_path):
    firth.train(small_counts, firth.PPMI()).save(tmp_path / "model")
    vectors, rows = firth.load(tmp_path / "model"), pmi_by_definition(small_counts, True, 0.75)
    assert np.allclose(vectors.matrix.toarray(), rows, atol=1e-6)
    unit = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    assert vectors.most_similar("w0")[0][0] == f"w{1 + (unit[1:] @ unit[0]).argmax()}"


@pytest.mark.parametrize("entries", [1, 4, 1000])
def test_transitive_smoothing_keeps_the_largest_new_entries(small_counts, entries):
    method = firth.PPMI(transitive=0.01, transitive_entries=entries)
    pmi = pmi_by_definition(small_counts, True, 0.75)
    new = np.where((pmi == 0) & ~np.eye(23, dtype=bool), 0.01 * pmi @ pmi, 0)
    np.put_along_axis(new, np.argsort(-new)[:, entries:], 0, axis=1)
    found = firth.train(small_counts, method).matrix
    assert np.allclose(found.toarray(), pmi + new, atol=1e-6)
    assert found.nnz == np.count_nonzero(pmi + new)


@pytest.mark.parametrize("comparison", ["difference", "ratio"])
def test_analogy_errors_follow_their_formulas(small_counts, comparison):
    vectors = firth.train(small_counts, firth.PPMI())
    a, b, c, *others = vectors.matrix.toarray().astype(float)

    def error(x):
        if comparison == "difference":
            return np.sum((a - b - (c - x)) ** 2)
        w = (b != 0) & (x != 0)
        return np.sum((a[w] / b[w] - c[w] / x[w]) ** 2) if w.any() else np.inf

    expected = {f"w{n}": error(x) for n, x in enumerate(others, 3) if error(x) < np.inf}
    search = PMIAnalogies(vectors, comparison)
    answers = search.solve("w0", "w1", "w2", topn=99)
    assert dict(answers) == pytest.approx(expected, rel=1e-4)
    assert [error for _, error in answers] == sorted(dict(answers).values())
    assert search.error("w0", "w1", "w2", answers[0][0]) == answers[0][1]
    with pytest.raises(firth.FirthError, match="nonesuch"):
        search.solve("w0", "w1", "nonesuch")


def test_options_that_do_nothing_are_refused(small_counts):
    with pytest.raises(firth.FirthError, match="belong to PMI"):
        firth.SVD(measure="counts", shift=5)
    with pytest.raises(firth.FirthError, match="needs transitive"):
        firth.PPMI(transitive_entries=3)
    with pytest.raises(firth.FirthError, match="lower --shift"):
        firth.train(small_counts, firth.PPMI(shift=1e9))
    with pytest.raises(firth.FirthError, match="explicit"):
        PMIAnalogies(firth.train(small_counts, firth.SVD(dim=2)))
