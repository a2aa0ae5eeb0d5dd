"""Experiments: train many models, evaluate them, tabulate."""

from firth.experiments.sweeps import Sweep, sweep
from firth.experiments.thesis import Reproduction, reproduce_thesis

__all__ = ["Reproduction", "Sweep", "reproduce_thesis", "sweep"]
