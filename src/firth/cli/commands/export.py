"""firth export"""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from firth.cli import opening
from firth.cli.output import OverwriteFlag
from firth.formats.exporting import ExportFormat, check_export, export

_TRANSFORMS = "Transforms, in this order"


def _transform(help: str) -> Parameter:
    return Parameter(help=help, group=_TRANSFORMS)


def command(
    model: opening.Model,
    out: Annotated[Path, Parameter(help="Where to write; .gz, .bz2, .xz or .zst compresses.")],
    /,
    *,
    format: Annotated[
        ExportFormat | None, Parameter(help="Needed unless OUT ends in .vec, .txt or .npy.")
    ] = None,
    replace_spaces: Annotated[
        str | None, Parameter(help="Write this in place of white space in keys, such as _.")
    ] = None,
    overwrite: OverwriteFlag = False,
    center: Annotated[bool, _transform("Subtract the mean vector.")] = False,
    remove_top: Annotated[int | None, _transform("Remove this many principal components.")] = None,
    dim: Annotated[int | None, _transform("Reduce to this many dimensions by PCA.")] = None,
    normalize: Annotated[bool, _transform("Scale each vector to unit length.")] = False,
    float16: Annotated[bool, _transform("Round to float16, which halves a firth model.")] = False,
    flags: opening.OpeningFlags = None,
) -> None:
    """Write vectors in another format, transformed if you wish."""
    check_export(out, format, overwrite=overwrite)
    transforms = center or normalize or float16 or (remove_top, dim) != (None, None)
    vectors = (opening.open_model if transforms else opening.open_any_model)(model, flags)
    if center:
        vectors = vectors.centered()
    if remove_top is not None:
        vectors = vectors.without_top_components(remove_top)
    if dim is not None:
        vectors = vectors.reduced(dim)
    if normalize:
        vectors = vectors.normalized()
    if float16:
        vectors = vectors.as_float16()
    export(vectors, out, format, overwrite=overwrite, replace_spaces=replace_spaces)
