"""Telling an ELMo model from files of vectors, without loading PyTorch."""

from pathlib import Path

from firth.errors import file_errors
from firth.folder import MANIFEST, open_folder
from firth.vectors.store import KIND

_HDF5 = b"\x89HDF\r\n\x1a\n"


def is_contextual(path: Path) -> bool:
    """Whether this is a saved ELMo model, AllenNLP's weights, or a folder of those."""
    if (path / MANIFEST).is_file():
        with open_folder(path, KIND) as saved:
            return "elmo" in saved.manifest
    if path.is_dir():
        return any(path.glob("*weights*.h*5"))
    if not path.is_file():  # a pipe can be read only once
        return False
    with file_errors("read", path), path.open("rb") as file:
        return file.read(len(_HDF5)) == _HDF5
