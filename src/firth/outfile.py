"""A single output file, which appears whole or not at all."""

import json
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from firth.errors import FirthError, file_errors


def check_new_file(path: str | os.PathLike[str], *, overwrite: bool) -> None:
    """Raise now whatever would stop `new_file`."""
    path = Path(path).expanduser()
    with file_errors("write", path):
        if path.exists() and not path.is_file():
            raise FirthError(f"{path} exists and is not a plain file; choose another name")
        if os.path.lexists(path) and not overwrite:
            raise FirthError(f"{path} exists; choose another name or pass --overwrite")
        folder = next(place for place in path.absolute().parents if place.exists())
        tempfile.TemporaryFile(dir=folder).close()


@contextmanager
def new_file(path: str | os.PathLike[str], *, overwrite: bool) -> Iterator[BinaryIO]:
    """Write under a temporary name, which becomes `path` once the block has succeeded."""
    check_new_file(path, overwrite=overwrite)
    target = Path(path).resolve()
    staged = target.with_name(f".firth-{secrets.token_hex(4)}.tmp")
    with file_errors("write", path):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with staged.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            check_new_file(path, overwrite=overwrite)
            staged.replace(target)
        finally:
            staged.unlink(missing_ok=True)


def strict_json(value: Any) -> str:
    """JSON that any program can read: a number that is not finite becomes null."""
    return json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None), indent=2)
