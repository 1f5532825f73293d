"""A short cut for a standard agent that is alone in its cohort, as a live one is."""

from typing import Any

import numpy as np

from cogserve_api.arrays import Floats
from cogserve_api.errors import require
from cogserve_services.ibl.by_attribute import AttributeMemory
from cogserve_services.ibl.choice import Highest, blur_lapses
from cogserve_services.ibl.fast import deciding, storage
from cogserve_services.ibl.fast.storage import Storage
from cogserve_services.interfaces import Situation, State
from cogserve_services.numerics.compiled import kernel, lean_kernel, unsigned
from cogserve_services.streams import best

_NO_ROOM = -1


class Alone:
    def __init__(self, memory: AttributeMemory, rule: Highest) -> None:
        self.memory, self.options, self.lapse = memory, memory.options, rule.lapse
        self.expectations: Floats = np.zeros(0)  # the values at its latest choice, if they are known

    def choose(self, situation: Situation) -> int:
        if self.memory.comparer.looks_up:
            self.memory.check(situation)
        observation, option_set = situation.observation, situation.option_set.item()
        values = self.expectations = np.empty(self.options.count.item(option_set))
        while (
            position := _choose(self.memory.bundle(), self.lapse, observation, option_set, values)
        ) == _NO_ROOM:
            self.memory.make_room(len(values))
        return position

    def learn(self, before: Situation, option: int, reward: float) -> None:
        while not _learn(self.memory.bundle(), before.observation, option, reward):
            self.memory.make_room(1)

    def state(self) -> State:
        return {"expectations": self.expectations}

    def restore(self, saved: State) -> None:
        """Takes its own part out of `saved`."""
        self.expectations = saved.pop("expectations", self.expectations)
        sound = self.expectations.dtype == np.float64 and self.expectations.ndim == 1
        require(sound, "snapshot: its expectations are damaged")


@kernel
def _choose(bundle: Any, lapse: Floats, observation: Floats, option_set: int, values: Floats) -> int:
    """The choice, unless memory lacks room for default utilities. It writes the options' `values`."""
    held, clocks = bundle.content.memory, bundle.content.clocks
    if not _has_room(held, len(values)):
        return _NO_ROOM
    only, option_sets, not_greedy = np.zeros(1, np.int64), np.full(1, option_set), np.zeros(0, np.uint64)
    blended = deciding.value_options(bundle, only, observation, option_sets, not_greedy, len(values))
    for position in range(len(values)):
        values[position] = blended[0, position]
    blur_lapses(blended, lapse, clocks.streams, only)
    return best(blended[0], clocks.streams, 0)


@kernel
def _learn(bundle: Any, observation: Floats, option: int, reward: float) -> bool:
    """Store the outcome, unless memory lacks room for it."""
    held, _, _, options, clocks, _ = bundle.content
    if not _has_room(held, 1):
        return False
    features = np.empty(held.features.shape[2])
    deciding.store_choice(held, options, clocks, unsigned(0), observation[0], option, reward, features)
    return True


@lean_kernel
def _has_room(held: Storage, more: int) -> bool:
    instances, occurrences = held.instances[0], storage.most_occurrences(held)
    return bool(instances + more <= held.key.shape[1] and occurrences + more <= held.time.shape[1])
