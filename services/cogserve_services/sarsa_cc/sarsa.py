"""SARSA, the paper's Eq. 1: Q(s, a) += alpha x (r + gamma x Q(s', a') - Q(s, a))."""

from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import GOES_ON, TRUNCATED, Bools, Endings, Floats, Ints, Keys
from cogserve_services.numerics.compiled import kernel
from cogserve_services.sarsa_cc.network import Singles
from cogserve_services.sarsa_cc.values import Menu, Minds, join, look_up, pick, update


class Seen(NamedTuple):
    """Coded situations."""

    observation: Singles
    key: Keys
    option_set: Ints

    def rows(self, chosen: Bools) -> "Seen":
        return Seen(self.observation[chosen], self.key[chosen], self.option_set[chosen])


class Step(NamedTuple):
    """Coded transitions."""

    before: Seen
    option: Ints
    reward: Floats
    ending: Endings
    after: Seen

    def rows(self, chosen: Bools) -> "Step":
        middle = self.option[chosen], self.reward[chosen], self.ending[chosen]
        return Step(self.before.rows(chosen), *middle, self.after.rows(chosen))


class Waiting(NamedTuple):
    """Each member's last step, until the next one shows which a' was really taken."""

    waits: Bools
    pattern: Singles
    keys: Keys  # [member, 3]: the hashes of s, a and s'
    amounts: Floats  # [member, 2]: Q(s, a) and r


def new_waiting(size: int, inputs: int) -> Waiting:
    pattern, keys = np.zeros((size, inputs), np.float32), np.zeros((size, 3), np.uint64)
    return Waiting(np.zeros(size, bool), pattern, keys, np.zeros((size, 2)))


@kernel
def choose(minds: Minds, menu: Menu, members: Ints, now: Seen, streams: Keys, greedy: bool) -> Ints:
    """A greedy choice ignores the cache, and draws nothing."""
    choices = np.empty(len(members), np.int64)
    for row, member in enumerate(members):
        q = _values(minds, menu, member, now, row, not greedy)
        choices[row] = pick(q, minds.parameters, streams, member, greedy)
    return choices


@kernel
def learn(minds: Minds, menu: Menu, waiting: Waiting, members: Ints, step: Step, sequential: bool) -> None:
    """Each member's cache has room for two more entries."""
    before, option, reward, ending, after = step
    waits, patterns, keys, amounts = waiting
    for row, member in enumerate(members):
        gamma, s, a = minds.parameters.discount[member], before.key[row], menu.keys[option[row]]
        q = _values(minds, menu, member, before, row, True)[option[row] - menu.first[before.option_set[row]]]
        if waits[member] and keys[member, 2] == s:  # they differ if an episode was abandoned
            last_q, target = amounts[member, 0], amounts[member, 1] + gamma * q
            update(minds, member, keys[member, 0], keys[member, 1], patterns[member], last_q, target)

        join(before.observation[row], menu.inputs[option[row]], patterns[member])
        waits[member] = sequential and ending[row] == GOES_ON
        if waits[member]:
            keys[member, 0], keys[member, 1], keys[member, 2] = s, a, after.key[row]
            amounts[member, 0], amounts[member, 1] = q, reward[row]
            continue
        target = reward[row]
        if sequential and ending[row] == TRUNCATED and menu.size[after.option_set[row]]:
            target += gamma * _values(minds, menu, member, after, row, True).max()  # no a' will come
        update(minds, member, s, a, patterns[member], q, target)


@kernel
def _values(minds: Minds, menu: Menu, member: int, seen: Seen, row: int, cached: bool) -> Floats:
    return look_up(minds, menu, member, seen.option_set[row], seen.observation[row], seen.key[row], cached)
