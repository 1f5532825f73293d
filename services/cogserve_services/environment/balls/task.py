"""Episodes of ball weighing, for a cohort."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cogserve_api.arrays import TERMINATED, Endings, Floats, Ints, Keys, every
from cogserve_api.errors import ResourceExhausted, require
from cogserve_api.sealed import nest
from cogserve_api.v1.model_pb2 import PairPage, StatePage
from cogserve_api.v1.play_pb2 import Landmark, TaskInfo
from cogserve_services.environment.balls import pages, rules
from cogserve_services.environment.balls.graph import ANSWERED, ATTRIBUTES, OBSERVATION, graph_of
from cogserve_services.environment.balls.rules import BALANCED, BANK, HN, LEFT, LN, RIGHT, Counts, N, U
from cogserve_services.environment.balls.slips import RIGHTLY_LABELLED, Slips, follow_labels, misread
from cogserve_services.environment.balls.solver import solve
from cogserve_services.interfaces import Outcome, Situation, State, Task
from cogserve_services.numerics.compiled import kernel
from cogserve_services.streams import below, open_streams
from cogserve_specs.tasks.balls import BallsSpec

CORRECT, UNANSWERED, WRONG = 1.0, -1.0, -2.0


class Episodes(NamedTuple):
    """Balls with one label are alike, so the odd one is known by its place among them."""

    state: Ints
    place: Ints
    heavy: Ints
    used: Ints
    totals: Floats  # correct, complexity, asymmetry, and the first weighing's balls on a pan


class Balls(Task[BallsSpec]):
    def __init__(self, spec: BallsSpec, keys: Keys) -> None:
        self.spec, size, cases = spec, len(keys), 2 * spec.balls
        self.graph = graph_of(spec.balls, spec.weighings, spec.offers_redundant())
        self.options = self.graph.options
        self.bonus = -spec.distance_reward * np.log(self.graph.hypotheses) / np.log(cases)
        solution = solve(self.graph, spec.guessing, spec.labelling_errors)
        self.info = TaskInfo(
            observation=OBSERVATION,
            attributes=ATTRIBUTES,
            outcomes=["tilt", "hypotheses", "complexity", "asymmetry"],
            measures=["accuracy", "complexity", "asymmetry", "first_pan"],
            cases=cases,
            max_steps=spec.weighings,
            sequential=True,
            reward_low=WRONG,
            reward_high=CORRECT,
            bonus=spec.distance_reward > 0,
            landmarks=[
                Landmark(measure="accuracy", name="optimal play", value=solution.best.max() / cases),
                Landmark(measure="accuracy", name="random play", value=solution.random.mean() / cases),
            ],
        )
        self.streams = open_streams(keys, "cases")
        self.deck = np.tile(np.arange(cases), (size, 1))
        self.dealt = np.zeros(size, np.int64)
        self.episodes = Episodes._make([*np.zeros((4, size), np.int64), np.zeros((size, 4))])
        self.slips = Slips(open_streams(keys, "slips"), np.full(size, RIGHTLY_LABELLED))

    def reset(self, members: Ints, cases: Ints | None) -> None:
        if cases is None:
            cases = _deal(self.deck, self.dealt, self.streams, members)
        _start(*self.episodes, members, cases)
        self.slips.label[members] = RIGHTLY_LABELLED

    def observe(self, members: Ints) -> Situation:
        states = self.episodes.state[members]
        return Situation(self.graph.observations[states], self.graph.option_sets(states))

    def step(self, members: Ints, option: Ints) -> Outcome:
        graph, states = self.graph, self.episodes.state[members]
        offered = graph.option_sets(states)
        require(
            every(offered != ANSWERED), "snapshot: it holds an episode that goes on after its last weighing"
        )
        weighing = graph.first[states] + option - self.options.first[offered]
        tables = (graph.states, graph.loads, graph.successors, graph.hypotheses)
        settings = (self.spec.weighings, self.spec.guessing, float(self.spec.labelling_errors))
        reward, ending, outcomes = _weigh(*self.episodes, self.slips, tables, members, weighing, settings)
        bonus = self.bonus[self.episodes.state[members]] if self.info.bonus else None
        return Outcome(reward, ending, outcomes, bonus)

    def measure(self, members: Ints) -> Floats:
        measures = self.episodes.totals[members]
        measures[:, 1:3] /= np.maximum(self.episodes.used[members, None], 1)
        return measures

    @classmethod
    def options_at(cls, spec: BallsSpec, observation: Floats) -> tuple[list[str], Floats]:
        graph = graph_of(spec.balls, spec.weighings, spec.offers_redundant())
        (states,) = (graph.states == np.rint(observation * spec.balls)).all(axis=1).nonzero()
        require(len(states), "observation: no weighings lead to these shares of the balls")
        rows = graph.options.rows(graph.option_sets(states)[0])
        return graph.options.labels[rows], graph.options.attributes[rows]

    def pairs(self, page_token: int) -> tuple[PairPage, int]:
        if objection := self.spec.enumeration_objection():
            raise ResourceExhausted(objection)
        return pages.pair_page(self.spec.balls, page_token)

    def successors(self, first: int) -> StatePage:
        left, over = self.graph.hypotheses, np.diff(self.graph.first) == 0
        unsolved = WRONG + (CORRECT - WRONG) / left if self.spec.guessing else UNANSWERED
        return pages.state_page(self.graph, self.bonus + over * np.where(left == 1, CORRECT, unsolved), first)

    def state(self) -> State:
        dealing = {"streams": self.streams, "deck": self.deck, "dealt": self.dealt}
        slips = nest("slips", self.slips._asdict() if self.spec.labelling_errors else {})
        return dealing | self.episodes._asdict() | slips

    def restore(self, saved: State) -> None:
        super().restore(saved)
        limits = {"deck": self.info.cases, "dealt": self.info.cases, "state": len(self.graph.states)}
        for name, limit in limits.items():
            require(((saved[name] >= 0) & (saved[name] < limit)).all(), f"snapshot: {name} is out of range")
        require(
            np.isin(self.slips.label, (RIGHTLY_LABELLED, U, HN, LN, N)).all(), "snapshot: a label is unknown"
        )


@kernel
def _deal(deck: Ints, dealt: Ints, streams: Keys, members: Ints) -> Ints:
    """Each member's next case, by one step of a Fisher-Yates shuffle: an epoch holds every case once."""
    cases = np.empty(len(members), np.int64)
    for row, member in enumerate(members):
        top = dealt[member]
        drawn = top + below(streams, member, deck.shape[1] - top)
        cases[row] = deck[member, drawn]
        deck[member, drawn], deck[member, top] = deck[member, top], cases[row]
        dealt[member] = (top + 1) % deck.shape[1]
    return cases


@kernel
def _start(
    state: Ints, place: Ints, heavy: Ints, used: Ints, totals: Floats, members: Ints, cases: Ints
) -> None:
    for row, member in enumerate(members):
        state[member], used[member], totals[member] = 0, 0, 0
        place[member], heavy[member] = cases[row] // 2, 1 - cases[row] % 2


@kernel
def _weigh(
    state: Ints,
    place: Ints,
    heavy: Ints,
    used: Ints,
    totals: Floats,
    slips: Slips,
    tables: tuple[Counts, Counts, NDArray[np.int32], Ints],
    members: Ints,
    weighing: Ints,
    settings: tuple[int, bool, float],
) -> tuple[Floats, Endings, Floats]:
    (states, loads, successors, hypotheses), (allowed, guessing, error_rate) = tables, settings
    reward, ending = np.zeros(len(members)), np.zeros(len(members), np.uint8)
    outcomes = np.zeros((len(members), 4))
    for row, member in enumerate(members):
        load = loads[weighing[row]]
        label = slips.label[member]
        if label == RIGHTLY_LABELLED:
            label = U if states[state[member], U] else HN if heavy[member] else LN
        answer, container = BALANCED, BANK
        for pan in LEFT, RIGHT:  # the pans take the first balls of each label, and the bank keeps the rest
            if place[member] < load[pan, label]:
                answer, container = pan if heavy[member] else 1 - pan, pan
                break
            place[member] -= load[pan, label]
        read = misread(answer, successors[weighing[row]], error_rate, slips.streams, member)
        contradicted = successors[weighing[row], read] < 0
        after = state[member] = state[member] if contradicted else successors[weighing[row], read]
        misled = read != answer or slips.label[member] != RIGHTLY_LABELLED
        if misled and not contradicted:
            slips.label[member] = follow_labels(label, container, read)
            if slips.label[member] == N:
                place[member] = below(slips.streams, member, states[after, N])

        complexity, asymmetry = rules.complexity(load), rules.asymmetry(load)
        outcomes[row, 0], outcomes[row, 1] = (-1, 1, 0)[answer], hypotheses[after]
        outcomes[row, 2], outcomes[row, 3] = complexity, asymmetry
        totals[member, 1] += complexity
        totals[member, 2] += asymmetry
        if used[member] == 0:
            totals[member, 3] = load[LEFT, U]
        used[member] += 1

        if contradicted:
            reward[row] = UNANSWERED
        elif hypotheses[after] == 1:
            reward[row] = WRONG if misled else CORRECT
        elif used[member] >= allowed and guessing:  # cases are dealt at random, so any fixed guess is as good
            guessed_heavy = states[after, U] + states[after, HN] > 0
            right = not misled and place[member] == 0 and heavy[member] == guessed_heavy
            reward[row] = CORRECT if right else WRONG
        elif used[member] >= allowed:
            reward[row] = UNANSWERED
        if reward[row]:
            ending[row], totals[member, 0] = TERMINATED, reward[row] == CORRECT
    return reward, ending, outcomes
