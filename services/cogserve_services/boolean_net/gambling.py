"""Choosing between two options, with a network that is annealed on its history after every trial."""

import numpy as np

from cogserve_api.arrays import Floats, Ints, Keys
from cogserve_services.boolean_net.energy import Examples
from cogserve_services.boolean_net.history import History
from cogserve_services.boolean_net.network import ONE
from cogserve_services.boolean_net.networks import BEST, PRESENT, NetworkLearner, fires
from cogserve_services.boolean_net.search import begin, search
from cogserve_services.interfaces import Cohort, Situation, State, Transitions
from cogserve_services.streams import open_streams, uniforms
from cogserve_specs.agents.boolean_net import BooleanNetSpec


class Gambler(NetworkLearner):
    """Its one input is a cue to choose, and its one output names an option."""

    measures = ("acceptance",)
    acting = PRESENT

    def __init__(self, spec: BooleanNetSpec, cohort: Cohort) -> None:
        self.allocate(spec, cohort, spec.size_for(truth_table=False), ["cue"], ["choice"])
        self.schedule = self.schedule._replace(budget=spec.perturbations_per_trial, stop_when_learned=False)
        self.spec, self.parameters, self.unit = spec, cohort.parameters, abs(cohort.task.reward_unit) or 1.0
        self.history = History(cohort.size, spec.window)
        self.guesses = open_streams(cohort.keys, "choice")
        # Thresholds make silence likelier than firing. So that this favours neither option, members differ
        # in which one firing means, except where the reading of the history fixes it.
        coin = uniforms(open_streams(cohort.keys, "meaning"), np.arange(cohort.size), 1)[:, 0] < 0.5
        self.firing_means = (coin & (spec.history != "payoffs")).astype(np.int64)

    def choose(self, members: Ints, situation: Situation) -> Ints:
        action = self._answer(members, PRESENT, uniforms(self.guesses, members, 1)[:, 0])
        if self.spec.try_both:
            untried = self.history.counts(members) == 0
            action = np.where(untried.sum(axis=1) == 1, untried.argmax(axis=1), action)
        return self.positions(situation.option_set, action)

    def evaluate(self, members: Ints, situation: Situation, streams: Keys) -> Ints:
        draws = uniforms(streams, np.arange(len(members)), 1)[:, 0]
        return self.positions(situation.option_set, self._answer(members, BEST, draws))

    def learn(self, members: Ints, transitions: Transitions) -> None:
        reward = transitions.reward
        payoff = np.where(reward < 0, self.parameters["loss_weight"][members] * reward, reward)
        self.history.add(members, self.options.action[transitions.option], payoff)
        lean = self.history.lean(members, self.spec.history, self.unit)
        cue, output = np.full(1, ONE), np.full(1, ONE << np.uint64(len(self.names) - 1))
        should_fire = (lean < 0) == self.firing_means[members]
        for member, fire, stake in zip(members, should_fire, np.abs(lean), strict=True):
            # All past trials share one input, so together they are one example, as heavy as their balance.
            example, searcher = Examples(cue, output * fire, output, stake), self.searcher(member)
            floor = min(self.parameters["choice_temperature"][member], self.schedule.start_temperature)
            schedule = self.schedule._replace(final_temperature=floor)
            begin(searcher, example, self.rules, schedule)
            search(searcher, example, self.rules, schedule, schedule.budget)

    def measure(self, members: Ints) -> Floats:
        at = self.progress[members]
        return np.asarray(at["accepted"] / np.where(at["tried"] > 0, at["tried"], np.nan))[:, None]

    def state(self) -> State:
        return super().state() | self.history.state() | {"guesses": self.guesses, "means": self.firing_means}

    def restore(self, saved: State) -> None:
        super().restore(saved)
        self.history.check()

    def _answer(self, members: Ints, version: int, draws: Floats) -> Ints:
        """The option that the network names, or a guess before the first payoff."""
        cues, outputs = np.full(len(members), ONE), np.full(len(members), len(self.names) - 1)
        firing = fires(self.networks, version, members, 1, cues, outputs, self.path)
        named = firing == self.firing_means[members]
        return np.where(self.history.trials[members] > 0, named, draws < 0.5).astype(np.int64)
