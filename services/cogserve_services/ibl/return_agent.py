"""The standard IBL agent where a choice changes what comes later."""

import numpy as np

from cogserve_api.arrays import Floats, Ints
from cogserve_api.errors import Unimplemented
from cogserve_api.sealed import nest, take_nested
from cogserve_services.compiled import kernel, unsigned
from cogserve_services.ibl.agent import IblAgent
from cogserve_services.ibl.credit import Credit, Experience, demonstrated_returns
from cogserve_services.ibl.fast.storage import Memory, remember
from cogserve_services.interfaces import Cohort, Situation, State, Transitions
from cogserve_specs.agents.ibl import IblSpec

_NO_DELAY = "delayed feedback needs 'utility: reward'"


class ReturnIbl(IblAgent):
    """It stores an episode's choices when the episode ends, each with its return and at its own time."""

    def __init__(self, spec: IblSpec, cohort: Cohort) -> None:
        super().__init__(spec, cohort)
        self.credit = Credit(cohort.size, len(self.encoding.partial_names), spec.discount)
        task = cohort.task
        if task.HasField("reward_low") and task.HasField("reward_high"):
            # A discounted success pays less than the highest reward, and would lose to every untried option.
            hopeful = 0.25 * task.reward_low + 0.75 * task.reward_high
            self.parameters.default_utility[np.isnan(cohort.parameters["default_utility"])] = hopeful

    def learn(self, members: Ints, transitions: Transitions) -> None:
        now = self.clocks.now[members]
        self.clocks.learned_at[members] = np.maximum(self.clocks.learned_at[members], now)
        latest = Experience(*self.encoding.chosen(self.options, transitions), transitions.reward, now)
        owners, due = self.credit.settle(members, latest, transitions.ending)
        if len(owners):
            self._make_room(int(np.bincount(owners).max()))
            _remember_all(self.memory, owners, due)
            self.clocks.stream_at_choice[owners] = 0

    def expected_reward(self, member: int, situation: Situation, position: int) -> float:
        raise Unimplemented(_NO_DELAY)

    def revise(self, member: int, choices_ago: int, reward: float) -> None:
        raise Unimplemented(_NO_DELAY)

    def forget(self, member: int, keep_priors: bool) -> None:
        super().forget(member, keep_priors)
        self.credit.count[member] = 0

    def state(self) -> State:
        return super().state() | nest("credit", self.credit.state())

    def restore(self, saved: State) -> None:
        uncredited = take_nested(saved, "credit")
        super().restore(saved)
        self.credit.restore(uncredited, self.clocks.learned_at)

    def _utilities(self, demonstration: Transitions) -> Floats:
        return demonstrated_returns(demonstration.reward, demonstration.ending, self.credit.discount)


@kernel
def _remember_all(memory: Memory, owners: Ints, due: Experience) -> None:
    for row, member in enumerate(owners):
        remember(
            memory, unsigned(member), due.key[row], due.features[row], due.utility[row], due.time[row], 0
        )
