"""The command line: arguments in, tables out."""

from firth.cli.app import main

__all__ = ["main"]
