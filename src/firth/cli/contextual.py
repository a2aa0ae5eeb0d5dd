"""The flags of commands that run an ELMo model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from firth.errors import FirthError
from firth.methods.elmo.options import Precision

if TYPE_CHECKING:
    from firth.methods.elmo.embedding import LayerChoice
    from firth.methods.elmo.model import ContextualModel


@dataclass(kw_only=True)
class Running:
    layer: Annotated[
        str | None,
        Parameter(help="A layer's number, all, mix (their mean), or weights such as 0.2,0.5,0.3."),
    ] = None
    device: Annotated[str, Parameter(help="cpu, cuda or cuda:N; auto takes any GPU.")] = "auto"
    precision: Annotated[
        Precision, Parameter(help="16 bits are faster, and right to about two digits.")
    ] = "float32"

    def placed(self, model: "ContextualModel") -> "ContextualModel":
        return model.to(self.device, self.precision)

    def chosen_layer(self, default: "LayerChoice") -> "LayerChoice":
        text = None if self.layer is None else self.layer.strip().lower()
        if text is None:
            return default
        if text in ("all", "mix"):
            return "all" if text == "all" else "mix"
        try:
            return list(map(float, text.split(","))) if "," in text else int(text)
        except ValueError:
            raise FirthError(
                f"--layer takes a number, all, mix or weights between commas, not {text!r}"
            ) from None


RunningFlags = Annotated[Running | None, Parameter(name="*", group="ELMo")]
