"""The one loop round every method."""

from firth.training.loop import train

__all__ = ["train"]
