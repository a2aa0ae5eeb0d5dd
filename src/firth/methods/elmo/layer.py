"""ELMo as a part of someone else's PyTorch model."""

from collections.abc import Iterable, Sequence
from copy import deepcopy

import torch
from torch import Tensor, nn

from firth.errors import FirthError
from firth.methods.elmo.model import ContextualModel, checked_sentences, token_layers


class ScalarMix(nn.Module):
    """gamma * sum over j of softmax(s)[j] * layers[j], where gamma and s are learned.

    With `normalize`, each vector of each layer is first given mean 0 and variance 1.
    """

    def __init__(self, layers: int, *, normalize: bool = False) -> None:
        super().__init__()
        self.scalars = nn.Parameter(torch.zeros(layers))
        self.gamma = nn.Parameter(torch.ones(()))
        self.normalize = normalize

    @property
    def weights(self) -> Tensor:
        """What each layer is multiplied by."""
        return self.gamma * self.scalars.softmax(dim=0)

    def forward(self, layers: Tensor | Sequence[Tensor]) -> Tensor:
        """Mix over the first axis."""
        layers = layers if isinstance(layers, Tensor) else torch.stack(list(layers))
        if len(layers) != len(self.scalars):
            raise FirthError(f"this mix takes {len(self.scalars)} layers, not {len(layers)}")
        if self.normalize:
            layers = nn.functional.layer_norm(layers, layers.shape[-1:])
        return torch.tensordot(self.weights, layers, dims=1)  # type: ignore[no-any-return]


class ELMoLayer(nn.Module):
    """From lists of tokens to mixed vectors (sentences, longest, dim) and a mask of the real ones.

    It has its own copy of the model's network, which learns along only if it is `trainable`.
    """

    def __init__(
        self, model: ContextualModel, *, trainable: bool = False, normalize: bool = False
    ) -> None:
        super().__init__()
        self.dim = model.dim
        self.network = deepcopy(model.network).requires_grad_(trainable)
        self.mix = ScalarMix(model.layers, normalize=normalize).to(model.network.device)

    def forward(self, sentences: Iterable[Sequence[str]]) -> tuple[Tensor, Tensor]:
        listed = list(checked_sentences(sentences))
        mixed = self.mix(token_layers(self.network, listed, "all").transpose(0, 1))
        lengths = torch.tensor(list(map(len, listed)), device=mixed.device)
        longest = max(map(len, listed), default=0)
        mask = torch.arange(longest, device=mixed.device) < lengths[:, None]
        return mixed.new_zeros(*mask.shape, self.dim).index_put((mask,), mixed), mask
