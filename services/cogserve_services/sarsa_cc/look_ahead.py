"""One step of look-ahead through the task's model, learned by TD-leaf (Baxter, Tridgell and Weaver 1998).

The network values the leaves, states with their option inputs at zero, and an option is worth
Q(s, a) = sum over s' of P(s' | s, a) x (r(s') + gamma x V(s')).

An episode's last step teaches nothing. The model pays for what is solved, and running out of steps is no
property of the leaf: counting it against the leaf made learning worse.
"""

import numpy as np

from cogserve_api.arrays import Floats, Ints, Keys
from cogserve_api.options import OptionTable
from cogserve_services.numerics.compiled import kernel
from cogserve_services.sarsa_cc.coding import Coding
from cogserve_services.sarsa_cc.model import TaskModel
from cogserve_services.sarsa_cc.sarsa import Seen
from cogserve_services.sarsa_cc.values import Menu, Minds, look_up, new_menu, pick, update

LEAF = np.uint64(1)
"""Stands for the observation in a leaf's cache key, whose other half is the state's hash."""


class LookAhead:
    """A whole model, ready to be searched."""

    def __init__(self, model: TaskModel, coding: Coding, table: OptionTable, size: int) -> None:
        inputs, keys = coding.observations(model.observation)
        inputs = np.pad(inputs, [(0, 0), (0, coding.inputs - inputs.shape[1])])
        self.model, self.leaves = model, new_menu(size, np.array([0]), np.array([len(keys)]), inputs, keys)
        self._coding, self._table = coding, table
        deciding = np.flatnonzero(np.diff(model.first))
        self._state_of = dict(zip(keys[deciding].tolist(), deciding.tolist(), strict=True))

    def states(self, seen: Seen) -> Ints:
        """The state with each observation, or -1 where the model has none that needs a decision."""
        return np.array([self._state_of.get(key, -1) for key in seen.key.tolist()], np.int64)

    def locate(self, seen: Seen) -> tuple[Ints, Ints]:
        """As `states`, but also -1 where an option is new to the model; and each option's place in it."""
        states, table = self.states(seen), self._table
        keys = self._coding.options()[1] if self._coding.described else np.zeros(0, np.uint64)
        return states, _places(
            self.model, states, table.first[seen.option_set], table.count[seen.option_set], keys
        )


@kernel
def _places(model: TaskModel, states: Ints, first: Ints, count: Ints, keys: Keys) -> Ints:
    """The rows' places, end to end. A live caller may offer some of the options, in any order."""
    places, filled = np.empty(count.sum(), np.int64), 0
    for row, state in enumerate(states):
        if state < 0:
            continue
        known = model.key[model.first[state] : model.first[state + 1]]
        found = len(keys) > 0 or count[row] == len(known)
        for option in range(count[row]):
            place, tried = min(option, len(known) - 1), 0
            while len(keys) and tried < len(known) and known[place] != keys[first[row] + option]:
                place, tried = (place + 1) % len(known), tried + 1
            places[filled + option] = place
            if tried == len(known):
                found = False
                break
        if found:
            filled += count[row]
        else:
            states[row] = -1
    return places[:filled]


@kernel
def search(minds: Minds, leaves: Menu, model: TaskModel, member: int, state: int, cached: bool) -> Floats:
    """The value of each of a state's options."""
    gamma = minds.parameters.discount[member]
    arriving = _leaf_values(minds, leaves, member, cached)
    for leaf in range(len(arriving)):
        goes_on = model.first[leaf + 1] > model.first[leaf]
        arriving[leaf] = model.reward[leaf] + (gamma * arriving[leaf] if goes_on else 0.0)
    first = model.first[state]
    q = np.zeros(model.first[state + 1] - first)
    for option in range(len(q)):
        for branch in range(model.successor.shape[1]):
            q[option] += (
                model.probability[first + option, branch] * arriving[model.successor[first + option, branch]]
            )
    return q


@kernel
def choose(
    minds: Minds,
    leaves: Menu,
    model: TaskModel,
    members: Ints,
    offers: tuple[Ints, Ints, Ints],
    streams: Keys,
    greedy: bool,
) -> Ints:
    """As `sarsa.choose`. `offers` holds each row's state and number of options, then all their places."""
    states, count, places = offers
    choices, first = np.empty(len(members), np.int64), 0
    for row, member in enumerate(members):
        q = search(minds, leaves, model, member, states[row], not greedy)[places[first : first + count[row]]]
        choices[row] = pick(q, minds.parameters, streams, member, greedy)
        first += count[row]
    return choices


@kernel
def learn(minds: Minds, leaves: Menu, model: TaskModel, members: Ints, reached: Ints) -> None:
    """The leaf that play reached moves towards the result of the next search, which starts from it."""
    for row, member in enumerate(members):
        leaf = reached[row]
        target = search(minds, leaves, model, member, leaf, True).max()
        value = _leaf_values(minds, leaves, member, True)[leaf]
        update(minds, member, LEAF, leaves.keys[leaf], leaves.inputs[leaf], value, target)


@kernel
def _leaf_values(minds: Minds, leaves: Menu, member: int, cached: bool) -> Floats:
    return look_up(minds, leaves, member, 0, np.empty(0, np.float32), LEAF, cached)
