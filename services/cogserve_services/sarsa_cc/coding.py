"""From a task's observations and options to a network's inputs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import Floats, Ints, Keys, grown
from cogserve_api.errors import require
from cogserve_api.options import OptionTable
from cogserve_api.v1.play_pb2 import Feature, TaskInfo
from cogserve_services.numerics.compiled import kernel
from cogserve_services.sarsa_cc.network import Singles
from cogserve_services.streams import scramble, uniforms

MOST_INPUTS = 1024
MOST_PRODUCTS = 256
TEXT_BITS = 24
FURTHEST_INPUT = 100.0


class Scales(NamedTuple):
    """How each input is made from a feature."""

    feature: Ints
    zero: Floats
    unit: Floats
    bit: Ints  # for text, which bit of its hash; otherwise -1


def _scales(features: Sequence[Feature]) -> Scales:
    """A range becomes 0 to 1, which for the balls is the paper's coding, or -1 to 1 if it is continuous."""
    rows = []
    for column, feature in enumerate(features):
        zero = (feature.low + feature.high) / 2 if feature.continuous else feature.low
        bits = range(TEXT_BITS) if feature.text else [-1]
        rows += [(column, zero, max(feature.high - zero, 0) or 1, bit) for bit in bits]
    feature_of, zeros, units, bit_of = np.array(rows, np.float64).reshape(-1, 4).T.copy()
    return Scales(feature_of.astype(np.int64), zeros, units, bit_of.astype(np.int64))


def _names(features: Sequence[Feature], scales: Scales) -> list[str]:
    names = zip((features[column].name for column in scales.feature), scales.bit, strict=True)
    return [name if bit < 0 else f"{name}[{bit}]" for name, bit in names]


class Coding:
    """A pattern is the coded observation, then the coded option.

    Options without attributes get an input each. A label that the task did not list is hashed onto them all.
    Their products with the observation follow, without which the observation could only favour one option
    over another through hidden units.
    """

    def __init__(self, task: TaskInfo, table: OptionTable) -> None:
        self._table, self._task, self._coded = table, task, 0
        self._observation, self._attributes = _scales(task.observation), _scales(task.attributes)
        of_options = _names(task.attributes, self._attributes) or list(task.actions)
        of_options = of_options or [f"label[{bit}]" for bit in range(TEXT_BITS)]
        observed = _names(task.observation, self._observation)
        self.names = observed + of_options
        if not task.attributes and len(observed) * len(of_options) <= MOST_PRODUCTS:
            self.names += [f"{option} x {feature}" for option in of_options for feature in observed]
        self.inputs, self.described = len(self.names), len(task.attributes)
        require(
            self.inputs <= MOST_INPUTS, f"task: it needs {self.inputs} inputs; the limit is {MOST_INPUTS}"
        )
        self._options: Singles = np.zeros((0, len(of_options)), np.float32)
        self._option_keys: Keys = np.zeros(0, np.uint64)

    def observations(self, values: Floats) -> tuple[Singles, Keys]:
        """The inputs of each row, and its hash."""
        return _code(values, *self._observation)

    def attributes(self, values: Floats) -> tuple[Singles, Keys]:
        return _code(values, *self._attributes)

    def options(self) -> tuple[Singles, Keys]:
        """The inputs of each row of the option table, and its hash. Like the table they have spare room."""
        table, new = self._table, slice(self._coded, len(self._table.labels))
        if new.stop > new.start:
            self._options = grown(self._options, new.stop)
            self._option_keys = grown(self._option_keys, new.stop)
            self._option_keys[new] = table.label_key[new]
            if self._task.attributes:
                self._options[new], self._option_keys[new] = self.attributes(table.attributes[new])
            else:
                width, action = self._options.shape[1], table.action[new, None]
                hashed = uniforms(table.label_key[new].copy(), np.arange(len(action)), width)
                self._options[new] = np.where(action < 0, hashed, action == np.arange(width))
            self._coded = new.stop
        return self._options, self._option_keys


@kernel
def _code(values: Floats, feature: Ints, zero: Floats, unit: Floats, bit: Ints) -> tuple[Singles, Keys]:
    inputs, keys = np.empty((len(values), len(feature)), np.float32), np.ones(len(values), np.uint64)
    for row in range(len(values)):
        for column in range(len(feature)):
            value = values[row, feature[column]]
            if bit[column] >= 0:
                hashed = scramble(np.float64(value).view(np.uint64))
                value = float((hashed >> np.uint64(bit[column])) & np.uint64(1))
            else:
                value = (value - zero[column]) / unit[column]
            if abs(value) > 1:  # a range is only what is usual, so what lies beyond it is squashed
                value = np.sign(value) * min(1 + np.log(abs(value)), FURTHEST_INPUT)
            inputs[row, column] = value + 0.0  # which turns -0 into 0
            keys[row] = scramble(keys[row] + np.float32(inputs[row, column]).view(np.uint32))
    return inputs, keys
