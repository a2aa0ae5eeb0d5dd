"""Data sets, tasks and diagnostics, which return plain result objects."""

from firth.evaluation.catalog import named_sets
from firth.evaluation.diagnostics import Inspection, inspect
from firth.evaluation.labelled import read_tagging, read_texts
from firth.evaluation.probes import Embedder
from firth.evaluation.protocol import Protocol
from firth.evaluation.readers import read_set
from firth.evaluation.results import Comparison, Evaluation, Score
from firth.evaluation.scoring import compare, evaluate

__all__ = [
    "Comparison",
    "Embedder",
    "Evaluation",
    "Inspection",
    "Protocol",
    "Score",
    "compare",
    "evaluate",
    "inspect",
    "named_sets",
    "read_set",
    "read_tagging",
    "read_texts",
]
