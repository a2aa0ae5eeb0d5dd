"""Text, word2vec binary, GloVe and array files: round trips, wild files and damaged ones."""

import bz2
import gzip
import lzma
import pickle
import struct
import zipfile

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

import firth
from firth import FirthError, Vectors
from firth.formats import streams, text

WORDS = ["the", "café", "король", "no\u00a0break", "1990", "."]
MATRIX = np.random.default_rng(0).standard_normal((6, 5), np.float32)
FILES = ["word2vec-text", "word2vec-binary", "glove", "fasttext", "npy"]
CLEAN = b"3 2\na 1.5 -2\nb 0.25 3e-2\nc 0 1\n"


@pytest.fixture(params=["python", "compiled"])
def engine(request, monkeypatch):
    if request.param == "compiled":
        monkeypatch.setattr(text, "_WORTH_COMPILING", -4)


@pytest.fixture
def opened(tmp_path):
    def load(content, **options):
        (tmp_path / "x.bin").write_bytes(content)
        return firth.load(tmp_path / "x.bin", **options)

    return load


def binary(*rows, count=None, end=b"\n"):
    body = b"".join(key + b" " + np.array(row, "<f4").tobytes() + end for key, row in rows)
    return b"%d %d\n" % (count or len(rows), len(rows[0][1])) + body


@pytest.mark.parametrize("format", FILES)
@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".xz", ".zst"])
def test_an_export_is_recognised_by_content(tmp_path, format, suffix):
    path = tmp_path / f"x.bin{suffix}"
    firth.export(Vectors(WORDS, MATRIX), path, format)
    loaded = firth.load(path)
    assert (loaded.words, loaded.info["format"]) == (WORDS, format)
    np.testing.assert_array_equal(loaded.matrix, MATRIX)
    assert firth.load(path, limit=2).words == WORDS[:2]
    chosen = firth.load(path, words=[".", "café", "absent"])
    np.testing.assert_array_equal(chosen.matrix, MATRIX[[1, 5]])
    with pytest.raises(FirthError, match="none of the words"):
        firth.load(path, limit=1, words=["."])


@pytest.mark.parametrize("format", ["word2vec-text", "word2vec-binary", "glove"])
def test_gensim_loads_our_exports(tmp_path, format, engine):
    firth.export(Vectors(WORDS, MATRIX), tmp_path / "x", format)
    theirs = KeyedVectors.load_word2vec_format(
        tmp_path / "x", binary=format == "word2vec-binary", no_header=format == "glove"
    )
    assert theirs.index_to_key == WORDS
    np.testing.assert_array_equal(theirs.vectors, MATRIX)


@pytest.mark.parametrize("is_binary", [False, True])
def test_rows_may_straddle_blocks(tmp_path, is_binary, engine, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK", 997)
    matrix = np.random.default_rng(1).standard_normal((500, 9), np.float32)
    ours = Vectors([f"w{row}" for row in range(500)], matrix)
    firth.to_gensim(ours).save_word2vec_format(tmp_path / "x", binary=is_binary)
    loaded = firth.load(tmp_path / "x")
    assert loaded.words == ours.words
    np.testing.assert_array_equal(loaded.matrix, matrix)


def test_every_finite_float_survives_text(tmp_path, engine):
    bits = np.random.default_rng(2).integers(0, 2**32, 20_000, np.uint32).view(np.float32)
    edges = [0, 1, 0.1, 1e-4, 9.9999999e-5, 999999.94, 9999999, 1e7, 1e-45, 3.4028235e38, 0.5]
    edges += [10.0**power for power in range(-44, 38)]
    values = np.concatenate([edges, bits[np.isfinite(bits)]]).astype(np.float32)
    matrix = values[: len(values) // 10 * 10].reshape(-1, 10)
    firth.export(Vectors(range(len(matrix)), matrix), tmp_path / "x.txt", "glove")
    assert (tmp_path / "x.txt").read_bytes().startswith(b"0 0.0 1.0 0.1 ")
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "x.txt", np.float32)[:, 1:], matrix)
    np.testing.assert_array_equal(firth.load(tmp_path / "x.txt").matrix, matrix)


@given(
    st.lists(st.binary(max_size=6) | st.text(max_size=4).map(str.encode), min_size=1, unique=True),
    st.integers(1, 4),
    st.sampled_from(FILES),
    st.data(),
)
@settings(max_examples=200)
def test_keys_come_back_or_are_refused(tmp_path_factory, keys, dim, format, data):
    words = [key.decode("utf-8", "surrogateescape") for key in keys]
    matrix = data.draw(arrays(np.float32, (len(words), dim), elements=st.floats(-99, 99, width=32)))
    path = tmp_path_factory.mktemp("keys") / "x"
    try:
        firth.export(Vectors(words, matrix), path, format)
    except FirthError:
        assert any(not key or set(key) & set(b" \t\n\r\v\f\0\xbf") for key in keys)
        assert not any(path.parent.iterdir())
    else:
        loaded = firth.load(path, format=format)
        assert loaded.words == words
        np.testing.assert_array_equal(loaded.matrix, matrix)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN[4:],
        CLEAN.rstrip(),
        b"\xef\xbb\xbf" + CLEAN,
        b"\xef\xbb\xbf" + CLEAN[4:],
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\r"),
        CLEAN.replace(b"\n", b" \n"),
        b"\n" + CLEAN.replace(b"\n", b"\n\n"),
        CLEAN.replace(b" ", b"\t"),
        CLEAN.replace(b" ", b"   "),
        CLEAN.replace(b"\n", b"\n  ")[6:],
        CLEAN.replace(b"1.5", b"+1.50000000000000000000000E+00"),
        gzip.compress(CLEAN),
        bz2.compress(CLEAN),
        lzma.compress(CLEAN),
    ],
)
def test_text_as_people_save_it(opened, content, engine):
    loaded = opened(content)
    assert loaded.words == ["a", "b", "c"]
    np.testing.assert_array_equal(loaded.matrix, np.float32([[1.5, -2], [0.25, 0.03], [0, 1]]))


def test_a_zip_of_one_file_opens(tmp_path):
    with zipfile.ZipFile(tmp_path / "x.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.vec", CLEAN)
    assert len(firth.load(tmp_path / "x.zip")) == 3
    with zipfile.ZipFile(tmp_path / "x.zip", "a") as archive:
        archive.writestr("y.vec", CLEAN)
    with pytest.raises(FirthError, match="2 files"):
        firth.load(tmp_path / "x.zip")


def test_odd_keys_are_kept(opened, engine):
    keys = [b"a", b". . .", b"x\xc2\xa0y", b"a\xe3", b"a\xe4", b"route 66", b" ", b"\xc2\x85", b"7"]
    for header in b"", b"9 2\n":
        loaded = opened(header + b"".join(key + b" 0.5 1.5\n" for key in keys))
        assert [word.encode("utf-8", "surrogateescape") for word in loaded.words] == keys


def test_the_first_of_duplicates_is_kept(opened, caplog):
    loaded = opened(binary((b"a", [1]), (b"b", [2]), (b"a", [3]), (b"a", [4]), end=b""))
    assert (loaded.words, loaded.matrix.tolist()) == (["a", "b"], [[1], [2]])
    assert loaded.info["duplicates"] == 2 and "2 rows repeat" in caplog.text


def test_stanfords_header_is_one_short(opened):
    assert opened(CLEAN + b"<unk> 1 1\n").words[-1] == "<unk>"


def test_the_format_settles_a_first_line_that_could_be_a_row(opened):
    assert opened(b"2 3\n5 1\n", format="glove").words == ["2", "5"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"0 3\n", "no vectors"),
        (b"2 3\na 1 2 3\nb 7\n", "line 3"),
        (b"2 2\na 1 2\nb 1 2 3\n", "line 3"),
        (b"a 1.0 2.0\nb 1.0 2.0\n\nc 1.0 2.0 3.0\n", "line 4"),
        (b"1 2\nthe 0.1 0.2 0.3 0.4 0.5 0.6\n", "line 2"),
        (b"2 2\na 1 2\nb nan 2\n", "line 3.*not finite"),
        (b"2 2\na 1 2\nb 1e39 2\n", "line 3.*not finite"),
        (b"2 2\na 1 2\nb 1,5 2\n", "line 3.*'1,5'"),
        (b"2 2\na 1 2\nb - .\n", "line 3"),
        (b"a" + b" 0.12345" * 8 + b" 0.12", "ends inside a number"),
        (CLEAN + b"d 1 1\n", "promises 3 rows.* has 4"),
        (CLEAN[:-6], "promises 3 rows.* has 2"),
        (b"99999999999 300\na 1\n", "promises"),
        (gzip.compress(b"99999999999 2\na 1 2\n"), "promises"),
        (gzip.compress(CLEAN)[:-9], "cut short"),
        (b"just some words\n", "does not look like word vectors"),
        (CLEAN.decode().encode("utf-16"), "UTF-16"),
        (binary((b"a", [1, 2]), count=10**12), "promises"),
        (binary((b"a" * 20, [1, 2]), (b"b", [1, 2]))[:-3], "offset 33"),
        (binary((b"a", [1, 2]), (b"b", [1, 2]), count=1), "more follows"),
        (binary((b"a", [1, 2]), (b"b", [np.nan, 2])), "offset 17.*not finite"),
        (binary((b"new york", [0.1, 0.2]), (b"b", [1, 2])), "holds a space"),
        (binary((b"the end", [0.1, 0.2]), (b"b", [1, 2])), "holds a space"),
        (pickle.dumps({"a": [1.0]}), "pickle.*from_gensim"),
        (pickle.dumps({"a": [1.0]}, 0), "pickle"),
        (bytes(range(256)), "no format"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(opened, content, message, engine):
    with pytest.raises(FirthError, match=message):
        opened(content)


def test_damage_past_the_limit_is_not_read(opened, engine):
    assert opened(b"9000 2\na 1 2\nb 3 4\nc 5\n", limit=2).words == ["a", "b"]


@pytest.mark.parametrize("format", FILES)
def test_fuzzed_files_load_finite_or_are_refused(tmp_path, format, engine):
    path, generator, refused = tmp_path / "x", np.random.default_rng(3), 0
    firth.export(Vectors(WORDS, MATRIX), path, format)
    whole = path.read_bytes()
    for _ in range(300):
        content = bytearray(whole)
        at, size = generator.integers(len(whole)), generator.integers(0, 5)
        content[at : at + size] = generator.bytes(generator.choice([0, size]))
        path.write_bytes(content[:at] if size == 0 else content)
        try:
            loaded = firth.load(path)
            assert np.isfinite(loaded.matrix).all() and len(loaded.words) == len(loaded.matrix)
        except FirthError as error:
            refused += 1
            assert "\n" not in str(error)
    assert refused > 100


def test_glove_parameters_give_word_plus_context(tmp_path):
    (tmp_path / "vocab.txt").write_bytes(b"a 9\r\nb 4\r\n\r\n")
    (tmp_path / "v.bin").write_bytes(struct.pack("<12d", 1, 2, 9, 3, 4, 9, 5, 6, 9, 7, 8, 9))
    loaded = firth.load(tmp_path / "v.bin")
    assert (loaded.matrix.tolist(), loaded.counts.tolist()) == ([[6, 8], [10, 12]], [9, 4])
    assert loaded.with_mix(0)["b"].tolist() == [7, 8]
    (tmp_path / "other.txt").write_text("".join(f"w{n} 1\n" for n in range(5)))
    with pytest.raises(FirthError, match="5 words"):
        firth.load(tmp_path / "v.bin", vocab=tmp_path / "other.txt")


def test_the_projector_gets_two_tables(tmp_path, engine):
    firth.export(Vectors([*WORDS[:5], "new york"], MATRIX), tmp_path / "log", "projector")
    values = np.loadtxt(tmp_path / "log/vectors.tsv", np.float32, delimiter="\t")
    np.testing.assert_array_equal(values, MATRIX)
    assert (tmp_path / "log/metadata.tsv").read_text().split("\n") == [*WORDS[:5], "new york", ""]
    for key in "a\tb", "\u00a0", "\udce3":
        with pytest.raises(FirthError, match="key"):
            firth.export(Vectors([key], [[1]]), tmp_path / "other", "projector")


def test_what_cannot_be_written_leaves_the_old_file(tmp_path):
    path = tmp_path / "x.vec"
    firth.export(Vectors(["new york"], [[1]]), path, replace_spaces="_")
    with pytest.raises(FirthError, match="--overwrite"):
        firth.export(Vectors(WORDS, MATRIX), path)
    for vectors, message in [
        (Vectors(["new york"], [[1]]), "cannot hold the key 'new york'"),
        (Vectors([1, "1"], [[1], [2]]), "both be written"),
        (Vectors(["a"], [[np.inf]]), "not finite"),
        (Vectors(["a"], sparse.csr_array([[1.0]])), "dense"),
    ]:
        with pytest.raises(FirthError, match=message):
            firth.export(vectors, path, overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["1 1\nnew_york 1.0\n"]


def test_the_other_tools_samples_equal_gensims_reading(shared, engine):
    folder = shared / "data/formats"
    paths = [*folder.glob("word2vec/*"), *folder.glob("fasttext/*.vec"), *folder.glob("glove/*.*")]
    assert len(paths) == 11
    for path in paths:
        theirs = KeyedVectors.load_word2vec_format(
            path,
            binary=path.suffix == ".bin",
            no_header=path.parent.name == "glove",
            unicode_errors="surrogateescape",
        )
        ours = firth.load(path)
        assert ours.words == theirs.index_to_key
        np.testing.assert_array_equal(ours.matrix, theirs.vectors)


def test_stanfords_parameters_equal_its_text(shared):
    folder = shared / "data/formats/glove/stanford"
    written, parameters = firth.load(folder / "vectors.txt"), firth.load(folder / "vectors.bin")
    assert written.words == [*parameters.words, "<unk>"]
    np.testing.assert_allclose(parameters.matrix, written.matrix[:-1], atol=1e-6)
