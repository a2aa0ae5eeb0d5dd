import re

import pytest

import firth
from firth.experiments import reproduce_thesis, thesis


def test_the_first_words_get_a_vocabulary_of_their_own(tmp_path):
    whole = firth.Corpus.from_texts(["a b b", "c b d", "d d d"]).encode(min_count=1)
    part = thesis._first(whole, 5, tmp_path)
    assert " ".join(part.words[at] if at >= 0 else "/" for at in part.ids) == "a b b / c b /"
    assert (part.words[0], part.counts.tolist(), part.tokenizer) == (
        "b",
        [3, 1, 1],
        whole.tokenizer,
    )


def test_the_runs_have_the_settings_of_table_6_1():
    trials = dict(thesis._trials(1))
    assert len(set(trials.values())) == 9 + 9 + 7 + 2 + 4
    for key, expected in {
        ("small", "nce"): (16, 128, 1e-4, 30),
        ("large", "nce"): (16, 128, 1e-4, 20),
        ("small", "glove", "window", 4): (4, 128, 1e-3, 30),
    }.items():
        method = trials[key].method
        assert (method.window, method.dim, method.learning_rate, method.epochs) == expected
        assert (method.optimizer, method.batch_size, method.subsample_count) == ("adam", 64, 100)


def test_quick_mode_makes_every_table_and_figure_in_pieces(folder, cli, monkeypatch):
    pytest.importorskip("matplotlib")
    monkeypatch.setitem(thesis._WORDS, "small", 50_000)
    text = (folder / "text.txt").read_text().splitlines()
    (folder / "text.txt").write_text("\n".join(text[::-1]))
    sets = [firth.evaluation.read_set(folder / "pairs.csv", name="simlex")]
    monkeypatch.setattr(thesis, "gather_sets", lambda download: (sets, ["bats", "simlex"]))
    first = reproduce_thesis(folder / "text.txt", folder / "out", quick=True, max_runs=2)
    assert (first.runs_left, first.words) == (29, {"small": 5000, "large": 9070})
    code, out, err = cli("thesis", folder / "text.txt", "-o", folder / "out", "--quick")
    assert (code, err.count("Run ")) == (0, 29)
    assert out == (folder / "out" / "tables.md").read_text("utf-8")
    assert re.findall(r"### Table (6\.\d+)", out) == [f"6.{n}" for n in range(2, 11)]
    ours = first.runs["small", "nce"]["cosine"]["similarity"]
    assert f"| window | 16 | 27.4 / 3.5 | {ours:.1f} / - |" in out
    figures = {path.stem.removeprefix("figure-") for path in (folder / "out").glob("*.png")}
    assert figures == {f"6.{n}" for n in (*range(1, 8), 10, 13)}


def test_too_little_text_is_refused(tmp_path):
    with pytest.raises(firth.FirthError, match="use more text"):
        reproduce_thesis([["a", "b"]], tmp_path / "out")
