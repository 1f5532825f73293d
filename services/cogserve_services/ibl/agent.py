"""A cohort of IBL agents: a memory, a way of giving credit and a choice rule."""

import math
from dataclasses import replace

import numpy as np

from cogserve_api.arrays import Floats, Ints, Keys
from cogserve_api.errors import FailedPrecondition, Unimplemented, require
from cogserve_api.live import Advance, Forget, MemoryEdit, Remember
from cogserve_api.sealed import nest, take_nested
from cogserve_api.v1.play_pb2 import Feature
from cogserve_services.ibl.asking import Asker
from cogserve_services.ibl.by_attribute import AttributeMemory
from cogserve_services.ibl.by_situation import SituationMemory
from cogserve_services.ibl.choice import ChoiceRule, Highest, Softmax
from cogserve_services.ibl.credit import OwnReward, credit_for
from cogserve_services.ibl.explanation import Blend, explain
from cogserve_services.ibl.fast import in_lockstep
from cogserve_services.ibl.fast.alone import Alone
from cogserve_services.ibl.habits import Habits, HabitualSoftmax
from cogserve_services.ibl.memory import Experience, Memory
from cogserve_services.ibl.parameters import standard_form, without_noise
from cogserve_services.interfaces import Cohort, Learner, Situation, State, Transitions, take
from cogserve_specs.agents.ibl import IblSpec
from cogserve_specs.agents.ibl_softmax import IblSoftmaxSpec


class IblAgent(Learner[IblSpec | IblSoftmaxSpec]):
    learns_without_feedback = True

    def __init__(self, spec: IblSpec | IblSoftmaxSpec, cohort: Cohort) -> None:
        self.rule: ChoiceRule
        if isinstance(spec, IblSpec):
            self.spec = spec.on_task(cohort.task)
            self.memory, self.rule = _memory(self.spec, cohort), Highest(cohort)
        else:
            self.spec = standard_form(spec, cohort.task)
            self.memory = _memory(self.spec, replace(cohort, parameters=without_noise(cohort.parameters)))
            rule = HabitualSoftmax if Habits.read(cohort.parameters).matter() else Softmax
            self.rule = rule(cohort, self.memory.encoding.exact_stimulus)
            self.fixed_actions = rule is HabitualSoftmax
        self.credit = credit_for(self.spec, self.memory)
        self.alone = self.asks = None
        if isinstance(self.memory, AttributeMemory) and self.memory.comparer.met:
            self.asks = Asker(self.memory)
        match cohort.size, self.memory, self.credit, self.rule:
            case 1, AttributeMemory() as memory, OwnReward(), Highest() as highest:
                self.alone = Alone(memory, highest)

    def choose(self, members: Ints, situation: Situation) -> Ints:
        if self.alone:
            return np.array([self.alone.choose(situation)])
        values = self.memory.values(members, situation)
        return self.rule.choose(values, members, situation, self.memory.clocks.streams)

    def evaluate(self, members: Ints, situation: Situation, streams: Keys) -> Ints:
        values = self.memory.values(members, situation, streams)
        return self.rule.choose_greedily(values, members, situation, streams)

    def learn(self, members: Ints, transitions: Transitions) -> None:
        if self.alone and transitions.forgone is None and not math.isnan(reward := transitions.reward.item()):
            self.alone.learn(transitions.before, transitions.option.item(), reward)
            return
        self.credit.give(members, transitions)
        self.rule.note(members, transitions)

    def choose_alone(self, situation: Situation) -> int:
        return self.alone.choose(situation) if self.alone else super().choose_alone(situation)

    def learn_alone(
        self, before: Situation, option: int, reward: float, ending: int, after: Situation
    ) -> None:
        if self.alone and not math.isnan(reward):
            self.alone.learn(before, option, reward)
        else:
            super().learn_alone(before, option, reward, ending, after)

    def learn_forgone(self, others: Situation, payoffs: Floats) -> None:
        if isinstance(self.memory, AttributeMemory) and self.credit.is_immediate:
            self.memory.store_others(0, others, payoffs)

    def watch(self, members: Ints, demonstration: Transitions) -> None:
        """Demonstrated choices are remembered as priors are, at time 0."""
        self.watch_in_time(members, demonstration, np.zeros(len(demonstration.reward), np.int64))

    def watch_in_time(self, members: Ints, demonstration: Transitions, times: Ints) -> None:
        chosen = self.memory.encoding.chosen(self.memory.options, demonstration)
        shown = Experience(*chosen, self.credit.utilities(demonstration), times)
        if (known := ~np.isnan(shown.utility)).any():
            self.memory.show(members, shown.rows(known))

    def explain(self, member: int, situation: Situation) -> list[Blend]:
        return explain(self.memory, member, situation)

    def takes(self, feature: Feature, value: float | str) -> bool:
        if super().takes(feature, value):
            return True
        kinds = {
            rule.kind for name, rule in self.spec.similarity.items() if (rule.of or name) == feature.name
        }
        return not (self.spec.matching or feature.continuous or kinds - {"equality", "table", "function"})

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
                self.credit.forget(member)

    def state(self) -> State:
        return self.memory.state() | self._other_state()

    def weight(self) -> int:
        return self.memory.weight() + sum(values.nbytes for values in self._other_state().values())

    def restore(self, saved: State) -> None:
        uncredited = take_nested(saved, "credit")
        self.rule.restore(take(saved, "last_label", "last_labels", "stimuli", "habits"))
        if self.alone:
            self.alone.restore(saved)
        self.memory.restore(saved)
        self.credit.restore(uncredited)

    def _other_state(self) -> State:
        return (
            nest("credit", self.credit.state())
            | self.rule.state()
            | (self.alone.state() if self.alone else {})
        )

    def _revisable(self) -> AttributeMemory:
        if not isinstance(self.memory, AttributeMemory):
            raise Unimplemented("an agent that uses 'matching' does not take delayed feedback")
        if not self.credit.is_immediate:
            raise Unimplemented("delayed feedback needs 'utility: reward'")
        return self.memory


def _memory(spec: IblSpec, cohort: Cohort) -> Memory:
    if spec.matching:
        return SituationMemory(spec, cohort, spec.matching)
    return (in_lockstep.LockstepMemory if in_lockstep.suits(spec, cohort) else AttributeMemory)(spec, cohort)
