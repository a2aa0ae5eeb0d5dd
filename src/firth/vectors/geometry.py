"""The mean and the principal axes of a matrix's rows."""

import numpy as np

from firth.vectors.matrices import Floats, blocks


def mean_row(matrix: Floats) -> Floats:
    return np.asarray(matrix.mean(axis=0, dtype=np.float64), np.float32)


def principal_axes(matrix: Floats, mean: Floats) -> Floats:
    """Columns by falling variance, each with its largest entry positive."""
    moments = np.zeros((matrix.shape[1], matrix.shape[1]))
    for block in blocks(*matrix.shape):
        centered = matrix[block] - mean
        moments += centered.T @ centered
    axes = np.linalg.eigh(moments).eigenvectors[:, ::-1]
    signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])
    return np.asarray(axes * signs, np.float32)
