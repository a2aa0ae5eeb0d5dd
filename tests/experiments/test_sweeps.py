import csv
import json

import pytest

import firth
from firth.experiments import Sweep, journal

HEAD = 'corpus = "text.txt"\nsets = "pairs.csv"\n'
GRID = HEAD + "seeds = [1, 2]\n[options]\ndim = 8\n[vary]\nwindow = [2, 4]\nnegatives = [1, 3]\n"


@pytest.fixture
def calls(monkeypatch):
    """The names of the costly steps, as they are taken."""
    made = []

    def watch(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, **k: made.append(name) or real(*a, **k))

    for owner, name in ((firth.Corpus, "encode"), (journal, "count"), (journal, "train")):
        watch(owner, name)
    return made


@pytest.fixture
def run(folder):
    def run(text, **options):
        (folder / "plan.toml").write_text(text)
        return firth.sweep(folder / "plan.toml", folder / "out", threads=1, **options)

    return run


def test_a_grid_encodes_once_and_scores_as_single_runs_do(run, folder, calls):
    result = run(GRID)
    assert calls == ["encode"] + ["train"] * 8
    with (folder / "out" / "results.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["window"] + row["negatives"] + row["seed"] for row in rows] == [
        *("211", "212", "231", "232", "411", "412", "431", "432")
    ]
    method = firth.SkipGram(dim=8, window=4, negatives=3)
    alone = firth.train(folder / "text.txt", method, threads=1, seed=2)
    assert result.runs[-1]["loss"] == alone.info["loss"]
    assert float(rows[-1]["similarity"]) == firth.evaluate(alone, folder / "pairs.csv").similarity
    assert Sweep.load(folder / "out") == result


def test_one_at_a_time_shares_the_standard_run(run):
    plan = 'mode = "one-at-a-time"\n' + GRID.replace("dim = 8", "window = 4\nnegatives = 3")
    runs = [(*run["values"].values(), run["varies"]) for run in run(plan).runs[::2]]
    assert runs == [(2, 3, ["window"]), (4, 3, ["window", "negatives"]), (4, 1, ["negatives"])]


@pytest.mark.parametrize(("subsample", "sharing"), [(0, 4), (0.001, 2)])
def test_counts_are_shared_unless_the_window_or_the_sample_differs(run, calls, subsample, sharing):
    options = f'method = "glove"\nseeds = [1, 2]\n[options]\nsubsample = {subsample}\n'
    assert len(run(HEAD + options + "[vary]\ndim = [4, 8]\nwindow = [2, 3]").runs) == 8
    assert calls == ["encode"] + (["count"] + ["train"] * sharing) * (8 // sharing)


def test_an_interrupted_sweep_resumes(run, calls, monkeypatch):
    watched = journal.train

    def interrupted(*arguments, **options):
        if calls.count("train") == 3:
            raise KeyboardInterrupt
        return watched(*arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(journal, "train", interrupted)
        run(GRID)
    assert "5 of 8 runs are done" in str(run(GRID, max_runs=2))
    assert len(run(GRID).runs) == calls.count("train") == 8


@pytest.mark.parametrize(("name", "line"), [("text.txt", "a1 b2 c3"), ("pairs.csv", "a1,b2,3")])
def test_a_changed_corpus_or_set_is_not_served_old_results(run, folder, calls, name, line):
    run(HEAD)
    (folder / name).write_text((folder / name).read_text() + "\n" + line)
    run(HEAD)
    assert calls.count("train") == 2


def test_a_diverged_run_is_recorded_and_the_rest_go_on(run):
    result = run(HEAD + "[options]\noptimizer = 'adam'\n[vary]\nlearning-rate = [1e30, 0.005]")
    assert [run["diverged"] for run in result.runs] == [True, False]
    assert "1 diverged" in str(result)


def test_a_sets_name_is_no_formula_in_the_table(folder, monkeypatch):
    monkeypatch.chdir(folder)
    (folder / "pairs.csv").rename("=1+1")
    firth.sweep({"corpus": "text.txt", "sets": ["=1+1"]}, "out")
    assert ",'=1+1 spearman," in (folder / "out" / "results.csv").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("corpus = ", "not TOML"),
        ("seeds = [1]", "name the text"),
        ("corpus = 3", "in quotes"),
        (HEAD + "dim = 5", "a sweep has no option 'dim'"),
        (HEAD + "vary = 5", "must be a table"),
        (HEAD + 'mode = "random"', "one-at-a-time"),
        (HEAD + "[vary]\nx_max = [1]", "skipgram has no option 'x_max'"),
        (HEAD + "[vary]\ndim = [5, 0]", "dim must be at least 1"),
        (HEAD + "[vary]\ndim = []", "one or more values"),
        (
            HEAD + "[vary]\n" + "".join(f"{n} = {[*range(1, 99)]}\n" for n in "abc"),
            "past the limit",
        ),
    ],
)
def test_a_bad_plan_is_refused_before_any_work(run, folder, text, message):
    with pytest.raises(firth.FirthError, match=f"plan.toml.*{message}"):
        run(text)
    assert not (folder / "out").exists()


def test_another_folder_is_left_alone(run, folder):
    (folder / "out").mkdir()
    (folder / "out" / "results.csv").write_text("mine")
    with pytest.raises(firth.FirthError, match="not a firth sweep"):
        run(HEAD)
    assert (folder / "out" / "results.csv").read_text() == "mine"


def test_the_command_and_its_plot(folder, cli):
    plots = pytest.importorskip("firth.plots", exc_type=firth.FirthError)
    (folder / "plan.toml").write_text(HEAD + 'seeds = [1, 2]\n[vary]\nmethod = ["cbow", "svd"]')
    runs = json.loads(cli("sweep", folder / "plan.toml", "--json")[1])["runs"]
    assert (folder / "plan-results" / "results.png").exists()
    assert cli("plot", "sweep", folder / "plan-results", "-o", folder / "again.svg")[0] == 0
    means = plots.sweep_curves(Sweep.load(folder / "plan-results")).axes[0].lines[-1].get_ydata()
    scores = [run["scores"]["similarity"] for run in runs]
    assert means == pytest.approx([sum(scores[:2]) / 2, sum(scores[2:]) / 2])
