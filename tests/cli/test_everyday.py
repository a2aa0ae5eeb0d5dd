import json
import subprocess
import sys

import numpy as np
import pytest
from scipy.stats import ortho_group

import firth
from firth import Vectors
from firth.formats.wordlists import read_pairs, read_words
from firth.vectors.subwords import Subwords

WORDS = ["man", "king", "woman", "queen", "sea"]
MATRIX = np.float32([[1, 0, 0], [1, 0, 1], [0, 1, 0], [0, 1, 1], [-1, -1, 0]])


@pytest.fixture
def model(tmp_path):
    vectors = Vectors(WORDS, MATRIX, tokenizer=firth.Tokenizer(), counts=np.arange(99, 94, -1))
    vectors.save(tmp_path / "model")
    return tmp_path / "model"


def test_similar(cli, model, tmp_path):
    assert cli("similar", model, "King", "-n", 1)[:2] == (0, "man  0.7071\n")
    (tmp_path / "among.txt").write_text("Sea\n\nqueen\n")
    out = cli("similar", model, "king", "man", "--candidates", tmp_path / "among.txt", "--json")[1]
    assert json.loads(out)["king"] == [
        {"word": "queen", "score": 0.5},
        {"word": "sea", "score": -0.5},
    ]
    code, _, err = cli("similar", model, "quen")
    assert code == 1 and "did you mean 'queen'" in err


def test_analogy(cli, model):
    for method in "add", "mul":
        out = cli("analogy", model, "man", "king", "woman", "--method", method)[1]
        assert out.split()[::2] == ["queen", "sea"]


def test_item_ids_and_unseen_words_can_be_typed(cli, tmp_path):
    Vectors([10, 20, 30, 40, 0], MATRIX).save(tmp_path / "items")
    assert cli("similar", tmp_path / "items", "20", "-n", 1)[1].split()[0] == "10"
    assert cli("analogy", tmp_path / "items", 10, 20, 30)[1].split()[0] == "40"
    subwords = Subwords(3, 3, 4, np.tile(MATRIX[3], (4, 1)))
    Vectors(WORDS, MATRIX, subwords=subwords).save(tmp_path / "subwords")
    assert cli("similar", tmp_path / "subwords", "королева")[1].split()[:2] == ["queen", "1.0000"]


def test_export_transforms_and_info_describes(cli, model, tmp_path):
    out = tmp_path / "small"
    assert cli("export", model, out, "--format", "firth", "--dim", 2, "--float16")[0] == 0
    facts = json.loads(cli("info", out, "--json")[1])
    assert (facts["dimensions"], facts["storage"]) == (2, "float16")
    assert "reduced(2) as_float16" in cli("info", out)[1]
    assert cli("export", model, tmp_path / "x.vec", "--limit", 2)[0] == 0
    assert (tmp_path / "x.vec").read_text() == "2 3\nman 1.0 0.0 0.0\nking 1.0 0.0 1.0\n"
    assert "--overwrite" in cli("export", model, tmp_path / "x.vec")[2]
    assert "--format" in cli("export", model, tmp_path / "x.bin")[2]


def test_align_translates_and_lists_what_moved(cli, model, tmp_path):
    turned = MATRIX @ ortho_group.rvs(3, random_state=0)
    Vectors(["mann", "könig", "frau", "königin", "meer"], turned).save(tmp_path / "de")
    (tmp_path / "pairs.csv").write_text("en;de\nman;mann\nking;könig\nwoman;frau\n")
    arguments = ["align", model, tmp_path / "de", "--anchors", tmp_path / "pairs.csv"]
    assert cli(*arguments, "--translate", "queen")[1].split()[:3] == ["queen", "königin", "1.0000"]
    assert cli(*arguments, "-o", tmp_path / "turned")[0] == 0
    np.testing.assert_allclose(firth.load(tmp_path / "turned").matrix, turned, atol=1e-6)
    turned[4] *= -1
    Vectors(WORDS, turned).save(tmp_path / "later")
    (tmp_path / "stable.txt").write_text("man\nking\nwoman\n")
    out = cli("align", model, tmp_path / "later", "--anchors", tmp_path / "stable.txt")[1]
    assert out.splitlines()[1].split()[:2] == ["sea", "2.000"]


@pytest.mark.parametrize(
    "content",
    ["a b\nc d", "\ufeffa\tb\r\n\r\nc\td\r\n", '"a", "b"\n"c", "d"\n', "a;b;\n;;\nc;d;\n"],
)
def test_word_pairs_as_people_save_them(tmp_path, content):
    (tmp_path / "pairs").write_text(content, newline="")
    assert read_pairs(tmp_path / "pairs") == [("a", "b"), ("c", "d")]


def test_a_listed_word_may_hold_spaces_and_punctuation(tmp_path):
    (tmp_path / "words").write_text('new york\n,\n"\n1,000\nsea\n')
    assert read_words(tmp_path / "words") == ["new york", ",", '"', "1,000", "sea"]


def test_a_look_up_loads_no_heavy_library(model, tmp_path):
    firth.export(firth.load(model), tmp_path / "x.vec")
    program = (
        "import sys, firth.cli\n"
        "for path in sys.argv[1:]: firth.cli.main(['analogy', path, 'man', 'king', 'woman'])\n"
        "assert not {'numba', 'scipy', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, model, tmp_path / "x.vec"], check=True)


def test_embed_writes_a_row_for_each_text(cli, model, tmp_path):
    (tmp_path / "in.txt").write_text("Man, woman.\n\nnothing known\nsea")
    (tmp_path / "in.csv").write_text('id,text\n1,"Man,\nwoman."\n2,\n3\n4,sea\n')
    records = [{"text": "Man,\nwoman."}, {"text": None}, {}, {"text": "sea"}]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    expected = [[0.5, 0.5, 0], [0, 0, 0], [0, 0, 0], [-1, -1, 0]]
    for name, *flags in (
        ["in.txt"],
        ["in.csv", "--column", "text"],
        ["in.jsonl", "--column", "text"],
    ):
        code, out, err = cli("embed", model, tmp_path / name, "--json", *flags)
        assert (code, list(map(json.loads, out.splitlines()))) == (0, expected)
        assert "2 of 4 texts" in err
    for name, read in ("x.npy", np.load), ("x.tsv.gz", np.loadtxt):
        assert cli("embed", model, tmp_path / "in.txt", "-o", tmp_path / name)[0] == 0
        assert read(tmp_path / name).tolist() == expected
    assert "--overwrite" in cli("embed", model, tmp_path / "in.txt", "-o", tmp_path / "x.npy")[2]
