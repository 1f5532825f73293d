"""The loop that plays and the loop that replays. They run compiled, or as they stand for a debugger."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from cogserve_api.arrays import Floats, Ints, Keys
from cogserve_services.engine.people import People
from cogserve_services.engine.tally import TRIALS_AT_ONCE, Tally, add, settle
from cogserve_services.numerics.compiled import lean_kernel
from cogserve_services.numerics.softmax import sample
from cogserve_services.scoring import Scores
from cogserve_services.streams import best
from cogserve_specs.model import Offer, Trial


class Offers(NamedTuple):
    """The start of a trial in each row. Its options are the rows `first` to `end` of the next two arrays."""

    first: Ints
    end: Ints
    option: Ints
    attributes: Floats
    stimulus: Ints
    set_size: Ints
    observation: Floats


class Trials(NamedTuple):
    """`Transitions`, in a model's own numbers."""

    offers: Offers
    chosen: Ints  # a row of `offers.option`
    reward: Floats
    forgone: Floats  # where nothing was shown, one row of NaN stands for all
    next_stimulus: Ints


class Traces(NamedTuple):
    """A row for each of some places among the scores, or none."""

    first: int
    shown: Ints  # for each stimulus, the tracked numbers to keep
    log_odds: Floats
    before: Floats
    after: Floats


class Parts(NamedTuple):
    """A model's methods, and the two ways to get the `self` that they take."""

    start: Callable[..., None]
    prefer: Callable[..., float]
    learn: Callable[..., None]
    learn_without_feedback: Callable[..., None]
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
    start_method, prefer_method, learn_method, unpaid_method, person, unchanging_person = parts

    @kernel
    def offer_at(offers: Offers, trial: int) -> Offer:
        first, end = offers.first[trial], offers.end[trial]
        return Offer(
            offers.stimulus[trial],
            offers.option[first:end],
            offers.set_size[trial],
            offers.observation[trial],
            offers.attributes[first:end],
        )

    @kernel
    def trial_at(trials: Trials, trial: int) -> Trial:
        offers, chosen = trials.offers, trials.chosen[trial]
        return Trial(
            offers.stimulus[trial],
            offers.option[offers.first[trial] : offers.end[trial]],
            offers.set_size[trial],
            offers.observation[trial],
            offers.attributes[chosen],
            offers.option[chosen],
            trials.reward[trial],
            trials.forgone[min(trial, len(trials.forgone) - 1)],
            trials.next_stimulus[trial],
        )

    @kernel
    def start_one(people: People, member: int, row: int) -> None:
        for place, column in enumerate(people.start_from):
            people.tracked[row, place] = people.start[place] if column < 0 else people.given[member, column]
        start_method(person(people, member, row))

    @kernel
    def prefer_one(people: People, member: int, row: int, shown: Offer, preferences: Floats) -> float:
        """`shown` has the attributes of all its options. Returns the highest preference."""
        who, top = unchanging_person(people, member, row), -math.inf
        stimulus, offered, set_size, observation, attributes = shown
        for position in range(len(offered)):
            offer = Offer(stimulus, offered, set_size, observation, attributes[position])
            preference = preferences[position] = prefer_method(who, offer, offered[position])
            if not preference < math.inf:
                raise NoPreference("prefer gave NaN or infinity")
            top = max(top, preference)
        if top == -math.inf:
            raise NoPreference("prefer gave minus infinity for every option")
        return top

    @kernel
    def learn_one(people: People, member: int, row: int, finished: Trial) -> None:
        if math.isnan(finished.reward):
            unpaid_method(person(people, member, row), finished)
        else:
            learn_method(person(people, member, row), finished)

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
        offers: Offers,
        streams: Keys,
        greedy: bool,
        room: Floats,
        positions: Ints,
    ) -> None:
        """It leaves its choices in `positions`. A greedy choice draws from its row's stream."""
        for trial in range(at[FIRST], at[END]):
            member, preferences = members[trial], room[: offers.end[trial] - offers.first[trial]]
            at[FIRST], at[MEMBER], at[TRIAL] = trial, member, learned[member] + 1
            prefer_one(people, member, member, offer_at(offers, trial), preferences)
            positions[trial] = (
                best(preferences, streams, trial) if greedy else sample(preferences, streams, member)
            )

    @kernel
    def learn(at: Ints, people: People, members: Ints, learned: Ints, trials: Trials) -> None:
        for trial in range(at[FIRST], at[END]):
            member = members[trial]
            at[FIRST], at[MEMBER], at[TRIAL] = trial, member, learned[member] + 1
            _copy(people.tracked[member], people.spare)
            learn_one(people, member, member, trial_at(trials, trial))
            learned[member] += 1

    @kernel
    def replay(
        at: Ints,
        people: People,
        spans: Ints,
        trials: Trials,
        scores: Scores,
        traces: Traces,
        tally: Tally,
    ) -> None:
        """Neighbours that share a span of trials go through it together, so that each trial is read once."""
        first, waiting = at[FIRST], 0
        while first < at[END]:
            (start, stop), end = spans[first], first
            while end < min(at[END], first + len(people.tracked)) and spans[end, 0] == start:
                at[FIRST], at[MEMBER], at[TRIAL] = end, end, 0
                start_one(people, end, end - first)
                end += 1
            for trial in range(start, stop):
                shown, finished = offer_at(trials.offers, trial), trial_at(trials, trial)
                chosen, at[TRIAL] = trials.chosen[trial] - trials.offers.first[trial], trial - start + 1
                for member in range(first, end):
                    at[FIRST] = at[MEMBER] = member
                    row, place = member - first, scores.first[member] + scores.step * (trial - start)
                    log_odds, traced = tally.log_odds[:, waiting], place - traces.first
                    top = prefer_one(people, member, row, shown, log_odds)
                    if tracing := 0 <= traced < len(traces.before):
                        _pick(people.tracked[row], traces.shown[shown.stimulus], traces.before[traced])
                        for position, option in enumerate(shown.offered):
                            traces.log_odds[traced, option] = log_odds[position] - top
                    learn_one(people, member, row, finished)
                    if tracing:
                        _pick(people.tracked[row], traces.shown[shown.stimulus], traces.after[traced])
                    waiting = add(tally, waiting, len(shown.offered), top, chosen, place)
                    if waiting == TRIALS_AT_ONCE:
                        waiting = settle(tally, waiting, scores.values)
            first = end
        settle(tally, waiting, scores.values)

    return Loops(start, choose, learn, replay)


@lean_kernel
def _copy(source: Floats, target: Floats) -> None:
    for place in range(len(source)):
        target[place] = source[place]


@lean_kernel
def _pick(source: Floats, places: Ints, target: Floats) -> None:
    for column in range(len(places)):
        target[column] = source[places[column]]
