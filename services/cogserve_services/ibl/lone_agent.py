"""The standard IBL agent in a cohort of one, such as a live agent.

Its arithmetic takes less time than handing thirty arrays to compiled code does, so they are bundled once.
"""

from typing import Any

import numpy as np

from cogserve_api.arrays import Floats, Ints
from cogserve_api.errors import require
from cogserve_services.bundles import bundle
from cogserve_services.compiled import kernel, lean_kernel, unsigned
from cogserve_services.ibl.agent import IblAgent
from cogserve_services.ibl.fast import deciding, storage
from cogserve_services.ibl.fast.storage import Memory
from cogserve_services.interfaces import Cohort, Situation, State
from cogserve_services.streams import best
from cogserve_specs.agents.ibl import IblSpec

FIRST_INSTANCES, FIRST_OCCURRENCES = 32, 128
_NO_ROOM = -1


class LoneIbl(IblAgent):
    def __init__(self, spec: IblSpec, cohort: Cohort) -> None:
        super().__init__(spec, cohort, room=(FIRST_INSTANCES, FIRST_OCCURRENCES))
        self.expectations: Floats = np.zeros(0)  # the values at its latest choice, if they are known
        self._bundled: tuple[Memory | None, Ints | None, Ints | None] = (None, None, None)

    def choose(self, members: Ints, situation: Situation) -> Ints:
        return np.array([self.choose_alone(situation)])

    def choose_alone(self, situation: Situation) -> int:
        observation, option_set = situation.observation, situation.option_set.item()
        values = self.expectations = np.empty(self.options.count.item(option_set))
        while (position := _choose(self._model_bundle(), observation, option_set, values)) == _NO_ROOM:
            self._make_room(len(values))
        return position

    def learn_alone(
        self, before: Situation, option: int, reward: float, ending: int, after: Situation
    ) -> None:
        while not _learn(self._model_bundle(), before.observation, option, reward):
            self._make_room(1)

    def expected_reward(self, member: int, situation: Situation, position: int) -> float:
        if position < len(self.expectations) and self.expectations[position] < np.inf:
            return float(self.expectations[position])
        return super().expected_reward(member, situation, position)

    def state(self) -> State:
        return super().state() | {"expectations": self.expectations}

    def restore(self, saved: State) -> None:
        self.expectations = saved.pop("expectations", self.expectations)
        sound = self.expectations.dtype == np.float64 and self.expectations.ndim == 1
        require(sound, "snapshot: its expectations are damaged")
        super().restore(saved)

    def _make_room(self, more: int) -> None:
        self._forget_sizes()  # the kernels here store without counting
        super()._make_room(more)

    def _model_bundle(self) -> Any:
        """It is made anew when any of its arrays has been replaced by a larger one."""
        held, first, action = self._bundled
        if held is not self.memory or first is not self.options.first or action is not self.options.action:
            self.tabulate_ages(self.memory.time.shape[1] + 2)
            model = (self.memory, *self._model(), self.clocks, self.lapse, self.spec.store_default)
            self._bundle = bundle(model)
            self._bundled = self.memory, self.options.first, self.options.action
        return self._bundle


@kernel
def _choose(model: Any, observation: Floats, option_set: int, values: Floats) -> int:
    """The choice, unless memory lacks room for default utilities. It writes the options' `values`."""
    held, parameters, similarities, options, clocks, lapse, store_default = model.content
    if not _has_room(held, len(values)):
        return _NO_ROOM
    only, option_sets, not_greedy = np.zeros(1, np.int64), np.full(1, option_set), np.zeros(0, np.uint64)
    shown = (only, observation, option_sets)
    blended = deciding.value_options(
        held, parameters, similarities, options, clocks, *shown, store_default, not_greedy, len(values)
    )
    for position in range(len(values)):
        values[position] = blended[0, position]
    deciding.blur_lapses(blended, lapse, clocks.streams, only)
    return best(blended[0], clocks.streams, 0)


@kernel
def _learn(model: Any, observation: Floats, option: int, reward: float) -> bool:
    """Store the outcome, unless memory lacks room for it."""
    held, _, _, options, clocks, _, _ = model.content
    if not _has_room(held, 1):
        return False
    features = np.empty(held.features.shape[2])
    deciding.store_choice(held, options, clocks, unsigned(0), observation[0], option, reward, features)
    return True


@lean_kernel
def _has_room(held: Memory, more: int) -> bool:
    instances, occurrences = held.instances[0], storage.most_occurrences(held)
    return bool(instances + more <= held.key.shape[1] and occurrences + more <= held.time.shape[1])
