"""Co-occurrence counts: counted once, saved, and reused by every count-based method."""

from firth.corpus.cooccurrence.counts import KIND, Cooccurrence

__all__ = ["KIND", "Cooccurrence"]
