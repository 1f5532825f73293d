"""What a network is trained to reduce. Values of options are laid out as [member, position, row]."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cogserve_api.arrays import AnyArray, Ints
from cogserve_services.dqn.values import one_hot, pick


@dataclass
class Loss:
    size: AnyArray  # [member, row]
    slopes: AnyArray  # along each of the values

    def __add__(self, other: Self) -> "Loss":
        return Loss(self.size + other.size, self.slopes + other.slopes)

    def __mul__(self, weight: AnyArray) -> "Loss":
        """A weight for each row."""
        return Loss(self.size * weight, self.slopes * weight[:, None])


def bellman(values: AnyArray, chosen: Ints, target: AnyArray) -> Loss:
    """The squared error of Q(s, a) against r + gamma V(s'), halved."""
    error = pick(values, chosen) - target
    return Loss(0.5 * error * error, error[:, None] * one_hot(chosen, values))


def large_margin(values: AnyArray, shown: Ints, margin: float) -> Loss:
    """DQfD (Hester et al. 2018): max over a of [Q(s, a) + margin if a was not shown], less Q(s, shown)."""
    is_shown = one_hot(shown, values)
    handicapped = values + margin * (1 - is_shown)
    rival = handicapped.argmax(axis=1)
    return Loss(handicapped.max(axis=1) - pick(values, shown), one_hot(rival, values) - is_shown)


def conservative(values: AnyArray, shown: Ints) -> Loss:
    """CQL (Kumar et al. 2020): ln sum exp Q(s, a), less Q(s, shown). Alone, it is behaviour cloning."""
    relative = values - values.max(axis=1, keepdims=True)
    odds = np.exp(relative)
    total = odds.sum(axis=1)
    return Loss(np.log(total) - pick(relative, shown), odds / total[:, None] - one_hot(shown, values))
