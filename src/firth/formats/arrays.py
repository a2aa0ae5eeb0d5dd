"""A bare matrix beside a list of its words: NumPy's .npy, and the TensorBoard projector."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from firth.errors import FirthError, file_errors
from firth.formats import text
from firth.formats.rows import Collector, Wanted, decoded
from firth.formats.streams import Source, open_output, plain_name
from firth.outfile import new_file
from firth.vectors import Vectors
from firth.vectors.matrices import Floats, blocks, first_not_finite

_PROJECTOR_CONFIG = b"""embeddings {
  tensor_name: "vectors"
  tensor_path: "vectors.tsv"
  metadata_path: "metadata.tsv"
}
"""


def words_beside(path: Path) -> Path:
    return plain_name(path).with_suffix(".words.txt")


def read_npy(source: Source, vocab: Path | None) -> Vectors:
    vocab = vocab or words_beside(source.path)
    with file_errors("read the list of words (--vocab names another)", vocab):
        words = list(filter(None, vocab.read_bytes().removeprefix(text.BOM).splitlines()))
    head = io.BytesIO(source.head)
    try:
        np.lib.format.read_magic(head)
        shape, by_columns, kind = np.lib.format.read_array_header_1_0(head)
        if len(shape) != 2 or shape[0] != len(words) or kind.kind != "f" or min(shape) < 1:
            raise ValueError(f"it holds {kind} of shape {shape}")
        with source.on_disk() as file:
            stored = np.memmap(file, kind, "r", head.tell(), shape, "F" if by_columns else "C")
    except Exception as error:  # NumPy's header parser raises whatever its tokenizer does
        if isinstance(error, OSError | MemoryError):
            raise
        raise FirthError(
            f"{source.path} is not a whole matrix of floats with a row for each of the "
            f"{len(words):,} words of {vocab} ({str(error)!r:.100})"
        ) from error
    collector = Collector(source.path, shape[1], Wanted(), len(words))
    with np.errstate(all="ignore"):
        collector.add(list(map(decoded, words)), stored)
    if (row := first_not_finite(collector.matrix)) is not None:
        raise FirthError(f"{source.path}, row {row:,}: not finite; the file is damaged")
    return collector.vectors("npy")


def write_npy_header(file: BinaryIO, shape: tuple[int, ...]) -> None:
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)


def write_npy(path: Path, keys: Sequence[bytes], matrix: Floats, *, overwrite: bool) -> None:
    with (
        open_output(path, overwrite=overwrite) as file,
        new_file(words_beside(path), overwrite=overwrite) as words,
    ):
        write_npy_header(file, matrix.shape)
        file.writelines(matrix[block].astype("<f4").tobytes() for block in blocks(*matrix.shape))
        file.flush()
        words.write(b"\n".join(keys) + b"\n")


def write_projector(path: Path, keys: Sequence[bytes], matrix: Floats, *, overwrite: bool) -> None:
    """A folder for `tensorboard --logdir`, whose two tables projector.tensorflow.org takes too."""
    for key in keys:  # the projector skips blank lines, and would label every later row wrongly
        label = key.decode(errors="ignore")
        if not label.strip() or label.encode() != key:
            raise FirthError(f"the projector cannot show the key {decoded(key)!r:.100}; drop it")
    with (
        new_file(path / "projector_config.pbtxt", overwrite=overwrite) as config,
        new_file(path / "metadata.tsv", overwrite=overwrite) as labels,
        new_file(path / "vectors.tsv", overwrite=overwrite) as values,
    ):
        config.write(_PROJECTOR_CONFIG)
        labels.write(b"\n".join(keys) + b"\n")
        labels.flush()
        text.write(values, [b""] * len(keys), matrix, b"\t")
