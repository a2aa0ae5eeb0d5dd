"""ELMo: vectors for words in context, from a bidirectional language model.

Only `options` and `architecture` work without PyTorch; the other names resolve on first use.
"""

from importlib import import_module

from firth.methods.elmo.options import ELMo, require_extra

__all__ = ["ELMo"]

_HOME_OF = {"ContextualModel": "model", "ELMoLayer": "layer", "ScalarMix": "layer"}


def __getattr__(name: str) -> object:
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_extra()
    return getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)
