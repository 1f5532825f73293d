"""A multilayer perceptron and an Adam optimiser for each member, as batched matrix products.

A member's weights are one row of a matrix, so that any subset of members is gathered, updated and copied
to the target network in one operation. Signals are laid out as [member, unit, row]. A layer's last input is
always 1, which makes its biases the last row of its weights.
"""

from itertools import accumulate, pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from cogserve_api.arrays import AnyArray, Floats, Ints, Keys
from cogserve_api.errors import ResourceExhausted
from cogserve_services.dqn.devices import Array, Device
from cogserve_services.interfaces import State
from cogserve_services.streams import open_streams, uniforms

MOST_WEIGHTS = 100_000_000
MEAN_DECAY, SQUARE_DECAY, ADAM_EPSILON = 0.9, 0.999, 1e-8
ALIGNMENT = 16  # rows start on equal byte boundaries, since BLAS may round differently at different ones
TRICKLE = 1e-15  # keeps the moments of dead units out of the denormal range, where some processors crawl

Dropout: TypeAlias = list[AnyArray] | None
"""A factor for each hidden unit, by layer."""


class Pass(NamedTuple):
    """Signals on their way through some members' networks."""

    weights: Array
    inputs: list[Array]  # of each layer
    dropout: list[Array]
    outputs: AnyArray


class Networks:
    def __init__(self, layers: list[int], keys: Keys, device: Device) -> None:
        self.device, self.shapes = device, list(pairwise(layers))
        sizes = [(inputs + 1) * units for inputs, units in self.shapes]
        self.edges = [0, *accumulate(sizes)]
        spare = -self.edges[-1] % ALIGNMENT
        if len(keys) * (self.edges[-1] + spare) > MOST_WEIGHTS:
            raise ResourceExhausted(f"hidden: a cohort's networks may have {MOST_WEIGHTS:,} weights in all")
        # As in torch.nn.Linear, weights and biases start uniform within 1 / sqrt(inputs) of 0.
        bound = np.repeat([*np.array(layers[:-1]) ** -0.5, 0], [*sizes, spare])
        draws = uniforms(open_streams(keys, "weights"), np.arange(len(keys)), len(bound))
        self.weights, self.target = (device.put(bound * (2 * draws - 1)) for _ in range(2))
        self.mean, self.square = device.zeros(*draws.shape), device.zeros(*draws.shape)
        self.updates = np.zeros(len(keys), np.int64)

    def rows(self, members: Ints) -> slice | Ints:
        """An index for ascending members; a slice, which copies nothing, where they are neighbours."""
        first, last = members.item(0), members.item(-1)
        return slice(first, last + 1) if last - first == len(members) - 1 else members

    def layers(self, weights: Array) -> list[Array]:
        """Views of them, each as [member, input, unit]."""
        return [
            weights[:, start:end].reshape(-1, inputs + 1, units)
            for (start, end), (inputs, units) in zip(pairwise(self.edges), self.shapes, strict=True)
        ]

    def forward(self, weights: Array, seen: AnyArray, dropout: Dropout = None) -> Pass:
        """`seen` is laid out as [member, row, input]."""
        device, (members, rows, _), (*hidden, last) = self.device, seen.shape, self.layers(weights)
        library, factors = device.library, [device.put(each) for each in dropout or ()]
        inputs = [device.empty(members, width + 1, rows) for width, _ in self.shapes]
        for signal in inputs:
            signal[:, -1] = 1
        inputs[0][:, :-1] = device.put(seen).mT
        for layer, matrix in enumerate(hidden):
            signal = inputs[layer + 1]
            library.matmul(matrix.mT, inputs[layer], out=signal[:, :-1])
            library.maximum(signal, device.zeros(*signal.shape[1:]), out=signal)  # five times as fast as 0
            if factors:
                signal[:, :-1] *= factors[layer]
        return Pass(weights, inputs, factors, device.fetch(last.mT @ inputs[-1]))

    def backward(self, done: Pass, slopes: AnyArray) -> Array:
        """The gradient of a loss along the weights, from its slopes along the outputs."""
        device, matrices = self.device, self.layers(done.weights)
        gradient, error = device.empty(*done.weights.shape), device.put(np.ascontiguousarray(slopes))
        gradient[:, self.edges[-1] :] = 0
        for layer, own in reversed(list(enumerate(self.layers(gradient)))):
            device.library.matmul(done.inputs[layer], error.mT, out=own)
            if layer:
                error = matrices[layer][:, :-1] @ error
                error *= done.inputs[layer][:, :-1] > 0
                if done.dropout:
                    error *= done.dropout[layer - 1]
        return gradient

    def descend(self, members: Ints, gradient: Array, learning_rate: Floats) -> None:
        """One step of Adam. Each member has its own rate and its own count for the bias correction."""
        device, rows = self.device, self.rows(members)
        self.updates[rows] += 1
        updates = self.updates[rows].tolist()
        mean_bias = np.array([1 - MEAN_DECAY**count for count in updates])
        root_square_bias = np.sqrt([1 - SQUARE_DECAY**count for count in updates])
        mean, square = self.mean[rows], self.square[rows]
        rate = device.put((learning_rate * root_square_bias / mean_bias)[:, None])
        gradient += TRICKLE
        mean *= MEAN_DECAY
        mean += (1 - MEAN_DECAY) * gradient
        square *= SQUARE_DECAY
        square += (1 - SQUARE_DECAY) * gradient * gradient
        spread = device.library.sqrt(square, out=gradient)
        spread += device.put(ADAM_EPSILON * root_square_bias[:, None])
        self.weights[rows] -= mean / spread * rate
        if not isinstance(rows, slice):
            self.mean[rows], self.square[rows] = mean, square

    def copy_to_target(self, members: Ints) -> None:
        if len(members):
            self.target[self.rows(members)] = self.weights[self.rows(members)]

    def state(self) -> State:
        arrays = {name: self.device.fetch(values) for name, values in self._arrays().items()}
        return arrays | {"updates": self.updates}

    def load(self, saved: State) -> None:
        """Take the arrays of a checked state. Off the CPU, `state` could only give copies of them."""
        for name, values in self._arrays().items():
            values[...] = self.device.put(saved[name])

    def _arrays(self) -> dict[str, Array]:
        return {"weights": self.weights, "target": self.target, "mean": self.mean, "square": self.square}
