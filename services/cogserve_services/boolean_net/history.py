"""What a gambler remembers of its payoffs, and the energy that this gives to each option."""

import numpy as np

from cogserve_api.arrays import Bools, Floats, Ints
from cogserve_api.errors import require
from cogserve_services.interfaces import State
from cogserve_services.numerics.compiled import kernel, lean_kernel

_COUNT, _MEAN, _SQUARES = range(3)


class History:
    """Every energy is a sum over past trials, so a few running totals stand for an unlimited memory."""

    def __init__(self, members: int, options: int, window: int | None) -> None:
        self.totals = np.zeros((members, options, 3))  # for each option: count, mean, and squared deviations
        self.recent = np.zeros((members, window or 0, 2))  # a ring of options and payoffs
        self.trials = np.zeros(members, np.int64)

    def add(self, members: Ints, option: Ints, payoff: Floats) -> None:
        _add(self.totals, self.recent, self.trials, members, option, payoff)

    def counts(self, members: Ints) -> Floats:
        return self.totals[members, :, _COUNT]

    def energies(self, members: Ints, reading: str, unit: float, among: Bools | None = None) -> Floats:
        """The energy of naming each option, above that of the best. Only trials `among` those count."""
        totals = self.totals[members] if among is None else self.totals[members] * among[..., None]
        count, mean, squares = np.moveaxis(totals, -1, 0)
        trials = count.sum(axis=1, keepdims=True).clip(min=1)
        if reading == "payoffs":  # mean (S - payoff)^2 / 4, where S is +1 for the first option and else -1
            energy = (count * mean).sum(axis=1, keepdims=True) / (trials * unit) * np.array([0, 1])
        elif reading == "stakes":  # the sum of |payoff| over the trials that wanted another option
            energy = -count * mean / unit
        else:  # the same sum, with payoffs measured from their mean and in their standard deviations
            gap = mean - np.take_along_axis(mean, count.argmax(axis=1)[:, None], axis=1)  # keeps equals exact
            gap -= (count * gap).sum(axis=1, keepdims=True) / trials
            deviation = np.sqrt((squares + count * gap**2).sum(axis=1, keepdims=True) / trials)
            energy = -count * gap / np.where(deviation > 0, deviation, 1)
        return np.asarray(energy - energy.min(axis=1, keepdims=True))

    def state(self) -> State:
        return {"totals": self.totals, "recent": self.recent, "trials": self.trials}

    def check(self) -> None:
        sizes = self.totals[..., [_COUNT, _SQUARES]]
        sound = np.isfinite(self.totals).all() and (sizes >= 0).all() and np.isfinite(self.recent).all()
        sound &= np.isin(self.recent[..., 0], range(self.totals.shape[1])).all()
        require(
            sound and 0 <= self.trials.min() <= self.trials.max() < 2**53, "snapshot: its history is damaged"
        )


@kernel
def _add(totals: Floats, recent: Floats, trials: Ints, members: Ints, option: Ints, payoff: Floats) -> None:
    window = recent.shape[1]
    for row, member in enumerate(members):
        if window:
            recent[member, trials[member] % window] = (float(option[row]), payoff[row])
            totals[member] = 0
            for chosen, paid in recent[member, : trials[member] + 1]:
                _count(totals[member, int(chosen)], paid)
        else:
            _count(totals[member, option[row]], payoff[row])
        trials[member] += 1


@lean_kernel
def _count(totals: Floats, payoff: float) -> None:
    """Welford's update."""
    surprise = payoff - totals[_MEAN]
    totals[_COUNT] += 1
    totals[_MEAN] += surprise / totals[_COUNT]
    totals[_SQUARES] += surprise * (payoff - totals[_MEAN])
