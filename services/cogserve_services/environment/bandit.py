"""Repeated choice among options with fixed payoff distributions."""

import numpy as np

from cogserve_api.arrays import TERMINATED, Endings, Floats, Ints, Keys
from cogserve_api.options import OptionTable
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_services.compiled import kernel, lean_kernel
from cogserve_services.interfaces import Outcome, Situation, State, Task
from cogserve_services.streams import normal, open_streams, uniform
from cogserve_specs.tasks.bandit import BanditSpec


class Bandit(Task[BanditSpec]):
    def __init__(self, spec: BanditSpec, keys: Keys) -> None:
        labels = list(spec.options)
        lotteries = [arm.lottery() for arm in spec.options.values()]
        self.sd = np.array([arm.sd for arm in spec.options.values()], np.float64)
        self.payoffs = np.zeros((len(labels), max(len(payoffs) for payoffs, _ in lotteries)))
        self.cumulative = np.ones_like(self.payoffs)
        for arm, (payoffs, probabilities) in enumerate(lotteries):
            self.payoffs[arm, : len(payoffs)] = payoffs
            self.cumulative[arm, : len(payoffs) - 1] = np.cumsum(probabilities[:-1])
        self.info = TaskInfo(
            actions=labels,
            measures=[f"share_{label}" for label in labels],
            max_steps=spec.trials,
            reward_low=min(
                min(payoffs) - 3 * sd for (payoffs, _), sd in zip(lotteries, self.sd, strict=True)
            ),
            reward_high=max(
                max(payoffs) + 3 * sd for (payoffs, _), sd in zip(lotteries, self.sd, strict=True)
            ),
            forgone=spec.forgone,
        )
        self.options = OptionTable(self.info)
        self.options.add(labels)  # the only set, so a row is also an arm
        self.streams = open_streams(keys, "payoffs")
        self.trial = np.zeros(len(keys), np.int64)
        self.picks = np.zeros((len(keys), len(labels)), np.int64)

    def reset(self, members: Ints, cases: Ints | None) -> None:
        self.trial[members] = 0
        self.picks[members] = 0

    def observe(self, members: Ints) -> Situation:
        return Situation(np.empty((len(members), 0)), np.zeros(len(members), np.int64))

    def step(self, members: Ints, option: Ints) -> Outcome:
        ending = _count(self.trial, self.picks, members, option, self.info.max_steps)
        arms = (self.payoffs, self.cumulative, self.sd)
        if not self.info.forgone:
            return Outcome(_pull(arms, self.streams, members, option), ending)
        forgone = np.column_stack(
            [_pull(arms, self.streams, members, np.full_like(option, arm)) for arm in range(len(self.sd))]
        )
        return Outcome(forgone[np.arange(len(members)), option], ending, forgone=forgone)

    def measure(self, members: Ints) -> Floats:
        return self.picks[members] / self.info.max_steps

    def state(self) -> State:
        return {"streams": self.streams, "trial": self.trial, "picks": self.picks}


@kernel
def _count(trial: Ints, picks: Ints, members: Ints, arm: Ints, trials: int) -> Endings:
    ending = np.zeros(len(members), np.uint8)
    for row, member in enumerate(members):
        picks[member, arm[row]] += 1
        trial[member] += 1
        if trial[member] >= trials:
            ending[row] = TERMINATED
    return ending


@kernel
def _pull(arms: tuple[Floats, Floats, Floats], streams: Keys, members: Ints, arm: Ints) -> Floats:
    payoffs, cumulative, sd = arms
    paid = np.empty(len(members))
    for row, member in enumerate(members):
        paid[row] = payoffs[arm[row], _outcome(cumulative, arm[row], uniform(streams, member))]
        if sd[arm[row]] > 0:
            paid[row] += sd[arm[row]] * normal(streams, member)
    return paid


@lean_kernel
def _outcome(cumulative: Floats, arm: int, draw: float) -> int:
    passed = 0
    for outcome in range(cumulative.shape[1]):
        passed += cumulative[arm, outcome] < draw  # counting, where a branch would be mispredicted
    return passed
