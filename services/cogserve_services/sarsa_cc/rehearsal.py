"""Going over remembered steps again, so that a value rests on more than the latest batch.

    on a sequential task    G_t = r_t + gamma ((1 - lambda) Q(s', a') + lambda G_t+1)
    on independent trials   G = the mean of the option's remembered rewards and of some hoped-for ones

Without it each batch overwrites the last, and one bad draw keeps a good risky option from being tried again.
"""

from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import GOES_ON, TERMINATED, Endings, Floats, Ints, Keys, grown
from cogserve_api.errors import require
from cogserve_services.interfaces import State, grown_length, overwrite, take
from cogserve_services.numerics.compiled import kernel, lean_kernel
from cogserve_services.sarsa_cc.network import Singles, predict
from cogserve_services.sarsa_cc.sarsa import Step
from cogserve_services.sarsa_cc.values import Menu, Minds, join

LAMBDA = 0.8
HOPE, FEWEST_TRIALS = 0.25, 64
"""After n trials, HOPE x sqrt(n) imagined rewards at the top of the range count towards each option. So one
that has seldom been tried looks ever better, until it is tried again."""


class Remembered(NamedTuple):
    """A ring of steps for each member, laid out as [member, step]."""

    keys: Keys  # the hashes of s, a and s'
    patterns: Singles
    reward: Floats
    ending: Endings


class Rehearsal:
    def __init__(self, members: int, inputs: int, capacity: int, sequential: bool) -> None:
        self.capacity, self.sequential, self.added = capacity, sequential, np.zeros(members, np.int64)
        self.steps = Remembered(
            np.zeros((members, 0, 3), np.uint64),
            np.zeros((members, 0, inputs), np.float32),
            np.zeros((members, 0)),
            np.zeros((members, 0), np.uint8),
        )

    def remember(self, minds: Minds, menu: Menu, members: Ints, step: Step) -> Step:
        """Gives the step to learn from: on independent trials, with G in place of its reward."""
        if (needed := min(int(self.added[members].max()) + 1, self.capacity)) > self.steps.reward.shape[1]:
            self.steps = Remembered._make(grown(column, needed, axis=1) for column in self.steps)
        _remember(self.steps, self.added, self.capacity, menu, members, step)
        if self.sequential:
            return step
        return step._replace(reward=_latest_means(self.steps, self.added, self.capacity, minds, members))

    def lesson(self, minds: Minds, member: int) -> tuple[Singles, Floats]:
        """Each distinct pattern that the member remembers, with the value that it should now have."""
        order = np.arange(max(self.added[member] - self.capacity, 0), self.added[member]) % self.capacity
        steps = Remembered._make(column[member, order] for column in self.steps)
        parameters = minds.parameters
        middle, span = parameters.middle[member], parameters.span[member]
        q = middle + span * predict(minds.networks, member, steps.patterns)
        pairs = steps.keys[:, 0] ^ steps.keys[:, 1]
        _, first, pattern, count = np.unique(
            pairs, return_index=True, return_inverse=True, return_counts=True
        )
        if not self.sequential:
            _, situation, trials = np.unique(steps.keys[:, 0], return_inverse=True, return_counts=True)
            total = np.bincount(pattern, steps.reward).astype(np.float64)
            values = _hopeful_mean(total, count, trials[situation[first]], middle + span / 2)
            return steps.patterns[first], values if parameters.learning_rate[member] else q[first]
        returns = np.bincount(pattern, lambda_returns(steps, q, parameters.discount[member])) / count
        return steps.patterns[first], q[first] + parameters.learning_rate[member] * (returns - q[first])

    def state(self) -> State:
        return self.steps._asdict() | {"added": self.added}

    def restore(self, saved: State) -> None:
        damaged = "snapshot: its remembered steps are damaged"
        overwrite({"added": self.added}, take(saved, "added"))
        room = grown_length(self.steps._asdict(), saved, damaged)
        held = np.minimum(self.added, self.capacity)
        require(((held >= 0) & (held <= room) & (self.added < 1 << 62)).all(), damaged)
        require(all(np.isfinite(column).all() for column in saved.values()), damaged)
        self.steps = Remembered(**saved)


@kernel
def lambda_returns(steps: Remembered, q: Floats, gamma: float) -> Floats:
    """For one member's steps in order. A step whose sequel is not among them keeps its value."""
    returns = q.copy()
    for t in range(len(q) - 1, -1, -1):
        if steps.ending[t] == TERMINATED:
            returns[t] = steps.reward[t]
        elif steps.ending[t] == GOES_ON and t + 1 < len(q) and steps.keys[t, 2] == steps.keys[t + 1, 0]:
            returns[t] = steps.reward[t] + gamma * ((1 - LAMBDA) * q[t + 1] + LAMBDA * returns[t + 1])
    return returns


@kernel
def _hopeful_mean(total: Floats, count: Ints, trials: Ints, top: Floats | float) -> Floats:
    """`trials` counts the situation's, whichever option was taken."""
    hoped_for = HOPE * np.sqrt(np.maximum(trials, FEWEST_TRIALS))
    return (total + hoped_for * top) / (count + hoped_for)


@kernel
def _latest_means(steps: Remembered, added: Ints, capacity: int, minds: Minds, members: Ints) -> Floats:
    """G for the pattern of each member's latest step."""
    total, count, trials = np.zeros(len(members)), np.zeros_like(members), np.zeros_like(members)
    for row, member in enumerate(members):
        keys, latest = steps.keys[member], (added[member] - 1) % capacity
        for place in range(min(added[member], capacity)):
            if keys[place, 0] == keys[latest, 0]:
                trials[row] += 1
                if keys[place, 1] == keys[latest, 1]:
                    total[row] += steps.reward[member, place]
                    count[row] += 1
    top = minds.parameters.middle[members] + minds.parameters.span[members] / 2
    return _hopeful_mean(total, count, trials, top)


@lean_kernel
def _remember(steps: Remembered, added: Ints, capacity: int, menu: Menu, members: Ints, step: Step) -> None:
    before, option, reward, ending, after = step
    for row, member in enumerate(members):
        place = added[member] % capacity
        keys = steps.keys[member, place]
        keys[0], keys[1], keys[2] = before.key[row], menu.keys[option[row]], after.key[row]
        join(before.observation[row], menu.inputs[option[row]], steps.patterns[member, place])
        steps.reward[member, place], steps.ending[member, place] = reward[row], ending[row]
        added[member] += 1
