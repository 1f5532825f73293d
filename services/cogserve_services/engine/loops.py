"""The loop that plays and the loop that replays. They run compiled, or as they stand for a debugger."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from cogserve_api.arrays import Floats, Ints, Keys
from cogserve_services.engine.people import People
from cogserve_services.engine.tally import TRIALS_AT_ONCE, Tally, settle
from cogserve_services.numerics.compiled import lean_kernel
from cogserve_services.numerics.softmax import sample
from cogserve_services.scoring import Scores
from cogserve_services.streams import best
from cogserve_specs.model import Offer, Trial


class Trials(NamedTuple):
    """A trial for each row. Its options are `actions[first:end]`."""

    first: Ints
    end: Ints
    actions: Ints
    choice: Ints
    reward: Floats
    forgone: Floats  # where nothing was shown, one row of NaN stands for all


class Traces(NamedTuple):
    """A row for each of some places among the scores, or none."""

    first: int
    log_odds: Floats
    before: Floats
    after: Floats


class Parts(NamedTuple):
    """A model's methods, and the two ways to get the `self` that they take."""

    start: Callable[..., None]
    prefer: Callable[..., float]
    learn: Callable[..., None]
    person: Callable[[People, int, int], Any]
    unchanging_person: Callable[[People, int, int], Any]


class Loops(NamedTuple):
    start: Callable[..., None]
    choose: Callable[..., None]
    learn: Callable[..., None]
    replay: Callable[..., None]


FIRST, END, MEMBER, TRIAL = range(4)
"""A loop's array `at`: the turns that it has still to take, and where it is, for an error's message."""


class NoPreference(ArithmeticError):
    """The preferences give no chances."""


def loops_for(parts: Parts, kernel: Callable[[Any], Any]) -> Loops:
    start_method, prefer_method, learn_method, person, unchanging_person = parts

    @kernel
    def start_one(people: People, member: int, row: int) -> None:
        for place, column in enumerate(people.start_from):
            people.tracked[row, place] = people.start[place] if column < 0 else people.given[member, column]
        start_method(person(people, member, row))

    @kernel
    def prefer_one(people: People, member: int, row: int, offered: Ints, preferences: Floats) -> float:
        """Returns the highest."""
        who, top = unchanging_person(people, member, row), -math.inf
        for position in range(len(offered)):
            preference = preferences[position] = prefer_method(who, Offer(0, offered), offered[position])
            if not preference < math.inf:
                raise NoPreference("prefer gave NaN or infinity")
            top = max(top, preference)
        if top == -math.inf:
            raise NoPreference("prefer gave minus infinity for every option")
        return top

    @kernel
    def learn_one(people: People, member: int, row: int, trials: Trials, trial: int) -> None:
        offered, forgone = (
            trials.actions[trials.first[trial] : trials.end[trial]],
            trials.forgone[min(trial, len(trials.forgone) - 1)],
        )
        learn_method(
            person(people, member, row),
            Trial(0, offered, trials.choice[trial], trials.reward[trial], forgone),
        )

    @kernel
    def start(at: Ints, people: People) -> None:
        for member in range(at[FIRST], at[END]):
            at[FIRST] = at[MEMBER] = member
            start_one(people, member, member)

    @kernel
    def choose(
        at: Ints,
        people: People,
        members: Ints,
        learned: Ints,
        trials: Trials,
        streams: Keys,
        greedy: bool,
        room: Floats,
    ) -> None:
        """It leaves positions in `trials.choice`. A greedy choice draws from its row's stream."""
        for trial in range(at[FIRST], at[END]):
            member, offered = members[trial], trials.actions[trials.first[trial] : trials.end[trial]]
            at[FIRST], at[MEMBER], at[TRIAL] = trial, member, learned[member] + 1
            preferences = room[: len(offered)]
            prefer_one(people, member, member, offered, preferences)
            trials.choice[trial] = (
                best(preferences, streams, trial) if greedy else sample(preferences, streams, member)
            )

    @kernel
    def learn(at: Ints, people: People, members: Ints, learned: Ints, trials: Trials) -> None:
        for trial in range(at[FIRST], at[END]):
            member = members[trial]
            at[FIRST], at[MEMBER], at[TRIAL] = trial, member, learned[member] + 1
            _copy(people.tracked[member], people.spare)
            learn_one(people, member, member, trials, trial)
            learned[member] += 1

    @kernel
    def replay(
        at: Ints,
        people: People,
        spans: Ints,
        trials: Trials,
        positions: Ints,
        scores: Scores,
        traces: Traces,
        tally: Tally,
    ) -> None:
        """Members take turns with one row, each for its span of trials. `positions` are of the choices."""
        tracked, waiting, used = people.tracked[0], 0, 0
        for member in range(at[FIRST], at[END]):
            at[FIRST], at[MEMBER], at[TRIAL] = member, member, 0
            start_one(people, member, 0)
            place = scores.first[member]
            for trial in range(spans[member, 0], spans[member, 1]):
                at[TRIAL] += 1
                offered = trials.actions[trials.first[trial] : trials.end[trial]]
                log_odds = tally.log_odds[used : used + len(offered)]
                top = prefer_one(people, member, 0, offered, log_odds)
                for position in range(len(offered)):
                    log_odds[position] -= top
                row = place - traces.first
                tracing = 0 <= row < len(traces.before)
                if tracing:
                    _copy(tracked, traces.before[row])
                    for position, option in enumerate(offered):
                        traces.log_odds[row, option] = log_odds[position]
                learn_one(people, member, 0, trials, trial)
                if tracing:
                    _copy(tracked, traces.after[row])
                tally.chosen[waiting], tally.place[waiting] = log_odds[positions[trial]], place
                tally.ends[waiting] = used = used + len(offered)
                waiting, place = waiting + 1, place + scores.step
                if waiting == TRIALS_AT_ONCE:
                    settle(tally, waiting, scores.values)
                    waiting = used = 0
        settle(tally, waiting, scores.values)

    return Loops(start, choose, learn, replay)


@lean_kernel
def _copy(source: Floats, target: Floats) -> None:
    for place in range(len(source)):
        target[place] = source[place]
