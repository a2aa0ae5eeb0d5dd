import json

import numpy as np
import pytest
from scipy import sparse, stats

import firth
from firth.evaluation import named_sets


@pytest.fixture(scope="module")
def model(english):
    generator = np.random.default_rng(3)
    word = english.matrix + np.float32(0.5)
    context = generator.normal(-0.3, 0.2, word.shape).astype(np.float32)
    return firth.Vectors(
        english.words,
        word,
        counts=5000 // np.arange(1, len(word) + 1),
        parameters={"word": word, "context": context},
        info={"options": {"objective": "nce"}},
    )


@pytest.fixture(scope="module")
def found(model):
    return firth.inspect(model, ["wordsim", "google"])


def unit(matrix):
    return matrix / np.linalg.norm(matrix, axis=-1, keepdims=True)


def test_geometry_is_equations_6_4_and_6_5(model, found):
    word, context = model.parameters.values()
    mean = unit(word.mean(axis=0))
    expected = [np.vecdot(unit(word), unit(context)), unit(word) @ mean, unit(context) @ mean]
    assert list(vars(found.geometry).values()) == pytest.approx(np.mean(expected, axis=1), abs=1e-5)


def test_the_frequency_of_neighbours(model, found):
    cosines = unit(model.matrix) @ unit(model.matrix).T
    np.fill_diagonal(cosines, -np.inf)
    means = model.counts[np.argsort(-cosines)[:, : len(model) // 10]].mean(axis=1)
    expected = [means[model.counts == count].mean() for count in np.unique(model.counts)]
    assert found.frequency.of_neighbors == pytest.approx(expected, rel=1e-3)
    sampled = firth.inspect(model, "wordsim", sample=50).frequency
    assert (sampled.of_word[0], sampled.of_word[-1]) == (model.counts[-1], model.counts[0])
    assert len(sampled.of_word) <= 50


def test_similarity_against_the_analogy_score(model, found):
    google = named_sets()["google"].read()
    rows = model.rows(term[0].lower() for term in google.terms)[google.questions]
    a, b, c, d = unit(model.matrix)[rows[rows.min(axis=1) >= 0].T]
    cosines = np.vecdot(unit(b - a), unit(d - c))
    like, unlike = np.vecdot(a, c) + np.vecdot(b, d), np.vecdot(a, d) + np.vecdot(b, c)
    (link,) = found.analogy_links
    expected = [100 * stats.spearmanr(sums, cosines)[0] for sums in (like, unlike)]
    assert [link.like_roles, link.unlike_roles] == pytest.approx(expected, abs=0.01)


def test_scores_over_the_mix(model, found):
    word, context = model.parameters.values()
    mixed = firth.Vectors(model.words, 0.3 * word + 0.7 * context)
    plain, raw = (firth.evaluate(mixed, resamples=0, raw_relations=raw) for raw in (False, True))
    expected = [0.3, plain.similarity, plain.relation, raw.relation]
    assert list(vars(found.mixes[3]).values()) == pytest.approx(expected, abs=0.01)
    assert [found.mixes[0].mix, found.mixes[-1].mix] == [0, 1]


def test_the_normaliser_is_weighted_by_counts(model, found):
    word, context = model.parameters.values()
    logs = np.log(np.exp(word.astype(float) @ context.T).sum(axis=1))
    expected = np.average(logs, weights=model.counts)
    assert found.normalizer.mean_log == pytest.approx(expected, abs=0.15 * logs.std())


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_a_bare_matrix_gets_what_applies_and_the_reason_for_the_rest(english, kind):
    found = firth.inspect(firth.Vectors(english.words, kind(english.matrix)), sample=20)
    assert (found.geometry, found.mixes, found.normalizer) == (None, None, None)
    assert found.frequency.unit == "rank"
    assert "needs a word and a context vector" in str(found)


def test_the_command(model, found, cli, tmp_path):
    model.save(tmp_path / "model")
    assert f"{found.geometry.word_with_mean:.3f}" in cli("inspect", tmp_path / "model")[1]
    result = json.loads(cli("inspect", tmp_path / "model", "--set", "wordsim", "--json")[1])
    assert result["mixes"][5]["similarity"] == found.mixes[5].similarity
    assert result["mixes"][5]["relation"] is None
