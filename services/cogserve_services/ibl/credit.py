"""Return-based utilities: a choice is remembered with the discounted rewards that followed it.

    G_t = r_t + gamma G_t+1

After a terminal step G is 0. An episode that was cut short is taken to go on paying its mean reward.
"""

from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import GOES_ON, TERMINATED, Endings, Floats, Ints, Keys, grown
from cogserve_api.errors import require
from cogserve_services.compiled import kernel
from cogserve_services.interfaces import State, grown_length, overwrite, take

LONGEST_WAIT = 10_000
"""The steps after which an episode that has not ended is credited as if cut short."""


class Experience(NamedTuple):
    """Choices with their utilities: a row for each, or a row for each member and a column for each step."""

    key: Keys
    features: Floats
    utility: Floats
    time: Ints


class Credit:
    """Holds each member's choices until its episode ends."""

    def __init__(self, members: int, features: int, discount: float) -> None:
        self.discount, self.count = discount, np.zeros(members, np.int64)
        shape = (members, 0)
        self.held = Experience(
            np.zeros(shape, np.uint64),
            np.zeros((*shape, features)),
            np.zeros(shape),
            np.zeros(shape, np.int64),
        )

    def settle(self, members: Ints, latest: Experience, ending: Endings) -> tuple[Ints, Experience]:
        """Take each member's latest choice and reward. Gives the choices now credited, and whose they are."""
        if not self.discount:
            return members, latest
        needed = int(self.count[members].max()) + 1
        if needed > self.held.key.shape[1]:
            self.held = Experience._make(grown(column, needed, axis=1) for column in self.held)
        for column, values in zip(self.held, latest, strict=True):
            column[members, self.count[members]] = values
        self.count[members] += 1
        over = (ending != GOES_ON) | (self.count[members] >= LONGEST_WAIT)
        counts = self.count[members[over]]
        self.count[members[over]] = 0
        owners, ends = np.repeat(members[over], counts), counts.cumsum()
        step = np.arange(len(owners)) - np.repeat(ends - counts, counts)
        due = Experience._make(column[owners, step] for column in self.held)
        return owners, due._replace(utility=returns(due.utility, ends, ending[over], self.discount))

    def state(self) -> State:
        return self.held._asdict() | {"count": self.count}

    def restore(self, saved: State, now: Ints) -> None:
        damaged = "snapshot: its uncredited choices are damaged"
        overwrite({"count": self.count}, take(saved, "count"))
        count, length = self.count, grown_length(self.held._asdict(), saved, damaged)
        in_the_past = (saved["time"] >= 0) & (saved["time"] <= now[:, None])
        require(((count >= 0) & (count <= length)).all(), damaged)
        require(in_the_past[np.arange(length) < count[:, None]].all(), damaged)
        self.held = Experience(**saved)


def demonstrated_returns(reward: Floats, ending: Endings, discount: float) -> Floats:
    """For recorded episodes laid end to end."""
    ends = np.append(np.flatnonzero(ending[:-1]) + 1, len(ending))
    return returns(reward, ends, ending[ends - 1], discount)


@kernel
def returns(reward: Floats, ends: Ints, ending: Endings, discount: float) -> Floats:
    """G for each step of episodes laid end to end. Episode e stops short of row `ends[e]`."""
    worth, start = np.empty(len(reward)), 0
    for episode, end in enumerate(ends):
        later = 0.0
        if ending[episode] != TERMINATED and discount < 1:
            later = reward[start:end].mean() / (1 - discount)
        for step in range(end - 1, start - 1, -1):
            later = worth[step] = reward[step] + discount * later
        start = end
    return worth
