"""The bidirectional language model, less its softmax."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn

from firth.methods.elmo.architecture import Architecture
from firth.methods.elmo.characters import Spellings, TokenEncoder
from firth.methods.elmo.lstm import Layer, State


class Network(nn.Module):
    """Its weights are undefined until `initialize` or `load_state_dict`."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.shape = shape
        self.encoder = TokenEncoder(shape)
        self.layers = nn.ModuleList(Layer(shape) for _ in range(shape.layers))

    @property
    def device(self) -> torch.device:
        return self.encoder.characters.device

    def fan_ins(self) -> Iterator[tuple[str, nn.Parameter, int]]:
        """Each parameter with its name, and the number of inputs that one output sums over."""
        for name, weights in self.named_parameters():
            if name.endswith(("bias", "characters")):
                yield name, weights, 1
            else:
                inputs = weights.shape[:-1] if ".filters." in name else weights.shape[-2:-1]
                yield name, weights, inputs.numel()

    @torch.no_grad()
    def initialize(self, seed: int, sample: Spellings) -> None:
        """Draw the weights, and fit the token encoder's scale to a sample of tokens."""
        generator = torch.Generator().manual_seed(seed)
        for name, weights, inputs in self.fan_ins():
            if name.endswith("bias"):
                weights.fill_(-2 if ".gate." in name else 0)  # highways begin nearly closed
            else:
                bound = (2.5 if name.endswith((".input", ".output")) else 1) / inputs**0.5
                weights.uniform_(-bound, bound, generator=generator)
        self.encoder.standardize(sample)

    def forward(
        self,
        inputs: Tensor,
        sizes: list[int],
        states: dict[int, State] | None = None,
        dropout: Callable[[Tensor], Tensor] = lambda values: values,
    ) -> list[Tensor]:
        """Packed token vectors, then each layer's output. `states` is read and brought forward."""
        outputs, states = [inputs], {} if states is None else states
        for number, layer in enumerate(self.layers):
            output, states[number] = layer(dropout(outputs[-1]), sizes, states.get(number))
            is_skipped = number > 0 and self.shape.skip_connections
            outputs.append(output + outputs[-1] if is_skipped else output)
        return outputs
