"""A multilayer perceptron and an Adam optimiser for each member, as batched matrix products.

A member's weights are one row of a matrix, so that any subset of members is gathered, updated and copied
to the target network in one operation.
"""

from itertools import pairwise
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from cogserve_api.arrays import AnyArray, Floats, Ints, Keys
from cogserve_api.errors import ResourceExhausted
from cogserve_services.interfaces import State
from cogserve_services.streams import open_streams, uniforms

MOST_WEIGHTS = 100_000_000
MEAN_DECAY, SQUARE_DECAY, ADAM_EPSILON = 0.9, 0.999, 1e-8
ALIGNMENT = 16  # rows start on equal byte boundaries, since BLAS may round differently at different ones
SMALLEST_FOR_BLAS = 400  # torch does a product of fewer multiplications in a plain loop of its own
TRICKLE = 1e-15  # keeps the moments of dead units out of the denormal range, where some processors crawl

Dropout: TypeAlias = list[Tensor] | None
"""A factor for each hidden unit, by layer."""


class Networks:
    def __init__(self, layers: list[int], keys: Keys, device: torch.device, batched: bool = True) -> None:
        """Unless they are `batched`, members always go through `forward` one at a time."""
        self.device, self.batched = device, batched
        self.shapes = list(pairwise(layers))
        self.pieces = [size for inputs, units in self.shapes for size in (inputs * units, units)]
        self.pieces.append(-sum(self.pieces) % ALIGNMENT)
        if len(keys) * sum(self.pieces) > MOST_WEIGHTS:
            raise ResourceExhausted(f"hidden: a cohort's networks may have {MOST_WEIGHTS:,} weights in all")
        # As in torch.nn.Linear, weights and biases start uniform within 1 / sqrt(inputs) of 0.
        bound = np.repeat([*np.repeat(layers[:-1], 2) ** -0.5, 0], self.pieces)
        draws = uniforms(open_streams(keys, "weights"), np.arange(len(keys)), len(bound))
        self.weights = self.tensor(bound * (2 * draws - 1)).clone()
        self.target = self.weights.clone()
        self.mean, self.square = torch.zeros_like(self.weights), torch.zeros_like(self.weights)
        self.updates = np.zeros(len(keys), np.int64)

    def tensor(self, values: AnyArray) -> Tensor:
        return torch.from_numpy(values.astype(np.float32, copy=False)).to(self.device)

    def index(self, values: AnyArray) -> Tensor:
        return torch.from_numpy(values).to(self.device)

    def rows(self, members: Ints) -> slice | Tensor:
        """An index for ascending members; a slice, which copies nothing, where they are neighbours."""
        if members[-1] - members[0] == len(members) - 1:
            return slice(int(members[0]), int(members[-1]) + 1)
        return torch.tensor(members, device=self.device)

    def forward(self, weights: Tensor, signal: Tensor, dropout: Dropout = None) -> Tensor:
        """From [member, row, input] to [member, row, output]."""
        pieces = weights.split_with_sizes(self.pieces, dim=1)
        for layer, (inputs, units) in enumerate(self.shapes):
            matrix, bias = pieces[2 * layer].view(-1, inputs, units), pieces[2 * layer + 1].unsqueeze(1)
            padded = self.batched and _rounds_by_place(signal.shape[1], inputs, units, is_first=layer == 0)
            signal = _padded_layer(bias, signal, matrix) if padded else torch.baddbmm(bias, signal, matrix)
            if layer < len(self.shapes) - 1:
                signal = signal.relu_() * dropout[layer] if dropout else signal.relu_()
        return signal

    def descend(self, members: Ints, gradient: Tensor, learning_rate: Floats) -> None:
        """One step of Adam. Each member has its own rate and its own count for the bias correction."""
        rows = self.rows(members)
        self.updates[members] += 1
        updates = self.updates[members].tolist()
        mean_bias = np.array([1 - MEAN_DECAY**count for count in updates])
        root_square_bias = np.sqrt([1 - SQUARE_DECAY**count for count in updates])
        gradient += TRICKLE
        mean = self.mean[rows].mul_(MEAN_DECAY).add_(gradient * (1 - MEAN_DECAY))
        square = self.square[rows].mul_(SQUARE_DECAY).add_(gradient.mul_(gradient).mul_(1 - SQUARE_DECAY))
        spread = square.sqrt().add_(self.tensor(ADAM_EPSILON * root_square_bias[:, None]))
        rate = self.tensor((learning_rate * root_square_bias / mean_bias)[:, None])
        self.weights[rows] -= torch.div(mean, spread, out=spread).mul_(rate)
        if not isinstance(rows, slice):
            self.mean[rows], self.square[rows] = mean, square

    def copy_to_target(self, members: Ints) -> None:
        if len(members):
            self.target[self.rows(members)] = self.weights[self.rows(members)]

    def state(self) -> State:
        tensors = {name: tensor.cpu().numpy() for name, tensor in self._tensors().items()}
        return tensors | {"updates": self.updates}

    def load(self, saved: State) -> None:
        """Take the tensors of a checked state. Off the CPU, `state` could only give copies of them."""
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.tensor(saved[name]))

    def _tensors(self) -> dict[str, Tensor]:
        return {"weights": self.weights, "target": self.target, "mean": self.mean, "square": self.square}


def _rounds_by_place(rows: int, inputs: int, units: int, is_first: bool) -> bool:
    """Whether BLAS could round a layer's product, or its gradient, by a member's place in the batch.

    It does where members' matrices start on unequal byte boundaries, and where a result is a single column,
    for which a lone member gets another routine. The first layer's inputs get no gradient.
    """
    unaligned = any(size % ALIGNMENT for size in (rows * inputs, inputs * units, rows * units))
    single_column = units == 1 or (inputs == 1 and not is_first)
    return rows * inputs * units >= SMALLEST_FOR_BLAS and (unaligned or single_column)


def _padded_layer(bias: Tensor, signal: Tensor, matrix: Tensor) -> Tensor:
    """`baddbmm`, with inputs and units of 0 added to make each a multiple of the alignment."""
    _, inputs, units = matrix.shape
    more_inputs, more_units = (0, -inputs % ALIGNMENT), (0, -units % ALIGNMENT)
    wide = torch.baddbmm(
        pad(bias, more_units), pad(signal, more_inputs), pad(matrix, more_units + more_inputs)
    )
    return wide[..., :units].contiguous()
