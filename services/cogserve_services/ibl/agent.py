"""A cohort of IBL agents: a memory, a way of giving credit and a choice rule."""

import math
from dataclasses import replace

import numpy as np

from cogserve_api.arrays import Ints, Keys
from cogserve_api.errors import FailedPrecondition, Unimplemented, require
from cogserve_api.live import Advance, Forget, MemoryEdit, Remember
from cogserve_api.sealed import nest, take_nested
from cogserve_api.v1.play_pb2 import Feature
from cogserve_services.ibl.by_attribute import AttributeMemory
from cogserve_services.ibl.by_situation import SituationMemory
from cogserve_services.ibl.choice import ChoiceRule, Highest, Softmax
from cogserve_services.ibl.credit import OwnReward, Returns
from cogserve_services.ibl.explanation import Blend, explain
from cogserve_services.ibl.fast import in_lockstep
from cogserve_services.ibl.fast.alone import Alone
from cogserve_services.ibl.memory import Experience, Memory
from cogserve_services.ibl.parameters import without_noise
from cogserve_services.interfaces import Cohort, Learner, Situation, State, Transitions, take
from cogserve_specs.agents.ibl import IblSpec
from cogserve_specs.agents.ibl_softmax import IblSoftmaxSpec


class IblAgent(Learner[IblSpec | IblSoftmaxSpec]):
    def __init__(self, spec: IblSpec | IblSoftmaxSpec, cohort: Cohort) -> None:
        self.rule: ChoiceRule
        if isinstance(spec, IblSpec):
            self.rule = Highest(cohort)
        else:
            self.rule, spec = Softmax(cohort), IblSpec(utility="reward")
            cohort = replace(cohort, parameters=without_noise(cohort.parameters))
        self.spec = spec = spec.on_task(cohort.task)
        self.memory = _memory(spec, cohort)
        self.credit = (
            Returns(self.memory, spec.discount) if spec.utility == "return" else OwnReward(self.memory)
        )
        self.alone = None
        match cohort.size, self.memory, self.credit, self.rule:
            case 1, AttributeMemory() as memory, OwnReward(), Highest() as rule:
                self.alone = Alone(memory, rule)

    def choose(self, members: Ints, situation: Situation) -> Ints:
        if self.alone:
            return np.array([self.alone.choose(situation)])
        values = self.memory.values(members, situation)
        return self.rule.choose(values, members, situation, self.memory.clocks.streams)

    def evaluate(self, members: Ints, situation: Situation, streams: Keys) -> Ints:
        values = self.memory.values(members, situation, streams)
        return self.rule.choose_greedily(values, members, situation, streams)

    def learn(self, members: Ints, transitions: Transitions) -> None:
        self.credit.give(members, transitions)
        self.rule.note(members, transitions)

    def choose_alone(self, situation: Situation) -> int:
        return self.alone.choose(situation) if self.alone else super().choose_alone(situation)

    def learn_alone(
        self, before: Situation, option: int, reward: float, ending: int, after: Situation
    ) -> None:
        if self.alone:
            self.alone.learn(before, option, reward)
        else:
            super().learn_alone(before, option, reward, ending, after)

    def watch(self, members: Ints, demonstration: Transitions) -> None:
        """Demonstrated choices are remembered as priors are, at time 0."""
        self.watch_in_time(members, demonstration, np.zeros(len(demonstration.reward), np.int64))

    def watch_in_time(self, members: Ints, demonstration: Transitions, times: Ints) -> None:
        chosen = self.memory.encoding.chosen(self.memory.options, demonstration)
        self.memory.show(members, Experience(*chosen, self.credit.utilities(demonstration), times))

    def explain(self, member: int, situation: Situation) -> list[Blend]:
        return explain(self.memory, member, situation)

    def takes(self, feature: Feature, value: float | str) -> bool:
        rule = self.spec.similarity.get(feature.name)
        only_compared = not self.spec.matching and (rule is None or rule.kind == "equality")
        return super().takes(feature, value) or (only_compared and not feature.continuous)

    def expected_reward(self, member: int, situation: Situation, position: int) -> float:
        self._revisable()
        if self.alone and position < len(self.alone.expectations):
            value = self.alone.expectations[position]
        else:
            value = self.explain(member, situation)[position].value
        require(
            math.isfinite(value),
            "result.reward: to delay the reward of an untried option, set a default_utility",
        )
        return float(value)

    def revise(self, member: int, choices_ago: int, reward: float) -> None:
        self._revisable().revise(member, choices_ago, reward)

    def edit(self, member: int, edit: MemoryEdit) -> None:
        if not isinstance(self.memory, AttributeMemory):
            raise FailedPrecondition("cohort: the memory of an agent that uses 'matching' cannot be edited")
        match edit:
            case Remember(given):
                described = [(each.label, {**each.observation, **each.attributes}) for each in given]
                outcomes, times = [each.outcome for each in given], [each.time for each in given]
                self.memory.remember(member, described, outcomes, times)
            case Advance(steps):
                self.memory.advance(member, steps)
            case Forget(keep_priors):
                self.memory.forget(member, keep_priors)
                self.rule.forget(member)
                if isinstance(self.credit, Returns):
                    self.credit.forget(member)

    def state(self) -> State:
        return self.memory.state() | self._other_state()

    def weight(self) -> int:
        return self.memory.weight() + sum(values.nbytes for values in self._other_state().values())

    def restore(self, saved: State) -> None:
        uncredited = take_nested(saved, "credit")
        self.rule.restore(take(saved, *self.rule.state()))
        if self.alone:
            self.alone.restore(saved)
        self.memory.restore(saved)
        if isinstance(self.credit, Returns):
            self.credit.restore(uncredited)

    def _other_state(self) -> State:
        uncredited = self.credit.state() if isinstance(self.credit, Returns) else {}
        return nest("credit", uncredited) | self.rule.state() | (self.alone.state() if self.alone else {})

    def _revisable(self) -> AttributeMemory:
        if not isinstance(self.memory, AttributeMemory):
            raise Unimplemented("an agent that uses 'matching' does not take delayed feedback")
        if isinstance(self.credit, Returns):
            raise Unimplemented("delayed feedback needs 'utility: reward'")
        return self.memory


def _memory(spec: IblSpec, cohort: Cohort) -> Memory:
    if spec.matching:
        return SituationMemory(spec, cohort, spec.matching)
    return (in_lockstep.LockstepMemory if in_lockstep.suits(spec, cohort) else AttributeMemory)(spec, cohort)
