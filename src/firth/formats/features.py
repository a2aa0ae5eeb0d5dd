"""Rows without keys, written as they are made."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from firth.errors import FirthError
from firth.formats import text
from firth.formats.arrays import write_npy_header
from firth.formats.streams import open_output, plain_name
from firth.outfile import new_file
from firth.vectors.matrices import Floats

_SEPARATORS = {".tsv": b"\t", ".csv": b",", ".txt": b" "}


def save_features(parts: Iterable[Floats], dim: int, path: Path, *, overwrite: bool) -> None:
    if separator := _SEPARATORS.get(plain_name(path).suffix.lower()):
        with open_output(path, overwrite=overwrite) as file:
            for part in parts:
                text.write(file, [b""] * len(part), part, separator)
    elif path.suffix.lower() == ".npy":
        with new_file(path, overwrite=overwrite) as file:
            write_npy_header(file, (0, dim))
            size = sum(file.write(part.astype("<f4").tobytes()) for part in parts)
            file.seek(0)  # NumPy pads a header so that its number of rows can grow
            write_npy_header(file, (size // (4 * dim), dim))
    else:
        raise FirthError(f"the name {path} should end in .npy, .tsv, .csv or .txt")


def print_features(parts: Iterable[Floats], file: BinaryIO, *, as_json: bool) -> None:
    """Values between tabs or, as JSON Lines, an array on each line."""
    for part in parts:
        lines = io.BytesIO()
        text.write(lines, [b""] * len(part), part, b"," if as_json else b"\t")
        written = lines.getvalue()
        file.write(b"[%s]\n" % written[:-1].replace(b"\n", b"]\n[") if as_json else written)
