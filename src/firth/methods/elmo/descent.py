"""From a loss to new weights: Adam for the network, and for the softmax's rows that were used."""

import torch
from torch import Tensor

from firth.methods.elmo.network import Network
from firth.methods.elmo.softmax import Softmax

_BETAS = (0.9, 0.99)
_GRADIENT_NORM = 1.0
_SOFTMAX_RATE = 1e-2
_FULL_RATE_INPUTS = 128


class Descent:
    def __init__(self, network: Network, softmax: Softmax, rate: float, dtype: torch.dtype) -> None:
        # Adam moves every weight alike, so an output that sums over more inputs moves further.
        # Wide matrices therefore take shorter steps, and one rate suits networks of any size.
        by_rate: dict[float, list[Tensor]] = {}
        for _, weights, inputs in network.fan_ins():
            by_rate.setdefault(rate * min(1, _FULL_RATE_INPUTS / inputs), []).append(weights)
        groups = [{"params": weights, "peak": peak} for peak, weights in by_rate.items()]
        rows = {"params": [softmax.rows], "peak": _SOFTMAX_RATE}
        self.network = network
        self.optimizers: list[torch.optim.Optimizer] = [
            torch.optim.Adam(groups, betas=_BETAS, fused=True),
            torch.optim.SparseAdam([rows], betas=_BETAS),
        ]
        self.scaler = torch.amp.GradScaler(network.device.type, enabled=dtype == torch.float16)

    def step(self, loss: Tensor, pace: float) -> None:
        """`pace` is the share of the highest rate to take."""
        self.scaler.scale(loss).backward()  # type: ignore[no-untyped-call]
        self.scaler.unscale_(self.optimizers[0])
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), _GRADIENT_NORM)
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = pace * group["peak"]
            self.scaler.step(optimizer)
            optimizer.zero_grad()
        self.scaler.update()
