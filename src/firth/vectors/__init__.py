"""One `Vectors` type for every method and file."""

from firth.vectors.vectors import Vectors

__all__ = ["Vectors"]
