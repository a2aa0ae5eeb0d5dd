import json

import numpy as np
import pytest

import firth


@pytest.fixture
def text(topic_lines, tmp_path):
    path = tmp_path / "corpus.txt"
    path.write_text("".join(" ".join(f"w{n}" for n in line) + "\n" for line in topic_lines[:300]))
    return path


@pytest.mark.parametrize("method", ["glove", "svd", "pmi"])
def test_saved_counts_train_the_vectors_that_text_does(cli, text, tmp_path, method):
    counting = "--window", 3, "--subsample", 0.01
    assert cli("count", text, "-o", tmp_path / "counts", *counting)[0] == 0
    assert cli("train", method, tmp_path / "counts", "-o", tmp_path / "a", "--dim", 8)[0] == 0
    assert cli("train", method, text, "-o", tmp_path / "b", "--dim", 8, *counting)[0] == 0
    assert np.array_equal(firth.load(tmp_path / "a").matrix, firth.load(tmp_path / "b").matrix)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b", "corpus.txt", "counts"]


def test_counts_go_to_stanfords_files_and_back(cli, text, tmp_path):
    ours, theirs, back = (tmp_path / name for name in ("ours", "theirs", "back"))
    _, out, _ = cli("count", text, "-o", ours, "--json")
    assert cli("count", ours, "-o", theirs, "--format", "stanford")[0] == 0
    files = theirs / "cooccurrence.bin", "--stanford-vocab", theirs / "vocab.txt"
    assert cli("count", *files, "-o", back)[0] == 0
    first, last = map(firth.Cooccurrence.load, (ours, back))
    assert first.words == last.words and (first.matrix != last.matrix).nnz == 0
    assert json.loads(out)["pairs"] == last.nnz
    code, _, error = cli("count", text, "-o", theirs, "--format", "stanford")
    assert code == 1 and "--overwrite" in error
    code, _, error = cli("count", *files, "-o", tmp_path / "new", "--window", 2)
    assert code == 1 and "window=2 cannot apply" in error


def test_corpus_reports_sizes_and_growth(cli, text):
    report = json.loads(cli("corpus", text, "--json", "--window", 2)[1])
    assert (report["words"], report["lines"]) == (6000, 300)
    assert report["distinct_words"] == len(set(text.read_text().split()))
    assert report["pairs"] == firth.count(text, window=2, min_count=1).nnz
    assert 0 < report["vocabulary_exponent"] < report["pairs_exponent"] < 1
    assert "6,000" in cli("corpus", text)[1]


def test_corpus_of_one_word(cli, tmp_path):
    (tmp_path / "one.txt").write_text("word\n")
    report = json.loads(cli("corpus", tmp_path / "one.txt", "--json")[1])
    assert (report["pairs"], report["vocabulary_exponent"]) == (0, None)
