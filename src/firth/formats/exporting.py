"""Writing vectors for other tools."""

import os
import re
from pathlib import Path
from typing import Literal

import firth
from firth.errors import FirthError
from firth.folder import check_destination
from firth.formats import arrays, fasttext, text, word2vec
from firth.formats.rows import encoded_keys
from firth.formats.streams import open_output, plain_name
from firth.outfile import check_new_file
from firth.vectors import Vectors
from firth.vectors.matrices import first_not_finite
from firth.vectors.measures import require_choice
from firth.vectors.store import KIND

ExportFormat = Literal[
    "word2vec-text", "word2vec-binary", "glove", "fasttext", "npy", "projector", "firth", "allennlp"
]

_BY_SUFFIX: dict[str, ExportFormat] = {
    ".vec": "word2vec-text",
    ".txt": "word2vec-text",
    ".npy": "npy",
}
_WHITE_SPACE = b" \t\n\r\v\f\0"
_FORBIDDEN = {"npy": b"\n\r", "projector": b"\t\n\r"}


def export(
    vectors: "Vectors | firth.ContextualModel",
    path: str | os.PathLike[str],
    format: ExportFormat | None = None,
    *,
    overwrite: bool = False,
    replace_spaces: str | None = None,
) -> None:
    """Write a file, compressed if its name ends in .gz, .bz2, .xz or .zst.

    `replace_spaces` takes the place of white space in keys, which most formats cannot hold.
    An ELMo model takes the formats allennlp (a folder of options.json and weights.hdf5) and firth.
    """
    path = Path(path).expanduser()
    format = check_export(path, format, overwrite=overwrite)
    if format == "firth":
        if replace_spaces is not None:
            raise FirthError("a firth model holds any key; leave out --replace-spaces")
        return vectors.save(path, overwrite=overwrite)
    if (format == "allennlp") == isinstance(vectors, Vectors):
        raise FirthError(
            "allennlp is the format of ELMo models, and their only one beside firth; "
            "`firth distill` makes vectors of them for the others"
        )
    if not isinstance(vectors, Vectors):
        return vectors.export(path, overwrite=overwrite)
    vectors.require_dense(format)
    words, matrix = vectors.words, vectors.matrix
    if (row := first_not_finite(matrix)) is not None:
        raise FirthError(f"the vector of {words[row]!r} is not finite, so {path} was not written")
    if replace_spaces is not None:
        spaces = re.compile(f"[{_WHITE_SPACE.decode()}]")
        words = [replace_spaces.join(spaces.split(str(word))) for word in words]
    keys = encoded_keys(words, format, _FORBIDDEN.get(format, _WHITE_SPACE))
    if format in ("glove", "npy") and keys[0].startswith(text.BOM):
        raise FirthError(f"{format} cannot begin with the key {words[0]!r:.100}; leave it out")
    if format == "npy":
        return arrays.write_npy(path, keys, matrix, overwrite=overwrite)
    if format == "projector":
        return arrays.write_projector(path, keys, matrix, overwrite=overwrite)
    with open_output(path, overwrite=overwrite) as file:
        if format == "fasttext":
            return fasttext.write(file, keys, vectors)
        if format == "word2vec-binary":
            return word2vec.write(file, keys, matrix)
        if format == "word2vec-text":
            file.write(b"%d %d\n" % matrix.shape)
        return text.write(file, keys, matrix)


def check_export(path: Path, format: ExportFormat | None, *, overwrite: bool) -> ExportFormat:
    """The format meant, or the error that would stop the export after its work."""
    format = format or _BY_SUFFIX.get(plain_name(path).suffix.lower())
    if format is None:
        raise FirthError(
            f"the name {path} does not say which format to write; pass --format with "
            "word2vec-text, word2vec-binary, glove, fasttext, npy, projector, allennlp or firth"
        )
    require_choice("format", format, ExportFormat)
    if format == "firth":
        check_destination(path, KIND, overwrite=overwrite)
    else:
        inside = {"projector": "vectors.tsv", "allennlp": "weights.hdf5"}.get(format, "")
        check_new_file(path / inside, overwrite=overwrite)
    return format
