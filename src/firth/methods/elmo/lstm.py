"""An LSTM layer with a projection and clipping, for both directions at once.

    i, j, f, o = split(x W_input + h W_state + b)
    c = clip(sigmoid(f + 1) * c + sigmoid(i) * tanh(j))
    h = clip((sigmoid(o) * tanh(c)) W_output)

Tensors are (direction, row, value). Rows are packed step after step: `sizes[t]` sentences, the
longest first, are still going at step t. The gradient is written out so that only what depends
on the step before is in the loop, and each weight's gradient is one product over all steps.
"""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from firth.methods.elmo.architecture import Architecture

_aten = torch.ops.aten


class State(NamedTuple):
    cell: Tensor
    output: Tensor


class _Step(NamedTuple):
    gates: Tensor  # after their sigmoid or tanh
    before: State
    after: State
    squashed: Tensor  # tanh(c)
    hidden: Tensor  # what is projected


class Layer(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.input = nn.Parameter(torch.empty(2, shape.projection, 4 * shape.cells))
        self.state = nn.Parameter(torch.empty(2, shape.projection, 4 * shape.cells))
        self.bias = nn.Parameter(torch.empty(2, 4 * shape.cells))
        self.output = nn.Parameter(torch.empty(2, shape.cells, shape.projection))
        self.clips = shape.cell_clip or math.inf, shape.projection_clip or math.inf

    def forward(
        self, inputs: Tensor, sizes: list[int], state: State | None = None
    ) -> tuple[Tensor, State]:
        """The outputs, and the state after the last step. No gradient passes through a state."""
        cells, projection = self.output.shape[1:]
        bias = self.bias.clone()
        bias[:, 2 * cells : 3 * cells] += 1
        driven = torch.baddbmm(bias[:, None], inputs, self.input)
        if state is None:  # under autocast the products have 16 bits, but the cells never do
            state = State(
                bias.new_zeros(2, sizes[0], cells), driven.new_zeros(2, sizes[0], projection)
            )
        weights = self.state.to(driven.dtype), self.output.to(driven.dtype)
        outputs, *last = _Recurrence.apply(driven, *weights, sizes, state, self.clips)  # type: ignore[no-untyped-call]
        return outputs, State(*last)


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        driven: Tensor,
        state_weights: Tensor,
        output_weights: Tensor,
        sizes: list[int],
        state: State,
        clips: tuple[float, float],
    ) -> tuple[Tensor, Tensor, Tensor]:
        (cell_clip, output_clip), steps, outputs = clips, [], []
        for size, drive in zip(sizes, driven.split(sizes, dim=1), strict=True):  # type: ignore[no-untyped-call]
            before = State(state.cell[:, :size], state.output[:, :size])
            gates = torch.baddbmm(drive, before.output, state_weights).to(state.cell.dtype)
            admit, candidate, keep, show = gates.chunk(4, dim=2)
            # tanh(x) = 2 sigmoid(2x) - 1, and PyTorch's sigmoid is up to ten times as fast.
            candidate.mul_(2)
            gates.sigmoid_()
            candidate.mul_(2).sub_(1)
            cell = (keep * before.cell).addcmul_(admit, candidate).clamp_(-cell_clip, cell_clip)
            squashed = (2 * cell).sigmoid_().mul_(2).sub_(1)
            hidden = (show * squashed).to(driven.dtype)
            state = State(cell, torch.bmm(hidden, output_weights).clamp_(-output_clip, output_clip))
            outputs.append(state.output)
            if any(context.needs_input_grad):
                steps.append(_Step(gates, before, state, squashed, hidden))
        context.save_for_backward(state_weights, output_weights)
        context.steps, context.sizes, context.clips = steps, sizes, clips
        last = state.cell.clone(), state.output.clone()
        context.mark_non_differentiable(*last)
        return torch.cat(outputs, dim=1), *last

    @staticmethod
    def backward(context: Any, d_outputs: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
        state_weights, output_weights = context.saved_tensors
        (cell_clip, output_clip), steps, sizes = context.clips, context.steps, context.sizes
        d_drives, d_projected = [], []
        carried = State(steps[0].after.cell[:, :0], d_outputs[:, :0])
        for step, d_output in zip(steps[::-1], d_outputs.split(sizes, 1)[::-1], strict=True):  # type: ignore[no-untyped-call]
            going_on = carried.cell.shape[1]
            admit, candidate, keep, show = step.gates.chunk(4, dim=2)
            d_output = d_output.clone(memory_format=torch.contiguous_format)
            d_output[:, :going_on].add_(carried.output)
            d_projected.append(_unless_clipped(d_output, step.after.output, output_clip))
            d_hidden = torch.bmm(d_projected[-1], output_weights.mT).to(keep.dtype)
            d_cell = _aten.tanh_backward(d_hidden * show, step.squashed)
            d_cell[:, :going_on].add_(carried.cell)
            d_cell = _unless_clipped(d_cell, step.after.cell, cell_clip)
            d_gates = torch.empty_like(step.gates)
            d_admit, d_candidate, d_keep, d_show = d_gates.chunk(4, dim=2)
            _aten.sigmoid_backward(d_cell * candidate, admit, grad_input=d_admit)
            _aten.tanh_backward(d_cell * admit, candidate, grad_input=d_candidate)
            _aten.sigmoid_backward(d_cell * step.before.cell, keep, grad_input=d_keep)
            _aten.sigmoid_backward(d_hidden.mul_(step.squashed), show, grad_input=d_show)
            d_drives.append(d_gates.to(d_outputs.dtype))
            carried = State(d_cell.mul_(keep), torch.bmm(d_drives[-1], state_weights.mT))
        d_driven, d_outputs = torch.cat(d_drives[::-1], 1), torch.cat(d_projected[::-1], 1)
        previous = torch.cat([step.before.output for step in steps], dim=1)
        hidden = torch.cat([step.hidden for step in steps], dim=1)
        return d_driven, previous.mT @ d_driven, hidden.mT @ d_outputs, None, None, None


def _unless_clipped(gradient: Tensor, value: Tensor, clip: float) -> Tensor:
    passed: Tensor = _aten.hardtanh_backward(gradient, value, -clip, clip)
    return passed
