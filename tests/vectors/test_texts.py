import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import firth
from firth import FirthError, Tokenizer, Vectors
from firth.sklearn import TextEmbedder
from firth.vectors import pieces

WORDS = ["the", "cat", "dog", "sat", "ran", "e", "mail"]
COUNTS = np.array([9000, 500, 300, 100, 50, 30, 20])
MATRIX = np.random.default_rng(0).standard_normal((7, 5), np.float32) + 1
TEXTS = ["The cat sat.", "the dog, the DOG ran", "E-mail the\ncat!", "zebra ran", "cat\u00a0dog"]
TOKENS = [[word for word in Tokenizer()(text) if word in WORDS] for text in TEXTS]


@pytest.fixture(params=[(99, 9999), (3, 9999), (99, -1)], ids=["one batch", "many", "compiled"])
def vectors(request, monkeypatch):
    monkeypatch.setattr(pieces, "_GROUP_PIECES", request.param[0])
    monkeypatch.setattr(pieces, "_WORTH_COMPILING", request.param[1])
    monkeypatch.setattr(pieces, "_TEXTS_IN_CACHE", 2)
    return Vectors(WORDS, MATRIX, counts=COUNTS, tokenizer=Tokenizer())


def test_the_mean_equals_gensims(vectors):
    theirs = firth.to_gensim(vectors)
    expected = [theirs.get_mean_vector(tokens, pre_normalize=False) for tokens in TOKENS]
    for given in TEXTS, TOKENS, iter(TEXTS), np.array(TEXTS), [*TEXTS[:2], *TOKENS[2:]]:
        np.testing.assert_allclose(vectors.embed(given), expected, atol=1e-6)
    np.testing.assert_allclose(Vectors(WORDS, MATRIX).embed(TEXTS), expected, atol=1e-6)


def test_tfidf_weighs_as_scikit_learn_does(vectors):
    weights = TfidfVectorizer(analyzer=list, vocabulary=WORDS, norm="l1").fit_transform(TOKENS)
    np.testing.assert_allclose(vectors.embed(TEXTS, "tfidf", fit_on=TEXTS), weights @ MATRIX, 1e-5)


def test_sif_follows_its_paper(vectors):
    weighted = dict(zip(WORDS, MATRIX.T.dot(np.diag(1 / (1 + COUNTS / 10))).T, strict=True))
    means = np.array([np.mean([weighted[word] for word in text], axis=0) for text in TOKENS])
    first = np.linalg.svd(means)[2][0]
    expected = means - np.outer(means @ first, first)
    np.testing.assert_allclose(vectors.embed(TEXTS, "sif", fit_on=TEXTS), expected, atol=1e-6)


@pytest.mark.parametrize("pooling", ["mean", "tfidf", "sif"])
def test_a_row_ignores_its_batch_and_unknown_texts_are_zero(vectors, pooling):
    rows = vectors.embed(["", *TEXTS, "zebra ...", []], pooling)
    assert rows.any(axis=1).tolist() == [False, *[True] * 5, False, False]
    np.testing.assert_allclose(vectors.embed(TEXTS[1:2], pooling)[0], rows[2], atol=1e-6)
    assert vectors.embed([], pooling).shape == (0, 5)


def test_common_words_weigh_less_without_any_fitting():
    ranked = Vectors([*WORDS, *range(9000)], np.eye(9007, 7))
    for vectors in ranked, Vectors(WORDS, np.eye(7), counts=COUNTS):
        row = vectors.embed(["the mail"], "tfidf")[0]
        assert 0 < row[0] < row[6]


def test_given_tokens_are_never_split(vectors):
    odd = Vectors(["a b", "", "a\nb", 7, "a"], np.eye(5))
    for rows in [0, 1], [2, 4], [3]:
        found = odd.embed([[], [], [odd.words[row] for row in rows], ["a"]])
        np.testing.assert_array_equal(found[2:], [np.eye(5)[rows].mean(axis=0), np.eye(5)[4]])


def test_a_foreign_file_keeps_its_own_spellings():
    vectors = Vectors(["U.S.", "Apple", "apple", "pie", 7], np.eye(5))
    assert (vectors.embed(["U.S. Apple, PIE 7"])[0] * 4).tolist() == [1, 1, 0, 1, 1]


def test_tokens_keep_their_places(vectors):
    first, empty = vectors.embed_tokens([["Cat", "zebra", "the"], []])
    np.testing.assert_array_equal(first, [[MATRIX[1], np.zeros(5), MATRIX[0]]])
    assert empty.shape == (1, 0, 5)


def test_a_matrix_for_a_vocabulary(vectors):
    expected = [np.zeros(5), MATRIX[2], MATRIX[1]]
    for vocabulary in ["<pad>", "dog", "Cat"], {"Cat": 2, "<pad>": 0, "dog": 1}:
        np.testing.assert_array_equal(vectors.matrix_for(vocabulary), expected)
    drawn = vectors.matrix_for(["dog", *range(2000)], seed=1)
    np.testing.assert_array_equal(drawn[0], MATRIX[2])
    np.testing.assert_allclose(drawn.std(axis=0), MATRIX.std(axis=0), rtol=0.1)


def test_mistakes_are_named(vectors):
    for given, message in ("one text", "list of texts"), (["a", float("nan")], "text 2"):
        with pytest.raises(FirthError, match=message):
            vectors.embed(given)
    with pytest.raises(FirthError, match="mean pooling"):
        vectors.embed(TEXTS, fit_on=TEXTS)
    with pytest.raises(FirthError, match="dense"):
        Vectors(WORDS, sparse.csr_array(MATRIX)).embed(TEXTS)


def test_the_transformer_is_tuned_in_a_pipeline(vectors, tmp_path):
    vectors.save(tmp_path / "model")
    texts, labels = ["the cat sat", "the dog ran", "cat ran", "dog sat"] * 4, [0, 1] * 8
    pipeline = make_pipeline(TextEmbedder(vectors), LogisticRegression(C=100))
    grid = {
        "textembedder__pooling": ["mean", "tfidf", "sif"],
        "textembedder__vectors": [vectors, tmp_path / "model"],
    }
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(texts, labels)
    restored = pickle.loads(pickle.dumps(search.best_estimator_))
    assert restored.predict(["A cat!", "A dog!"]).tolist() == [0, 1]
    assert clone(pipeline)[0].vectors is vectors


def test_the_transformer_takes_a_column_or_an_iterator(vectors):
    embedder = TextEmbedder(vectors, "tfidf", normalize=True)
    rows = embedder.fit_transform(iter(TEXTS))
    np.testing.assert_allclose(np.linalg.norm(rows, axis=1), np.ones(5), 1e-6)
    np.testing.assert_array_equal(embedder.transform(np.array(TEXTS)[:, None]), rows)
    assert len(embedder.get_feature_names_out()) == 5
