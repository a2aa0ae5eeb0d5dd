from itertools import combinations

import numpy as np
import pytest
from scipy import sparse

import firth

pytest.importorskip("matplotlib")

from matplotlib import font_manager

from firth import plots
from firth.plots.figures import rendered
from firth.plots.maps import project


def labels_of(figure):
    return [text for text in figure.axes[0].texts if text.get_text()]


@pytest.mark.parametrize("method", ["pca", "tsne"])
def test_a_map_separates_groups_and_no_label_covers_another(model, method):
    groups = {"second": model.words[40:80], "_third": model.words[80:]}
    figure = plots.word_map(model, groups, method=method)
    second, third = (dots.get_offsets() for dots in figure.axes[0].collections)
    gap = np.linalg.norm(second.mean(axis=0) - third.mean(axis=0))
    assert gap > 3 * max(second.std(axis=0).max(), third.std(axis=0).max())
    assert [text.get_text() for text in figure.axes[0].get_legend().get_texts()] == list(groups)
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in labels_of(figure)]
    assert len(boxes) == 80
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert all(figure.axes[0].bbox.contains(*corner) for box in boxes for corner in box.corners())


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_pca_is_the_svd_of_the_centred_unit_vectors(model, kind):
    matrix = np.tile(model.matrix, 4)
    units = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    left, values, _ = np.linalg.svd(units - units.mean(axis=0))
    points = project(firth.Vectors(model.words, kind(matrix)), model.words, "pca", 1)
    assert np.abs(points) == pytest.approx(np.abs(left[:, :2] * values[:2]), abs=1e-3)


def test_words_are_drawn_literally(model, awkward, caplog):
    figure = plots.word_map(model, awkward)
    drawing = rendered(figure, "svg").decode()
    assert [label.get_text() for label in labels_of(figure)] == [*awkward[:-1], "a\\udce3"]
    assert "DejaVuSans-Oblique" not in drawing  # the font of a formula's x
    assert not caplog.records


def test_a_missing_font_is_named(model, caplog, monkeypatch, recwarn):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    rendered(plots.word_map(model, ["한국", "cat", "book"]), "png")
    (record,) = caplog.records
    assert "Noto Sans CJK" in record.getMessage()
    assert not recwarn


def test_an_installed_font_fills_in(caplog, monkeypatch, recwarn):
    monkeypatch.setattr(
        font_manager, "findSystemFonts", lambda: [font_manager.findfont("STIXGeneral")]
    )
    figure = plots.word_map(firth.Vectors(["ⓐ", "b", "c"], np.eye(3)), ["ⓐ", "b", "c"])
    figure.draw_without_rendering()
    assert labels_of(figure)[0].get_fontfamily() == ["DejaVu Sans", "STIXGeneral"]
    assert not caplog.records
    assert not recwarn


def test_arrows_run_from_the_first_word_to_the_second(model):
    figure = plots.analogy_arrows(model, [("man", "woman"), ("king", "queen")])
    place = {label.get_text(): tuple(label.xy) for label in labels_of(figure)}
    arrows = [(tuple(t.xyann), tuple(t.xy)) for t in figure.axes[0].texts if t.arrow_patch]
    assert arrows == [(place["man"], place["woman"]), (place["king"], place["queen"])]


def test_charts_show_their_results(model):
    score, found = firth.evaluate(model)["google", "relation"], firth.inspect(model)
    bars = plots.category_bars(score).axes[0].patches
    values = [part.value for part in score.categories.values()]
    np.testing.assert_array_equal([bar.get_width() for bar in bars], values)
    assert plots.loss_curves(model).axes[0].lines[0].get_ydata().tolist() == [3, 2, 1.5]
    raw = plots.mix_curves(found.mixes).axes[1].lines[1].get_xydata()
    assert raw.tolist() == [[point.mix, point.raw_relation] for point in found.mixes]
    dots = plots.frequency_plot(found.frequency).axes[0].collections[0].get_offsets()
    assert dots[:, 1].tolist() == found.frequency.of_neighbors


@pytest.mark.parametrize(
    "arguments",
    [
        "map MODEL pets=tiger,cat book paper --neighbors 2",
        "arrows MODEL sex=man:woman,king:queen paris:france",
        "categories MODEL --relation",
        "loss MODEL",
        "mix MODEL",
        "frequency MODEL",
        "growth TEXT",
    ],
)
def test_each_command_writes_its_picture_and_overwrites_nothing(model, cli, tmp_path, arguments):
    model.save(tmp_path / "MODEL")
    words = np.random.default_rng(0).zipf(1.5, 5000)
    (tmp_path / "TEXT").write_text(" ".join(f"w{word}" for word in words))
    arguments = [tmp_path / word if word.isupper() else word for word in arguments.split()]
    assert cli("plot", *arguments, "-o", tmp_path / "a.png")[0] == 0
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert "--overwrite" in cli("plot", *arguments, "-o", tmp_path / "a.png")[2]


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda v: plots.word_map(v, ["cat", "tigre", "book"]), "did you mean 'tiger'"),
        (lambda v: plots.word_map(v, ["cat", "cat"]), "three or more"),
        (lambda v: plots.word_map(v, range(501)), "past the limit"),
        (lambda v: plots.analogy_arrows(v, ["man"]), "joins two words"),
        (lambda v: plots.category_bars(firth.evaluate(v)["wordsim"]), "0 categories"),
        (lambda v: plots.loss_curves(firth.Vectors(["a"], [[1.0]])), "records no loss"),
        (lambda v: plots.save(plots.loss_curves(v), "loss.doc"), "png, .svg or .pdf"),
    ],
)
def test_mistakes(model, draw, message):
    with pytest.raises(firth.FirthError, match=message):
        draw(model)
