"""`Vectors` to and from a saved folder."""

import json
import os
from dataclasses import asdict
from typing import Any

from firth.corpus import Tokenizer
from firth.corpus.joining import PhraseTokenizer
from firth.errors import FirthError
from firth.folder import Content, SavedFolder, open_folder, save_folder
from firth.vectors.keys import KeyTable
from firth.vectors.matrices import ComputedRows, Matrix, first_not_finite
from firth.vectors.subwords import Step, Subwords
from firth.vectors.vectors import Vectors

KIND = "model"
_CSR_PARTS = ("data", "indices", "indptr")


def save_vectors(vectors: Vectors, path: str | os.PathLike[str], *, overwrite: bool) -> None:
    matrix = vectors.matrix if isinstance(vectors.stored, ComputedRows) else vectors.stored
    checked = [matrix, vectors.subwords.rows] if vectors.subwords else [matrix]
    if any(first_not_finite(rows) is not None for rows in checked):
        raise FirthError(f"some vectors are not finite, so {path} was not written")
    contents: dict[str, Content] = {"words": vectors.keys.to_bytes()}
    manifest: dict[str, Any] = {
        "info": vectors.info,
        "tokenizer": vectors.tokenizer and asdict(vectors.tokenizer.plain),
        "parameters": list(vectors.parameters),
    }
    if isinstance(vectors.tokenizer, PhraseTokenizer):
        contents["phrases"] = json.dumps(vectors.tokenizer.phrases).encode()
    if vectors.is_sparse:
        manifest["sparse_shape"] = list(map(int, matrix.shape))
        contents |= {f"matrix-{part}": getattr(matrix, part) for part in _CSR_PARTS}
    else:
        contents["matrix"] = matrix
    contents |= vectors.parameters
    if vectors.counts is not None:
        contents["counts"] = vectors.counts
    if subwords := vectors.subwords:
        manifest["subwords"] = {n: getattr(subwords, n) for n in ("min_n", "max_n", "buckets")}
        manifest["subword_steps"] = [{"to_unit": step.to_unit} for step in subwords.steps]
        for number, step in enumerate(subwords.steps):
            arrays = {"weights": step.weights, "offset": step.offset}
            contents |= {f"step-{number}-{n}": a for n, a in arrays.items() if a is not None}
        contents["ngrams"] = subwords.rows
        if subwords.used is not None:
            contents["buckets"] = subwords.used
    save_folder(path, KIND, manifest, contents, overwrite=overwrite)


def load_vectors(path: str | os.PathLike[str]) -> Vectors:
    with open_folder(path, KIND) as saved:
        manifest = saved.manifest
        tokenizer = manifest["tokenizer"]
        if "phrases" in saved:
            tokenizer = tokenizer | {"phrases": json.loads(saved.file("phrases").read_bytes())}
        return Vectors(
            KeyTable(saved.file("words").read_bytes()),
            _sparse_matrix(saved) if "sparse_shape" in manifest else saved.array("matrix"),
            counts=_optional(saved, "counts"),
            tokenizer=tokenizer and Tokenizer.restored(tokenizer),
            subwords=_subwords(saved) if "subwords" in manifest else None,
            parameters={name: saved.array(name) for name in manifest["parameters"]},
            info=manifest["info"],
        )


def _optional(saved: SavedFolder, name: str) -> Any:
    return saved.array(name) if name in saved else None


def _subwords(saved: SavedFolder) -> Subwords:
    steps = tuple(
        Step(_optional(saved, f"step-{n}-weights"), _optional(saved, f"step-{n}-offset"), **step)
        for n, step in enumerate(saved.manifest["subword_steps"])
    )
    rows, used = saved.array("ngrams"), _optional(saved, "buckets")
    subwords = Subwords(**saved.manifest["subwords"], rows=rows, used=used, steps=steps)
    if rows.ndim != 2 or len(rows) != (subwords.buckets if used is None else len(used)):
        raise ValueError("its n-gram rows do not match their buckets")
    return subwords


def _sparse_matrix(saved: SavedFolder) -> Matrix:
    from scipy.sparse import csr_array

    parts = tuple(saved.array(f"matrix-{part}") for part in _CSR_PARTS)
    matrix = csr_array(parts, shape=tuple(saved.manifest["sparse_shape"]))
    matrix.check_format()  # SciPy's loops trust the indices
    return matrix
