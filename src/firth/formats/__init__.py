"""Opening and writing vector files."""

from firth.formats.exporting import export
from firth.formats.keyed_vectors import from_gensim, to_gensim
from firth.formats.loading import load

__all__ = ["export", "from_gensim", "load", "to_gensim"]
