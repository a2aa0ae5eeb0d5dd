"""`Vectors` to and from a saved folder."""

import os
from dataclasses import asdict

import numpy as np

from firth.corpus import Tokenizer
from firth.errors import FirthError
from firth.folder import Content, open_folder, save_folder
from firth.vectors.keys import KeyTable
from firth.vectors.subwords import Subwords
from firth.vectors.vectors import Vectors

KIND = "model"


def save_vectors(vectors: Vectors, path: str | os.PathLike[str], *, overwrite: bool) -> None:
    if not np.isfinite([vectors.matrix.min(), vectors.matrix.max()]).all():
        raise FirthError(f"some vectors are not finite, so {path} was not written")
    contents: dict[str, Content] = {"words": vectors.keys.to_bytes(), "matrix": vectors.matrix}
    contents |= vectors.parameters
    manifest = {
        "info": vectors.info,
        "tokenizer": vectors.tokenizer and asdict(vectors.tokenizer),
        "parameters": list(vectors.parameters),
    }
    if vectors.counts is not None:
        contents["counts"] = vectors.counts
    if subwords := vectors.subwords:
        manifest["subwords"] = {n: getattr(subwords, n) for n in ("min_n", "max_n", "buckets")}
        contents["ngrams"] = subwords.rows
        if subwords.used is not None:
            contents["buckets"] = subwords.used
    save_folder(path, KIND, manifest, contents, overwrite=overwrite)


def load_vectors(path: str | os.PathLike[str]) -> Vectors:
    with open_folder(path, KIND) as saved:
        manifest, subwords = saved.manifest, None
        if "subwords" in manifest:
            used = saved.array("buckets") if "buckets" in saved else None
            subwords = Subwords(**manifest["subwords"], rows=saved.array("ngrams"), used=used)
        return Vectors(
            KeyTable(saved.file("words").read_bytes()),
            saved.array("matrix"),
            counts=saved.array("counts") if "counts" in saved else None,
            tokenizer=manifest["tokenizer"] and Tokenizer(**manifest["tokenizer"]),
            subwords=subwords,
            parameters={name: saved.array(name) for name in manifest["parameters"]},
            info=manifest["info"],
        )
