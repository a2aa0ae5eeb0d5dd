"""Opening and writing vector files."""

from firth.vectors.store import load_vectors as load

__all__ = ["load"]
