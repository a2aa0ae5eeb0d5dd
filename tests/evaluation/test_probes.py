import json

import numpy as np
import pytest

import firth
from firth.evaluation.probes import entities
from firth.evaluation.sets import Tagging, Texts

pytest.importorskip("sklearn")

WORDS = ["cat", "dog", "runs", "sleeps", "new", "york"]
MODEL = firth.Vectors(WORDS, np.eye(6, dtype=np.float32))
SENTENCES = [(["Cat", "runs"], ["N", "V"]), (["dog", "sleeps"], ["N", "V"])] * 5


class InContext:
    """Only its second layer is of use: it says whether a token comes first."""

    def embed(self, texts):
        return np.array([[len(text)] for text in texts], np.float32)

    def embed_tokens(self, sentences):
        return [
            np.array([[[1]] * len(s), [[at == 0] for at in range(len(s))]], float)
            for s in sentences
        ]


def test_tagging_counts_tokens_and_reports_coverage():
    test = [(["CAT", "sleeps"], ["N", "V"]), (["dog", "barks"], ["V", "X"])]
    score = firth.evaluate(MODEL, Tagging("tags", SENTENCES, test))["tags"]
    assert (score.task, score.value, score.covered, score.total) == ("tagging", 50, 3, 4)


def test_entities_count_only_when_whole():
    train = [(["new", "york", "sleeps", "cat"], ["B-LOC", "I-LOC", "O", "B-PET"])] * 5
    test = [(["new", "york", "cat"], ["B-LOC", "I-LOC", "O"]), (["new", "york"], ["O", "B-LOC"])]
    score = firth.evaluate(MODEL, Tagging("names", train, test))["names"]
    precision, recall = 1 / 3, 1 / 2
    assert score.measure == "f1"
    assert score.value == pytest.approx(200 * precision * recall / (precision + recall))


def test_entity_spans():
    tags = ["I-A", "I-A", "B-A", "I-B", "O", "S-A", "B-A", "E-A"]
    assert entities(tags) == {(0, 2, "A"), (2, 3, "A"), (3, 4, "B"), (5, 6, "A"), (6, 8, "A")}


def test_a_contextual_model_takes_the_same_probe_and_can_be_compared():
    ambiguous = [(["runs", "runs"], ["N", "V"])] * 30
    result = firth.compare([MODEL, InContext()], Tagging("tags", ambiguous, ambiguous))
    assert [evaluation["tags"].value for evaluation in result.common.values()] == [50, 100]
    assert result.differences[0].p_value < 0.01
    with pytest.raises(firth.FirthError, match="probes only"):
        firth.evaluate(InContext(), "wordsim")


def test_one_label_is_refused():
    with pytest.raises(firth.FirthError, match="1 labels"):
        firth.evaluate(MODEL, Texts("texts", [("cat", "pet")] * 5, [("dog", "pet")]))


def test_own_files_through_the_command(cli, write, tmp_path):
    MODEL.save(tmp_path / "model")
    tags = write("cat\tN\nruns\tV\n\n" * 10, "tags.conll")
    train = write("text,label\n" + "The cat.,pet\nNew York,place\n" * 5, "train.csv")
    test = write("text,label\ncat,pet\nyork,place\nyork,pet\nnew,place", "test.csv")
    _, out, _ = cli(
        "evaluate", tmp_path / "model", "--tagging", tags, "--texts", train, test, "--json"
    )
    assert [score["value"] for score in json.loads(out)["scores"]] == [100, 75]
