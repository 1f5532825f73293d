"""Choosing among options, with a network that is annealed on its history after every trial."""

import numpy as np

from cogserve_api.arrays import Bools, Floats, Ints, Keys
from cogserve_api.errors import require
from cogserve_services.boolean_net.energy import Examples
from cogserve_services.boolean_net.history import History
from cogserve_services.boolean_net.network import ONE
from cogserve_services.boolean_net.networks import BEST, PRESENT, NetworkLearner, settled
from cogserve_services.boolean_net.search import begin, search
from cogserve_services.interfaces import Cohort, Situation, State, Transitions
from cogserve_services.streams import open_streams, uniforms
from cogserve_specs.agents.boolean_net import BooleanNetSpec, outputs_for

_CUE, _UNUSED = np.full(1, ONE), np.zeros(1, np.uint64)


class Gambler(NetworkLearner):
    """Its one input is a cue to choose, and its outputs spell the number of an option in binary."""

    measures = ("acceptance",)
    acting = PRESENT

    def __init__(self, spec: BooleanNetSpec, cohort: Cohort) -> None:
        self.count = len(cohort.task.actions)
        objection, outputs = spec.objection_to_options(self.count), outputs_for(self.count)
        require(not objection, f"task.actions: boolean_net cannot choose among them: {objection}")
        names = [f"choice{place + 1}" for place in range(outputs)] if outputs > 1 else ["choice"]
        self.allocate(spec, cohort, spec.size_for_options(self.count), ["cue"], names)
        self.schedule = self.schedule._replace(budget=spec.perturbations_per_trial, stop_when_learned=False)
        self.spec, self.parameters, self.unit = spec, cohort.parameters, abs(cohort.task.reward_unit) or 1.0
        self.history = History(cohort.size, self.count, spec.window)
        self.guesses = open_streams(cohort.keys, "choice")
        # Thresholds make silence likelier than firing. So that this favours no option, members differ in
        # where their numbering starts, except where the reading of the history fixes it.
        draws = uniforms(open_streams(cohort.keys, "meaning"), np.arange(cohort.size), 1)[:, 0]
        offset = _one_of(np.ones((cohort.size, self.count), np.bool_), draws)
        self.offset = np.zeros_like(offset) if spec.history == "payoffs" else offset

    def choose(self, members: Ints, situation: Situation) -> Ints:
        draws = uniforms(self.guesses, members, 1)[:, 0]
        return self._answer(members, situation, PRESENT, draws, explores=self.spec.try_both)

    def evaluate(self, members: Ints, situation: Situation, streams: Keys) -> Ints:
        draws = uniforms(streams, np.arange(len(members)), 1)[:, 0]
        return self._answer(members, situation, BEST, draws, explores=False)

    def learn(self, members: Ints, transitions: Transitions) -> None:
        reward = transitions.reward
        payoff = np.where(reward < 0, self.parameters["loss_weight"][members] * reward, reward)
        self.history.add(members, self.options.action[transitions.option], payoff)
        spelled = self._option(members[:, None], np.arange(1 << self.rules.outputs))
        energies = np.take_along_axis(self._energies(members), spelled, axis=1)
        for member, by_number in zip(members, energies, strict=True):
            # All past trials share one input, so together they are one example.
            stake, searcher = by_number.max(), self.searcher(member)
            example = Examples(_CUE, _UNUSED, _UNUSED, stake, by_number / (stake or 1))
            floor = min(self.parameters["choice_temperature"][member], self.schedule.start_temperature)
            schedule = self.schedule._replace(final_temperature=floor)
            begin(searcher, example, self.rules, schedule)
            search(searcher, example, self.rules, schedule, schedule.budget)

    def measure(self, members: Ints) -> Floats:
        at = self.progress[members]
        return np.asarray(at["accepted"] / np.where(at["tried"] > 0, at["tried"], np.nan))[:, None]

    def state(self) -> State:
        return super().state() | self.history.state() | {"guesses": self.guesses, "means": self.offset}

    def restore(self, saved: State) -> None:
        super().restore(saved)
        self.history.check()

    def _answer(
        self, members: Ints, situation: Situation, version: int, draws: Floats, explores: bool
    ) -> Ints:
        """The position of the option that the network names or, if that is closed, of the best open one.

        Before the first payoff it guesses, and one that explores does so until it has tried everything.
        """
        position, rows = self.positions(situation.option_set, self.count), np.arange(len(members))
        action = self._named(members, version)
        if (closed := position[rows, action] < 0).any():
            is_open = position[closed] >= 0
            energies = self._energies(members[closed], among=is_open)
            action[closed] = np.where(is_open, energies, np.inf).argmin(axis=1)
        untried = (self.history.counts(members) == 0) & (position >= 0)
        guesses = untried.any(axis=1) & (explores | (self.history.trials[members] == 0))
        chosen: Ints = position[rows, np.where(guesses, _one_of(untried, draws), action)]
        return chosen

    def _named(self, members: Ints, version: int) -> Ints:
        states = settled(self.networks, version, members, 1, _CUE.repeat(len(members)), self.path)
        first_output = np.uint64(len(self.names) - self.rules.outputs)
        return self._option(members, (states >> first_output).astype(np.int64))

    def _option(self, members: Ints, number: Ints) -> Ints:
        """The option that each member means by a number."""
        return (number + 1 + self.offset[members]) % self.count

    def _energies(self, members: Ints, among: Bools | None = None) -> Floats:
        return self.history.energies(members, self.spec.history, self.unit, among)


def _one_of(allowed: Bools, draws: Floats) -> Ints:
    """For each row, a column drawn evenly from those allowed."""
    passed_over = ((1 - draws) * allowed.sum(axis=1)).astype(np.int64)
    column: Ints = (allowed.cumsum(axis=1) > passed_over[:, None]).argmax(axis=1)
    return column
