"""A short cut to the likelihood of `ibl_softmax`, in which every loop runs along time.

Recorded choices leave the same instances under any parameters. So each instance can add its retrieval weight,
exp(A / tau), to all later offers of its option at once, as vector instructions. While it has one occurrence
that weight is age^(-d / tau), which comes from a table. Where weights leave the range of a number, as they
soon do with mismatch, they are taken relative to each offer's most active instance so far.
"""

import math
from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import Floats, Ints
from cogserve_services.ibl.choice import Weights, prefer
from cogserve_services.ibl.fast.blending import add_unlikeness
from cogserve_services.ibl.fast.timelines import Instances, Lines, Timelines, Trials
from cogserve_services.ibl.parameters import Parameters
from cogserve_services.ibl.similarities import Similarities
from cogserve_services.numerics.compiled import lean_kernel, unsigned, unsigned_range
from cogserve_services.numerics.elementary import exp, log
from cogserve_services.scoring import Scores

_MOST_COMPARISONS = 4_000_000
_LEAST_WEIGHT, _MOST_WEIGHT = 1e-280, 1e150


class Work(NamedTuple):
    """For the row in hand. The first two have a place for each age, and the next four for each offer."""

    powers: Floats
    weights_alone: Floats
    weight: Floats
    highest: Floats
    total: Floats
    blended: Floats
    unlike: Floats  # S - 1, with a row for each similarity and a column for each pair
    compared: Ints  # the one history that `unlike` is of


class AlongTime:
    def __init__(self, timelines: Timelines, similarities: Similarities) -> None:
        self.timelines, self.similarities, trials = timelines, similarities, timelines.trials
        self.suits = timelines.pairs * len(similarities.kind) <= _MOST_COMPARISONS
        by_age = np.empty((2, len(timelines.log_age)))
        by_offer = np.empty((4, np.diff(trials.options[trials.start]).max()))
        unlike = np.empty((len(similarities.kind), timelines.pairs[self.suits].max(initial=0)))
        self.work = Work._make([*by_age, *by_offer, unlike, np.full(1, -1)])

    def score(self, history: Ints, parameters: Parameters, rule: Weights, scores: Scores) -> Ints:
        """Returns the rows that it has left alone, since their histories are too long to compare."""
        (rows,) = (suits := self.suits[history]).nonzero()
        model, in_order = (parameters, self.similarities, rule), rows[history[rows].argsort()]
        _score(self.timelines, model, in_order, history, scores, self.work)
        return np.flatnonzero(~suits)


@lean_kernel
def _score(
    timelines: Timelines,
    model: tuple[Parameters, Similarities, Weights],
    rows: Ints,
    history: Ints,
    scores: Scores,
    work: Work,
) -> None:
    (lines, instances, trials, log_age, _), (parameters, similarities, rule) = timelines, model
    for row in rows:
        own, decay, coldness = history[row], parameters.decay[row], 1 / parameters.temperature[row]
        if own != work.compared[0]:
            _compare(lines, instances, similarities, own, work.unlike)
            work.compared[0] = own
        for age in unsigned_range(0, trials.start[own + 1] - trials.start[own] + 1):
            work.powers[age] = exp(-decay * log_age[age])
            work.weights_alone[age] = exp(-decay * coldness * log_age[age])
        origin = lines.offers[lines.of_history[own]]
        for attempt in range(len(work.unlike) > 0, 2):
            pair, in_range = 0, True
            for line in range(lines.of_history[own], lines.of_history[own + 1]):
                pair = _blend_line(lines, instances, parameters, row, line, origin, pair, attempt > 0, work)
            for offer in unsigned_range(0, lines.offers[lines.of_history[own + 1]] - origin):
                in_range &= (work.total[offer] > _LEAST_WEIGHT) & (work.total[offer] < _MOST_WEIGHT)
                work.blended[offer] /= work.total[offer]
            if in_range:
                break
        _choose(trials, rule, row, own, work, scores)


@lean_kernel
def _compare(
    lines: Lines, instances: Instances, similarities: Similarities, history: int, unlike: Floats
) -> None:
    for k in range(len(unlike)):
        pair, column = 0, similarities.column[k]
        for line in range(lines.of_history[history], lines.of_history[history + 1]):
            offered = lines.features[lines.offers[line] : lines.offers[line + 1], column]
            for instance in range(lines.instances[line, 0], lines.instances[line, 1]):
                own, pair = unlike[k, pair : pair + len(offered)], pair + len(offered)
                own[:] = 0
                add_unlikeness(similarities, k, instances.features[instance, column], offered, 1.0, own)


@lean_kernel
def _blend_line(
    lines: Lines,
    instances: Instances,
    parameters: Parameters,
    row: int,
    line: int,
    origin: int,
    pair: int,
    is_relative: bool,
    work: Work,
) -> int:
    """Sum the weights and weighted outcomes of each of its offers. Returns the next line's first pair."""
    first, count = lines.offers[line], lines.offers[line + 1] - lines.offers[line]
    now, unbroken, weight = lines.now[first : first + count], lines.is_unbroken[line], work.weight
    total, blended = work.total[first - origin :], work.blended[first - origin :]
    default, coldness = parameters.default_utility[row], 1 / parameters.temperature[row]
    own, twin, unmatched = range(lines.instances[line, 0], lines.instances[line, 1]), -1, count
    for i in own:
        twin = i if instances.is_like_default[i] and instances.outcome[i] == default else twin
        unmatched = min(unmatched, instances.first_offer[instances.occurrences[i]] - first)
    for offer in unsigned_range(0, count):
        total[offer], blended[offer] = offer < unsigned(unmatched), default * (offer < unsigned(unmatched))
        work.highest[offer] = -math.inf

    for i in own:
        outcome, (earliest, end), pair = instances.outcome[i], instances.occurrences[i : i + 2], pair + count
        if outcome == math.inf and twin >= 0:
            continue
        outcome = default if outcome == math.inf else outcome
        born = 0 if i == twin else instances.first_offer[earliest] - first
        alone_until = instances.first_offer[earliest + 1] - first if end - earliest > 1 else count
        alone_until = born if i == twin or is_relative else alone_until
        for offer in unsigned_range(born, count):
            weight[offer] = 0
        _add_by_age(weight, work.weights_alone, now, unbroken, born, alone_until, instances.time[earliest])
        if alone_until < count:
            _add_by_age(weight, work.powers, now, unbroken, 0, count * (i == twin), 0)
            for occurrence in range(earliest, end):
                since = max(alone_until, instances.first_offer[occurrence] - first)
                _add_by_age(weight, work.powers, now, unbroken, since, count, instances.time[occurrence])
            rest = unsigned_range(alone_until, count)
            for offer in rest:
                weight[offer] = log(weight[offer])
            for k in range(len(work.unlike)):
                cost, unlike = (
                    parameters.mismatch_penalty[row] * parameters.weights[row, k],
                    work.unlike[k, pair - count :],
                )
                for offer in rest:
                    weight[offer] += cost * unlike[offer]
            if is_relative:
                _add_relative(weight, coldness, outcome, rest, work.highest, total, blended)
                continue
            for offer in rest:
                weight[offer] = exp(min(weight[offer] * coldness, 700.0))
        for offer in unsigned_range(born, count):
            total[offer] += weight[offer]
            blended[offer] += weight[offer] * outcome
    return pair


@lean_kernel
def _add_relative(
    activation: Floats,
    coldness: float,
    outcome: float,
    offers: range,
    highest: Floats,
    total: Floats,
    blended: Floats,
) -> None:
    for offer in offers:
        lead = activation[offer] - highest[offer]
        lesser = exp(-abs(lead) * coldness)
        old, new = lesser if lead > 0 else 1.0, 1.0 if lead > 0 else lesser
        total[offer], blended[offer] = total[offer] * old + new, blended[offer] * old + new * outcome
        highest[offer] = max(highest[offer], activation[offer])


@lean_kernel
def _add_by_age(
    into: Floats, by_age: Floats, now: Ints, unbroken: bool, first: int, end: int, time: int
) -> None:
    if unbroken and first < end:
        source, target = by_age[now[first] - time :], into[first:end]
        for offer in unsigned_range(0, end - first):
            target[offer] += source[offer]
    else:
        for offer in unsigned_range(first, end):
            into[offer] += by_age[unsigned(now[offer] - time)]


@lean_kernel
def _choose(trials: Trials, rule: Weights, row: int, history: int, work: Work, scores: Scores) -> None:
    """Add each choice's log-probability to the scores, given the values in `work.blended`."""
    start, count = trials.start[history], trials.start[history + 1] - trials.start[history]
    edges, origin = trials.options[start:], trials.options[start]
    offer, is_repeat = trials.offer[origin:], trials.is_repeat[origin:]
    odds, chosen, totals = work.weight, work.powers, work.total
    for trial in range(count):
        options, top = unsigned_range(edges[trial] - origin, edges[trial + 1] - origin), -math.inf
        for option in options:
            odds[option] = prefer(
                rule, row, work.blended[unsigned(offer[option] - origin)], is_repeat[option]
            )
            top = max(top, odds[option])
        for option in options:
            odds[option] -= top
        chosen[trial] = odds[trials.chosen[start + trial] - origin]
    for option in unsigned_range(0, edges[count] - origin):
        odds[option] = exp(odds[option])
    for trial in range(count):
        total = 0.0
        for option in unsigned_range(edges[trial] - origin, edges[trial + 1] - origin):
            total += odds[option]
        totals[trial] = total
    for each in unsigned_range(0, count):
        chosen[each] -= log(totals[each])
    for trial in range(count):
        scores.values[scores.first[row] + scores.step * trial] += chosen[trial]
