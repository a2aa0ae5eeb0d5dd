"""Embedding, files, distilling and the modules for other people's networks."""

import json
import shutil

import h5py
import numpy as np
import pytest
import torch

import firth
from firth.methods.elmo import averaging
from firth.methods.elmo import model as model_module

TEXTS = ["The cat saw a duck.", "", "Émile's watch", "duck"]


def close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, atol=2e-5)


def test_layers_mixes_and_pooling_agree(model, monkeypatch):
    monkeypatch.setattr(model_module, "_TOKENS_IN_GROUP", 8)
    sentences = list(map(model.tokenize, TEXTS))
    whole = model.embed_tokens(iter(sentences))
    choices = [(1, [0, 1, 0]), (-1, [0, 0, 1]), ("mix", [1 / 3] * 3), ([2, 0, -1], [2, 0, -1])]
    for layer, weights in choices:
        rows = model.embed(TEXTS, layer)
        for layers, one, row in zip(whole, model.embed_tokens(sentences, layer), rows, strict=True):
            close(one[0], np.tensordot(weights, layers, 1))
            close(row, one[0].sum(axis=0) / max(1, one.shape[1]))
    close(model.embed(sentences, "all")[0], whole[0].mean(axis=1).ravel())
    assert model.embed([]).shape == (0, 32)
    assert model.embed_tokens([]) == model.embed_tokens([], stateful=True) == []


def test_only_the_upper_layers_see_the_context(model):
    verb, noun = model.embed_tokens([["The", "cat", "saw", "a", "dog"], ["a", "old", "saw", "."]])
    close(verb[0, 2], noun[0, 2])
    assert np.abs(verb[1:, 2] - noun[1:, 2]).max(axis=1).min() > 0.5


def test_sixteen_bits_are_right_to_about_two_digits(model, saved):
    exact, rough = model.embed(TEXTS), firth.load(saved).to("cpu", "bfloat16").embed(TEXTS)
    assert rough.dtype == np.float32
    assert 0 < np.abs(rough - exact).max() < 0.05 * np.abs(exact).max()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda model: model.embed("one text"), "list of texts"),
        (lambda model: model.embed(["a", None]), "text 2 is None"),
        (lambda model: model.embed_tokens(["a b"]), "lists of tokens"),
        (lambda model: model.embed_tokens([[1]]), "must be text"),
        (lambda model: model.embed_tokens([[["a"]]]), "list of strings"),
        (lambda model: model.embed(["a"], 3), "0 to 2"),
        (lambda model: model.embed(["a"], [1, 2]), "3 weights"),
        (lambda model: model.embed(["a"], "top"), "all, mix"),
        (lambda model: model.perplexity([""]), "at least one word"),
    ],
)
def test_refusals(model, call, cause):
    with pytest.raises(firth.FirthError, match=cause):
        call(model)


def test_a_saved_model_is_the_same_model(model, saved, lines):
    loaded = firth.load(saved)
    assert (loaded.info, loaded.tokenizer) == (model.info, model.tokenizer)
    assert np.array_equal(loaded.embed(TEXTS, "all"), model.embed(TEXTS, "all"))
    assert loaded.perplexity(lines[:9]) == model.perplexity(lines[:9])
    assert {path.suffix for path in saved.iterdir()} == {".json", ".safetensors"}
    with pytest.raises(firth.FirthError, match="--overwrite"):
        model.save(saved)


@pytest.mark.parametrize("damage", ["weights", "softmax", "cells", "filters"])
def test_a_damaged_model_is_refused(saved, tmp_path, damage):
    shutil.copytree(saved, tmp_path, dirs_exist_ok=True)
    manifest = json.loads((tmp_path / "firth.json").read_text())
    if damage in manifest["files"]:
        entry = manifest["files"][damage]
        (tmp_path / entry["file"]).write_bytes(b"x" * entry["bytes"])
    else:
        manifest["elmo"][damage] = 60_000
        (tmp_path / "firth.json").write_text(json.dumps(manifest))
    with pytest.raises(firth.FirthError, match="is damaged"):
        firth.load(tmp_path)


@pytest.mark.parametrize("name", ["allennlp", "bilm-tf"])
def test_the_fixtures_are_exported_as_they_came(shared, tmp_path, name):
    folder = shared / "data/formats/elmo" / name
    firth.export(firth.load(folder / "lm_weights.hdf5"), tmp_path, "allennlp")
    ours, theirs = (json.loads((at / "options.json").read_text()) for at in (tmp_path, folder))
    assert ours == theirs
    with (
        h5py.File(tmp_path / "weights.hdf5") as ours,
        h5py.File(folder / "lm_weights.hdf5") as theirs,
    ):
        names = []
        theirs.visit(names.append)
        datasets = [name for name in names if isinstance(theirs[name], h5py.Dataset)]
        assert len(datasets) == 33
        assert all(np.array_equal(ours[name], theirs[name]) for name in datasets)


def test_published_names_and_the_options_of_training_open(random_model, tmp_path):
    model = random_model()
    model.export(tmp_path)
    weights = (tmp_path / "weights.hdf5").rename(tmp_path / "elmo_2x12_weights_5.5B.hdf5")
    options = (tmp_path / "options.json").rename(tmp_path / "elmo_2x12_options_5.5B.json")
    options.write_text(options.read_text().replace("262", "261"), encoding="utf-8-sig")
    for path in (weights, tmp_path):
        assert np.array_equal(firth.load(path).embed(TEXTS), model.embed(TEXTS))
    options = options.rename(tmp_path / "elsewhere.json")
    with pytest.raises(firth.FirthError, match="needs its options.json"):
        firth.load(weights)
    assert firth.ContextualModel.load(weights, options=options).dim == 12


def test_weights_without_a_projection_open(random_model, tmp_path):
    model = random_model(projection=13)
    model.network.encoder.projection.weight.data = torch.eye(13)
    model.network.encoder.projection.bias.data.zero_()
    model.export(tmp_path)
    with h5py.File(tmp_path / "weights.hdf5", "a") as file:
        del file["CNN_proj"]
    close(firth.load(tmp_path).embed(TEXTS), model.embed(TEXTS))


@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        ("options.json", lambda data: data.replace(b'"dim": 12', b'"dim": 9'), "has no RNN_0"),
        ("options.json", lambda data: data.replace(b"n_layers", b"x"), "no 'n_layers'"),
        ("options.json", lambda data: data.replace(b"relu", b"gelu"), "relu or tanh"),
        ("options.json", lambda data: data[:50], "not the options"),
        ("weights.hdf5", lambda data: data[:3000], "cannot read"),
    ],
)
def test_unsound_published_files_are_refused(random_model, tmp_path, file, change, cause):
    random_model().export(tmp_path)
    (tmp_path / file).write_bytes(change((tmp_path / file).read_bytes()))
    with pytest.raises(firth.FirthError, match=cause):
        firth.load(tmp_path)


def test_distilled_vectors_are_the_means_of_a_words_uses(model, lines, monkeypatch):
    monkeypatch.setattr(averaging, "_STEPS_IN_GROUP", 100)
    corpus = [*lines[:60], ["a", "rarity"]]
    vectors = firth.distill(model, corpus, 2, min_count=2, threads=1)
    uses = np.concatenate([layers[2] for layers in model.embed_tokens(corpus)])
    tokens = np.concatenate(corpus)
    assert "rarity" not in vectors
    for word, count in zip(vectors.words, vectors.counts, strict=True):
        assert count == (tokens == word).sum()
        close(vectors[word], uses[tokens == word].mean(axis=0))


def test_distilling_counts_each_use_once_in_a_line_that_is_cut(model):
    vectors = firth.distill(model, [["cat", "dog", "dog"] * 200], 0, threads=1)
    close(vectors[["cat", "dog"]], model.embed(["cat", "dog"], 0))


def test_the_scalar_mix_follows_its_formula():
    mix, layers = firth.ScalarMix(2), torch.tensor([[[1.0, 3.0]], [[9.0, 5.0]]])
    close(mix(layers).detach(), [[5, 4]])
    mix.load_state_dict({"scalars": torch.tensor([1.0, 3.0]).log(), "gamma": torch.tensor(2.0)})
    close(mix(list(layers)).detach(), [[14, 9]])
    mix.normalize = True
    close(mix(layers).detach(), [[1, -1]])


@pytest.mark.parametrize("trainable", [False, True])
def test_the_layer_learns_inside_another_model(model, trainable):
    sentences, before = list(map(model.tokenize, TEXTS)), model.embed(TEXTS)
    layer = firth.ELMoLayer(model, trainable=trainable)
    vectors, mask = layer(sentences)
    assert mask.sum(dim=1).tolist() == [6, 0, 3, 1]
    assert not vectors[~mask].any()
    close(vectors[mask].detach(), np.concatenate(model.embed_tokens(sentences, "mix"), axis=1)[0])
    vectors.square().mean().backward()
    learning = [weights.grad is not None for weights in layer.network.parameters()]
    assert set(learning) == {trainable}
    torch.optim.SGD(layer.parameters(), 0.01).step()
    assert layer.mix.scalars.any()
    assert layer(sentences)[0].square().mean() < vectors.square().mean()
    assert np.array_equal(model.embed(TEXTS), before)
