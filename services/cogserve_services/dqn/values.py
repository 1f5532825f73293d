"""Q(observation, option), in the two shapes that a network can give it.

Arguments are laid out as [member, row], and values as [member, position, row]. Options are named by their
position in a set.
"""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import AnyArray, Bools, Floats, Ints
from cogserve_api.options import OptionTable
from cogserve_services.dqn.catalogue import Catalogue
from cogserve_services.dqn.devices import Array, Device
from cogserve_services.dqn.inputs import HASH_BITS, InputCoding, bits_of
from cogserve_services.dqn.network import Dropout, Networks
from cogserve_services.interfaces import Cohort
from cogserve_services.numerics.scaling import Scale
from cogserve_specs.agents.dqn import DqnSpec

CLOSED = -1e30
"""The value of a position that holds no option. It is finite so that a discount of 0 cancels it."""

COMFORTABLE_PASS, LARGEST_PASS = {"cpu": 1 << 20, "cuda": 1 << 26}, 1 << 28
"""Numbers that one pass through the networks holds in memory."""


class Question(NamedTuple):
    """Situations as a network is asked about them."""

    inputs: Floats
    sets: Ints
    table: OptionTable | Catalogue

    def layout(self, width: int) -> tuple[Ints, Bools]:
        """The table row at each of at least `width` positions, and whether the position holds an option."""
        count = self.table.count[self.sets]
        positions = np.arange(max(width, count.max()))
        is_open = positions < count[..., None]
        return (self.table.first[self.sets][..., None] + positions) * is_open, is_open


class Estimate(NamedTuple):
    values: AnyArray
    gradient: Callable[[AnyArray], Array]
    """From a loss's slopes along the values, to its gradient along the weights."""


class Values(ABC):
    networks: Networks
    together: int
    """How many members may share a call."""
    most_options = sys.maxsize
    """How many options a set may have."""

    @abstractmethod
    def of_every(self, weights: Array, asked: Question, dropout: Dropout = None) -> Estimate: ...

    def of_one(self, weights: Array, asked: Question, position: Ints, dropout: Dropout = None) -> Estimate:
        """As if each row had only that option."""
        values, gradient = self.of_every(weights, asked, dropout)
        return Estimate(
            pick(values, position)[:, None], lambda slopes: gradient(slopes * one_hot(position, values))
        )


class ActionValues(Values):
    """For a fixed list of actions: the network has an output for each."""

    def __init__(self, cohort: Cohort, spec: DqnSpec, device: Device, observed: int) -> None:
        self.actions = list(range(len(cohort.task.actions)))
        layers = [observed, *spec.hidden, len(self.actions)]
        self.networks = Networks(layers, cohort.keys, device)
        per_member = max(spec.batch_size * sum(layers), self.networks.weights.shape[1])
        self.together = max(1, COMFORTABLE_PASS[spec.device] // per_member)

    def of_every(self, weights: Array, asked: Question, dropout: Dropout = None) -> Estimate:
        done, table = self.networks.forward(weights, asked.inputs, dropout), asked.table
        if not asked.sets.any() and table.action[: table.count[0]].tolist() == self.actions:
            return Estimate(done.outputs, partial(self.networks.backward, done))  # positions are actions
        rows, is_open = asked.layout(len(self.actions))
        member, row, position = is_open.nonzero()
        offered, output = (member, position, row), (member, table.action[rows[is_open]], row)
        values = np.full_like(done.outputs, CLOSED)
        values[offered] = done.outputs[output]

        def gradient(slopes: AnyArray) -> Array:
            along_outputs = np.zeros_like(done.outputs)
            along_outputs[output] = slopes[offered]
            return self.networks.backward(done, along_outputs)

        return Estimate(values, gradient)


class PairValues(Values):
    """For options that vary: the network scores an observation joined to one option's description.

    That is its attributes or, failing those, the bits of its label's hash.
    """

    together = 1  # a product's shape must not depend on how many options a neighbour has

    def __init__(
        self, cohort: Cohort, spec: DqnSpec, device: Device, observed: int, coding: InputCoding, scale: Scale
    ) -> None:
        self.coding, self.scale = coding, scale
        width = observed + (coding.width if cohort.task.attributes else HASH_BITS)
        self.networks = Networks([width, *spec.hidden, 1], cohort.keys, device)
        self.most_options = LARGEST_PASS // (spec.batch_size * (width + sum(spec.hidden)))

    def of_every(self, weights: Array, asked: Question, dropout: Dropout = None) -> Estimate:
        rows, is_open = asked.layout(1)
        _, row, position = is_open.nonzero()
        repeated = asked._replace(inputs=asked.inputs[:, row])
        factors = dropout and [each[:, :, row] for each in dropout]
        scores, gradient = self._score(weights, repeated, rows[is_open][None], factors)
        values = np.full(is_open.mT.shape, CLOSED, np.float32)
        values[0, position, row] = scores[0, 0]
        return Estimate(values, lambda slopes: gradient(slopes[:, None, position, row]))

    def of_one(self, weights: Array, asked: Question, position: Ints, dropout: Dropout = None) -> Estimate:
        rows = asked.table.first[asked.sets] + position
        return self._score(weights, asked, rows * (asked.table.count[asked.sets] > 0), dropout)

    def _score(self, weights: Array, asked: Question, rows: Ints, dropout: Dropout) -> Estimate:
        if asked.table.attributes.shape[1]:
            described = self.coding.inputs(asked.table.attributes[rows], *self.scale)
        else:
            described = bits_of(asked.table.label_key[rows])
        pairs = np.concatenate([asked.inputs, described], axis=2, dtype=np.float32)
        done = self.networks.forward(weights, pairs, dropout)
        return Estimate(done.outputs, partial(self.networks.backward, done))


def one_hot(position: Ints, like: AnyArray) -> AnyArray:
    return np.asarray(position[:, None] == np.arange(like.shape[1])[:, None], np.float32)


def pick(values: AnyArray, position: Ints) -> AnyArray:
    members, _, rows = values.shape
    picked: AnyArray = values[np.arange(members)[:, None], position, np.arange(rows)]
    return picked
