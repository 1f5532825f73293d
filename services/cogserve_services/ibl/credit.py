"""What a choice is remembered with: its own reward, or the discounted rewards that followed it."""

from abc import ABC, abstractmethod

import numpy as np

from cogserve_api.arrays import GOES_ON, TERMINATED, Endings, Floats, Ints, grown
from cogserve_api.errors import require
from cogserve_services.ibl.memory import Experience, Memory
from cogserve_services.interfaces import State, Transitions, grown_length, overwrite, take
from cogserve_services.numerics.compiled import kernel

LONGEST_WAIT = 10_000
"""The steps after which an episode that has not ended is credited as if cut short."""


class Credit(ABC):
    def __init__(self, memory: Memory) -> None:
        self.memory = memory

    @abstractmethod
    def give(self, members: Ints, transitions: Transitions) -> None:
        """Take each member's latest choice and reward, and store what is due."""

    @abstractmethod
    def utilities(self, demonstration: Transitions) -> Floats:
        """For recorded episodes laid end to end."""


class OwnReward(Credit):
    def give(self, members: Ints, transitions: Transitions) -> None:
        self.memory.store_rewards(members, transitions)

    def utilities(self, demonstration: Transitions) -> Floats:
        return demonstration.reward


class Returns(Credit):
    """An episode's choices are stored when it ends, each at its own time, with G_t = r_t + gamma G_t+1.

    After a terminal step G is 0. An episode that was cut short is taken to go on paying its mean reward.
    """

    def __init__(self, memory: Memory, discount: float) -> None:
        super().__init__(memory)
        members, features = len(memory.clocks.now), len(memory.encoding.partial_names)
        self.discount, self.count, shape = discount, np.zeros(members, np.int64), (members, 0)
        self.held = Experience(
            np.zeros(shape, np.uint64),
            np.zeros((*shape, features)),
            np.zeros(shape),
            np.zeros(shape, np.int64),
        )

    def give(self, members: Ints, transitions: Transitions) -> None:
        rows, latest = self.memory.experience(members, transitions)
        members, ending = members[rows], transitions.ending[rows]
        if not len(members):
            return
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
        if len(owners):
            self.memory.store(
                owners, due._replace(utility=returns(due.utility, ends, ending[over], self.discount))
            )

    def utilities(self, demonstration: Transitions) -> Floats:
        ending = demonstration.ending
        ends = np.append(np.flatnonzero(ending[:-1]) + 1, len(ending))
        return returns(demonstration.reward, ends, ending[ends - 1], self.discount)

    def forget(self, member: int) -> None:
        self.count[member] = 0

    def state(self) -> State:
        return self.held._asdict() | {"count": self.count}

    def restore(self, saved: State) -> None:
        damaged = "snapshot: its uncredited choices are damaged"
        overwrite({"count": self.count}, take(saved, "count"))
        count, length = self.count, grown_length(self.held._asdict(), saved, damaged)
        in_the_past = (saved["time"] >= 0) & (saved["time"] <= self.memory.latest_times()[:, None])
        require(((count >= 0) & (count <= length)).all(), damaged)
        require(in_the_past[np.arange(length) < count[:, None]].all(), damaged)
        self.held = Experience(**saved)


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
