"""One step of look-ahead through the task's model, learned by TD-leaf (Baxter, Tridgell and Weaver 1998).

The network values the leaves, states with their option inputs at zero, and an option is worth
Q(s, a) = sum over s' of P(s' | s, a) x (r(s') + gamma x V(s')).

An episode's last step teaches nothing. The model pays for what is solved, and running out of steps is no
property of the leaf: counting it against the leaf made learning worse.
"""

import numpy as np

from cogserve_api.arrays import Floats, Ints, Keys
from cogserve_services.compiled import kernel
from cogserve_services.sarsa_cc.coding import Coding
from cogserve_services.sarsa_cc.model import Model
from cogserve_services.sarsa_cc.values import Menu, Minds, look_up, new_menu, pick, update

LEAF = np.uint64(1)
"""Stands for the observation in a leaf's cache key, whose other half is the state's hash."""


class LookAhead:
    """A whole model, ready to be searched."""

    def __init__(self, model: Model, coding: Coding, size: int) -> None:
        inputs, keys = coding.observations(model.observation)
        inputs = np.pad(inputs, [(0, 0), (0, coding.inputs - inputs.shape[1])])
        self.model, self.leaves = model, new_menu(size, np.array([0]), np.array([len(keys)]), inputs, keys)
        self._state_of = {key: state for state, key in enumerate(keys.tolist())}
        self._options = np.append(np.diff(model.first), 0)

    def states(self, keys: Keys, options: Ints) -> Ints:
        """The state that has each observation and so many options, or -1 where the model has none."""
        states = np.array([self._state_of.get(key, -1) for key in keys.tolist()], np.int64)
        return np.where((self._options[states] == options) & (options > 0), states, -1)


@kernel
def search(minds: Minds, leaves: Menu, model: Model, member: int, state: int, cached: bool) -> Floats:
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
    minds: Minds, leaves: Menu, model: Model, members: Ints, states: Ints, streams: Keys, greedy: bool
) -> Ints:
    """As `sarsa.choose`."""
    choices = np.empty(len(members), np.int64)
    for row, member in enumerate(members):
        q = search(minds, leaves, model, member, states[row], not greedy)
        choices[row] = pick(q, minds.parameters, streams, member, greedy)
    return choices


@kernel
def learn(minds: Minds, leaves: Menu, model: Model, members: Ints, reached: Ints) -> None:
    """The leaf that play reached moves towards the result of the next search, which starts from it."""
    for row, member in enumerate(members):
        leaf = reached[row]
        target = search(minds, leaves, model, member, leaf, True).max()
        value = _leaf_values(minds, leaves, member, True)[leaf]
        update(minds, member, LEAF, leaves.keys[leaf], leaves.inputs[leaf], value, target)


@kernel
def _leaf_values(minds: Minds, leaves: Menu, member: int, cached: bool) -> Floats:
    return look_up(minds, leaves, member, 0, np.empty(0, np.float32), LEAF, cached)
