"""The network against its formulas and against the published implementations' own output."""

import json

import h5py
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from plain_elmo import PlainELMo

import firth
from firth.methods.elmo import embedding
from firth.methods.elmo.lstm import Layer
from firth.methods.elmo.model import token_layers
from firth.methods.elmo.packing import END, FIRST_WORD, START, Spans, numbered, pack

SENTENCES = [
    ["The", "bank", "of", "the", "river", "."],
    ["naïve", "日本語", "", "a b"],
    [],
    ["x" * n + "yz" for n in range(38, 50)] + ["é" * 30, "a" + "é" * 30],  # around the cut at 48
    ["bank"],
]
SHAPES = [
    {},
    {"skip_connections": False, "activation": "tanh", "highways": 0},
    {"layers": 3, "cell_clip": None, "projection_clip": None, "max_characters": 7},
    {"layers": 1},
]


def close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, atol=1e-5, rtol=0)


@pytest.mark.parametrize("shape", SHAPES)
def test_vectors_follow_the_formulas(random_model, shape, tmp_path):
    model = random_model(**shape)
    model.export(tmp_path)
    expected = PlainELMo(tmp_path, torch.float64).embed_tokens(SENTENCES)
    for ours, theirs in zip(model.embed_tokens(SENTENCES), expected, strict=True):
        assert ours.dtype == np.float32
        np.testing.assert_allclose(ours, theirs.detach(), atol=1e-4)


def test_gradients_follow_the_formulas(random_model, tmp_path):
    model = random_model()
    model.export(tmp_path / "weights")
    plain = PlainELMo(tmp_path / "weights", torch.float64)
    theirs = torch.cat(plain.embed_tokens(SENTENCES), dim=1).transpose(0, 1)
    assert (theirs[:, 1].abs() == 0.6).any()
    direction = torch.randn(theirs.shape, generator=torch.Generator().manual_seed(0))
    (theirs * direction).sum().backward()
    (token_layers(model.network, SENTENCES, "all") * direction).sum().backward()
    for weights in model.network.parameters():
        weights.data = weights.grad
    model.export(tmp_path / "gradients")
    for name, ours in PlainELMo(tmp_path / "gradients").weights.items():
        np.testing.assert_allclose(ours.detach(), plain.weights[name].grad, atol=2e-3, rtol=1e-3)


def test_the_recurrence_has_the_gradient_of_finite_differences(random_model):
    layer: Layer = random_model(cells=3, projection=2, cell_clip=0.3).network.layers[0].double()
    names, weights = zip(*layer.named_parameters(), strict=True)
    inputs = torch.randn(2, 7, 2, dtype=torch.float64, generator=torch.Generator().manual_seed(0))

    def run(inputs, *weights):
        named = dict(zip(names, weights, strict=True))
        return torch.func.functional_call(layer, named, (inputs, [3, 2, 1, 1]))[0]

    assert torch.autograd.gradcheck(run, (inputs.requires_grad_(), *weights))


@pytest.mark.parametrize(
    ("name", "sentences"),
    [("allennlp", "sentences.json"), ("bilm-tf", "lm_embeddings_sentences.json")],
)
def test_the_published_fixtures(shared, name, sentences):
    folder = shared / "data/formats/elmo" / name
    model = firth.ContextualModel.load(folder)
    for number, stream in enumerate(json.loads((folder / sentences).read_bytes())):
        stream = [sentence.split() for sentence in stream]
        with h5py.File(folder / f"lm_embeddings_{number}.hdf5") as file:
            expected = [np.hstack(file[str(at)][...]) for at in range(len(stream))]
        for ours, theirs in zip(model.embed_tokens(stream, stateful=True), expected, strict=True):
            close(ours[2], theirs)
        close(model.embed_tokens(stream)[0][2], expected[0])


def test_the_published_token_vectors(shared):
    folder = shared / "data/formats/elmo/allennlp"
    words = (folder / "vocab_test.txt").read_text("utf-8").splitlines()
    (ours,) = firth.ContextualModel.load(folder / "lm_weights.hdf5").embed_tokens([words])
    plain = [at for at, word in enumerate(words) if word not in ("<S>", "</S>")]
    with h5py.File(folder / "elmo_token_embeddings.hdf5") as file:
        close(ours[0, plain], np.tile(file["embedding"][plain], 2))


@given(st.lists(st.lists(st.text(max_size=9), max_size=7), min_size=1, max_size=5))
def test_a_sentence_depends_on_neither_its_batch_nor_earlier_calls(random_model, sentences):
    model = random_model()
    together = model.embed_tokens(sentences)
    for sentence, vectors in zip(sentences, together, strict=True):
        assert vectors.shape == (3, len(sentence), 12)
        close(model.embed_tokens([sentence])[0], vectors)


def test_a_long_sentence_carries_its_state_from_part_to_part(random_model, monkeypatch):
    model, sentences = random_model(), [list("abcdefg" * 40), list("gfe" * 9), ["a"]]
    whole = model.embed_tokens(sentences)
    monkeypatch.setattr(embedding, "_GATES_AT_ONCE", 1000)
    monkeypatch.setattr(embedding, "_SENTENCES_IN_BATCH", 2)
    for ours, theirs in zip(model.embed_tokens(sentences), whole, strict=True):
        close(ours, theirs)


@given(st.lists(st.integers(1, 30), min_size=1, max_size=6), st.integers(2, 12))
def test_however_lines_are_cut_each_neighbour_is_predicted_once(lengths, longest):
    numbers = iter(range(1000))
    sentences = [[next(numbers) for _ in range(length)] for length in lengths]
    ids = numbered(sentences)[1]
    batch = pack(ids, Spans.of(ids, longest))
    assert len(batch.sizes) <= longest
    marked = [[START, *np.add(sentence, FIRST_WORD), END] for sentence in sentences]
    pairs = sorted((line[at], line[at + 1]) for line in marked for at in range(len(line) - 1))
    assert sorted(zip(batch.inputs[0], batch.targets[0], strict=True)) == pairs
    assert sorted(zip(batch.targets[1], batch.inputs[1], strict=True)) == pairs
