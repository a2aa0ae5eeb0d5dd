"""A vector file's bytes, plain or compressed."""

import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

from firth.errors import FirthError, file_errors
from firth.outfile import new_file

BLOCK = 2**20
_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_CODECS = {  # suffix: first bytes, module, its own error
    ".gz": (rb"\x1f\x8b\x08", "gzip", "BadGzipFile"),
    ".bz2": (rb"BZh[1-9]1AY&SY", "bz2", ""),
    ".xz": (rb"\xfd7zXZ\x00", "lzma", "LZMAError"),
    ".zst": (rb"\x28\xb5\x2f\xfd", _ZSTD, "ZstdError"),
}


@dataclass(frozen=True)
class Source:
    """An open file whose first block has been read."""

    path: Path
    head: bytes
    rest: BinaryIO
    size: int | None  # known only for a plain file

    def blocks(self, start: int = 0) -> Iterator[bytes]:
        yield self.head[start:]
        while block := self.rest.read(BLOCK):
            yield block

    @contextmanager
    def on_disk(self) -> Iterator[BinaryIO]:
        """A file that can be mapped: this one, or a nameless unpacked copy."""
        if self.size is not None:
            yield self.rest
            return
        import tempfile

        from firth.corpus.workfiles import usable_work_folder

        with tempfile.TemporaryFile(dir=usable_work_folder(None)) as copy:
            copy.writelines(self.blocks())
            copy.flush()
            yield copy


@contextmanager
def open_source(path: Path) -> Iterator[Source]:
    damage: list[type[Exception]] = [EOFError, zlib.error]
    with file_errors("read", path), ExitStack() as stack:
        try:
            raw = stack.enter_context(path.open("rb"))
            file: Any = raw
            start = raw.peek(16)
            for magic, name, error in _CODECS.values():
                if re.match(magic, start):
                    module = import_module(name)
                    damage.append(getattr(module, error, EOFError))
                    file = stack.enter_context(module.open(raw, "rb"))
            if start.startswith(b"PK\x03\x04"):
                import zipfile

                damage += [zipfile.BadZipFile, RuntimeError]  # the latter for a password
                archive = stack.enter_context(zipfile.ZipFile(raw))
                file = stack.enter_context(archive.open(_only_member(archive.namelist(), path)))
            size = path.stat().st_size if file is raw and path.is_file() else None
            yield Source(path, file.read(BLOCK), file, size)
        except tuple(damage) as error:
            raise FirthError(
                f"{path} is cut short or damaged ({error}); get a whole copy"
            ) from error


@contextmanager
def open_output(path: str | os.PathLike[str], *, overwrite: bool) -> Iterator[BinaryIO]:
    """A new file, compressed if its name ends as a compressed file's does."""
    with new_file(path, overwrite=overwrite) as file:
        if codec := _CODECS.get(Path(path).suffix.lower()):
            if codec[1] == "gzip":  # digits gain little from hard work; store no temporary name
                packed = import_module("gzip").GzipFile("", "wb", 1, file, mtime=0)
            else:
                packed = import_module(codec[1]).open(file, "wb")
            with packed:
                yield packed
        else:
            yield file


def plain_name(path: Path) -> Path:
    """The path without a suffix that names a compression."""
    return path.with_suffix("") if path.suffix.lower() in _CODECS else path


def _only_member(names: list[str], path: Path) -> str:
    names = [name for name in names if not name.endswith("/") and not name.startswith("__MACOSX")]
    if len(names) != 1:
        raise FirthError(
            f"{path} is a zip archive of {len(names)} files ({names!r:.150}); "
            "unpack it and open the one with the vectors"
        )
    return names[0]
