"""ELMo models in the other commands: embed, info, export, distill, evaluate and plot."""

import json
from itertools import pairwise

import h5py
import numpy as np
import pytest

import firth
from firth import plots
from firth.evaluation import named_sets
from firth.evaluation.senses import read_sense_pairs
from firth.evaluation.sets import SensePair, Senses, Tagging, Use
from firth.sklearn import TextEmbedder

TEXTS = ["The cat saw a duck.", "", "Émile's watch"]


@pytest.fixture
def texts(tmp_path):
    (tmp_path / "texts.txt").write_text("\r\n".join(TEXTS) + "\r\n", encoding="utf-8")
    return tmp_path / "texts.txt"


@pytest.fixture(scope="module")
def static(model, lines):
    return firth.distill(model, lines, threads=1)


@pytest.mark.parametrize(("flag", "layer"), [("2", 2), ("ALL", "all"), ("1,0,0.5", [1, 0, 0.5])])
def test_embed_gives_a_row_for_each_line(cli, model, saved, texts, tmp_path, flag, layer):
    assert cli("embed", saved, texts, "-o", tmp_path / "out.npy", "--layer", flag)[0] == 0
    assert np.array_equal(np.load(tmp_path / "out.npy"), model.embed(TEXTS, layer))


def test_embed_dumps_each_token(cli, model, saved, texts, tmp_path):
    assert cli("embed", saved, texts, "-o", tmp_path / "out.hdf5")[0] == 0
    sentences = list(map(model.tokenize, TEXTS))
    with h5py.File(tmp_path / "out.hdf5") as file:
        assert len(file) == 3
        for number, expected in enumerate(model.embed_tokens(sentences)):
            assert np.array_equal(file[str(number)][...], expected)
            assert json.loads(file[str(number)].attrs["tokens"]) == sentences[number]
    assert "--overwrite" in cli("embed", saved, texts, "-o", tmp_path / "out.hdf5")[2]


def test_info_export_and_import(cli, model, saved, tmp_path):
    assert json.loads(cli("info", saved, "--json")[1])["perplexity"] == model.info["perplexity"]
    assert cli("export", saved, tmp_path / "theirs", "--format", "allennlp")[0] == 0
    assert "imported" in cli("info", tmp_path / "theirs/weights.hdf5")[1]
    assert cli("export", tmp_path / "theirs", tmp_path / "ours", "--format", "firth")[0] == 0
    assert np.array_equal(firth.load(tmp_path / "ours").embed(TEXTS), model.embed(TEXTS))


def test_distilled_vectors_serve_the_other_commands(cli, saved, text, static, tmp_path):
    assert cli("distill", saved, text, "-o", tmp_path / "static", "--threads", 1)[0] == 0
    assert np.array_equal(firth.load(tmp_path / "static").matrix, static.matrix)
    assert cli("similar", tmp_path / "static", "old", "-n", 1)[1].split()[0] == "red"
    assert "no ELMo model" in cli("embed", tmp_path / "static", text, "--layer", 1)[2]
    assert "name an ELMo" in cli("distill", tmp_path / "static", text, "-o", tmp_path / "x")[2]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("similar MODEL cat", "firth distill"),
        ("export MODEL out.vec", "firth distill"),
        ("info MODEL --limit 3", "open it whole"),
        ("info MODEL --mix 0.5", "leave out --mix"),
        ("embed MODEL TEXT --pooling sif", "pools by the mean"),
        ("embed MODEL TEXT --layer top", "--layer takes"),
        ("distill MODEL TEXT -o MODEL --overwrite", "would replace"),
        ("evaluate MODEL --set wordsim", "probes only"),
        ("plot uses MODEL unicorn TEXT -o out.png", "0 times"),
    ],
)
def test_refusals(cli, saved, text, tmp_path, monkeypatch, command, cause):
    monkeypatch.chdir(tmp_path)
    code, out, errors = cli(*({"MODEL": saved, "TEXT": text}.get(w, w) for w in command.split()))
    assert (code, out, list(tmp_path.iterdir())) == (1, "", [])
    assert cause in errors


def test_the_transformer_for_static_vectors_refuses_it(model, saved):
    for given in (model, saved):
        with pytest.raises(firth.FirthError, match="ELMo"):
            TextEmbedder(given).fit(TEXTS)


def test_context_tells_the_noun_from_the_verb_where_static_vectors_cannot(model, static, tagged):
    uses = [
        (Use(words, words.index("saw")), tags[words.index("saw")])
        for words, tags in tagged
        if "saw" in words
    ]
    pairs = [SensePair(a, b, x == y) for (a, x), (b, y) in pairwise(uses)]
    sets = [Tagging("tags", tagged[:200], tagged[200:]), Senses("senses", pairs[:80], pairs[80:])]
    ours, theirs = (firth.evaluate(one, sets, resamples=0) for one in (model, static))
    assert ours["tags"].value > 99 > 97 > theirs["tags"].value
    assert ours["senses"].value > 95 > 70 > theirs["senses"].value


def test_reading_wic(tmp_path):
    data, gold = tmp_path / "data", tmp_path / "gold"
    data.write_bytes(b"\xef\xbb\xbfrun\tV\t1-0\tI run .\tRuns fast\r\n\r\n")
    gold.write_text("t\n")
    expected = SensePair(Use(["I", "run", "."], 1), Use(["Runs", "fast"], 0), True)
    assert read_sense_pairs(data, gold) == [expected]
    for row, answers, cause in [
        ("run\tV\t1-2\tI run\tRuns fast", "T", "line 1: expected a word"),
        ("run V 1-0 I run Runs fast", "T", "line 1: expected a word"),
        ("run\tV\t1-0\tI run\tRuns fast", "yes", "T or F"),
        ("run\tV\t1-0\tI run\tRuns fast", "T\nF", "2 answers"),
    ]:
        data.write_text(row)
        gold.write_text(answers)
        with pytest.raises(firth.FirthError, match=cause):
            read_sense_pairs(data, gold)


def test_the_published_wic(shared, monkeypatch):
    monkeypatch.setenv("FIRTH_DATA", str(shared / "data/evaluation"))
    wic = named_sets()["wic"].read()
    assert (len(wic.train), len(wic.test), sum(pair.same for pair in wic.test)) == (5428, 1400, 700)
    assert [use.tokens[use.place] for use in wic.train[0][:2]] == ["carry", "carries"]


def test_the_map_of_uses_parts_the_senses(cli, model, saved, text, tagged, tmp_path):
    once = [(words, tags[words.index("saw")]) for words, tags in tagged if words.count("saw") == 1]
    groups = {kind: [words for words, tag in once if tag == kind] for kind in ("NOUN", "VERB")}
    panel = plots.word_uses(model, "Saw", groups, limit=5).axes[0]
    nouns, verbs = sorted((dots.get_offsets()[:, 0] for dots in panel.collections), key=np.mean)
    assert nouns.max() < verbs.min()
    assert ["SAW" in label.get_text() for label in panel.texts] == [True] * 10
    assert cli("plot", "uses", saved, "saw", text, "--limit", 4, "-o", tmp_path / "a.svg")[0] == 0
    assert "SAW" in (tmp_path / "a.svg").read_text()
