import struct

import numpy as np
import pytest

import firth


@pytest.fixture
def counts(topic_lines):
    return firth.count([[f"w{word % 40}" for word in line] for line in topic_lines[:50]])


@pytest.fixture
def files(counts, tmp_path):
    paths = tmp_path / "vocab.txt", tmp_path / "cooccurrence.bin"
    counts.to_stanford(*paths)
    return paths


def test_our_counts_are_stanfords(shared, tmp_path):
    folder = shared / "data/formats/glove/stanford"
    theirs = firth.Cooccurrence.from_stanford(folder / "vocab.txt", folder / "cooccurrence.bin")
    corpus = firth.Corpus.from_files(folder / "corpus.txt", tokenizer="whitespace")
    ours = firth.count(corpus, min_count=2, window=10)
    order = [ours.words.index(word) for word in theirs.words]
    assert sorted(ours.words) == sorted(theirs.words)
    assert np.array_equal(ours.counts[order], theirs.counts)
    expected = theirs.matrix.toarray()
    expected[0, 0] /= 2  # cooccur merges its first record twice when its overflow file is empty
    assert np.allclose(ours.matrix[order][:, order].toarray(), expected, 1e-12, 0)
    theirs.to_stanford(tmp_path / "vocab.txt", tmp_path / "cooccurrence.bin")
    for name in "vocab.txt", "cooccurrence.bin":
        assert (tmp_path / name).read_bytes() == (folder / name).read_bytes()


def test_the_layout(tmp_path):
    paths = tmp_path / "v", tmp_path / "c"
    firth.count([["é", "b", "é"]], min_count=1).to_stanford(*paths)
    assert paths[0].read_bytes() == "é 2\nb 1\n".encode()
    records = list(struct.iter_unpack("<iid", paths[1].read_bytes()))
    assert records == [(1, 1, 1.0), (1, 2, 2.0), (2, 1, 2.0)]


def test_shuffled_and_repeated_records_are_summed(counts, files):
    records = np.fromfile(files[1], "V16")
    np.random.default_rng(0).permutation(np.r_[records, records]).tofile(files[1])
    read = firth.Cooccurrence.from_stanford(*files)
    assert read.words == counts.words
    assert np.array_equal(read.matrix.toarray(), 2 * counts.matrix.toarray())
    assert read.nnz == counts.nnz and read.matrix.has_canonical_format


@pytest.mark.parametrize("side", ["left", "right"])
def test_one_sided_counts_are_not_taken_for_cut_ones(topic_lines, tmp_path, side):
    counts = firth.count(topic_lines[:30], side=side, min_count=1)
    counts.to_stanford(tmp_path / "v", tmp_path / "c")
    read = firth.Cooccurrence.from_stanford(tmp_path / "v", tmp_path / "c")
    assert (read.matrix != counts.matrix).nnz == 0


def test_a_vocabulary_as_windows_saves_it(counts, files):
    text = files[0].read_text().replace(" ", "\t").replace("\n", " \r\n\r\n")
    files[0].write_bytes(text.encode("utf-8-sig"))
    assert firth.Cooccurrence.from_stanford(*files).words == counts.words


@pytest.mark.parametrize(
    ("which", "edit", "cause"),
    [
        (1, lambda data: data[:-5], "truncated"),
        (1, lambda data: data[: len(data) // 32 * 16], "truncated"),
        (1, lambda data: data[:-32], "truncated"),
        (1, lambda data: b"", "empty"),
        (1, lambda data: data + struct.pack("<iid", 0, 1, 1), "does not match"),
        (1, lambda data: data + struct.pack("<iid", 1, 1, np.nan), "not finite"),
        (0, lambda data: b"\n".join(data.split(b"\n")[:-2]), "does not match"),
        (0, lambda data: data + b"x 1\ny 1\nz 1\n", "does not match"),
        (0, lambda data: b"word count\n" + data, "line 1"),
        (0, lambda data: data + b"w1 3\n", "twice"),
        (0, lambda data: b"\n", "no words"),
    ],
)
def test_bad_files_are_refused(files, which, edit, cause):
    files[which].write_bytes(edit(files[which].read_bytes()))
    with pytest.raises(firth.FirthError, match=cause):
        firth.Cooccurrence.from_stanford(*files)


def test_nothing_is_overwritten_or_left_half_written(counts, files, tmp_path):
    files[0].unlink()
    with pytest.raises(firth.FirthError, match="exists"):
        counts.to_stanford(*files)
    with pytest.raises(firth.FirthError, match="new york"):
        firth.count([["new york", "a"]], min_count=1).to_stanford(files[0], tmp_path / "c")
    assert list(tmp_path.iterdir()) == [files[1]]
