"""From sources to tokens, a vocabulary and ids on disk."""

from firth.corpus.corpus import Corpus, CorpusLike, as_corpus
from firth.corpus.encoded import BREAK, EncodedCorpus
from firth.corpus.tokenizer import Key, Tokenizer

__all__ = ["BREAK", "Corpus", "CorpusLike", "EncodedCorpus", "Key", "Tokenizer", "as_corpus"]
