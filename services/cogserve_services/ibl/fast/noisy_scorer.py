"""The likelihood of `ibl` itself, by simulation.

A choice's probability is the share of simulated decisions that make it, with the same draws under any
parameters. One more decision, shared evenly, keeps it above 0. Noise multiplies an instance's retrieval
weight by exp(sigma e / tau) for a logistic draw e, so a table of those factors spares every logarithm.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import Floats, Ints
from cogserve_api.errors import require
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_services.ibl.fast.blending import compare, trace
from cogserve_services.ibl.fast.replay import (
    IblScorer,
    Members,
    Record,
    ValueTraces,
    close_trial,
    expectation,
    is_known,
    matches_of,
    open_trial,
)
from cogserve_services.numerics.compiled import lean_kernel, unsigned, unsigned_range
from cogserve_services.scoring import Histories, Scores
from cogserve_services.streams import after, scramble
from cogserve_specs.agents.ibl import IblSpec

_QUANTILES = 8191


class Noise(NamedTuple):
    logistic: Floats  # evenly spaced quantiles, shuffled; an instance takes a run of them at each trial
    factors: Floats  # exp(ratio x logistic), for the member in hand
    ratio: Floats  # each member's sigma / tau
    lapse: Floats


class Draws(NamedTuple):
    """A workspace, with a place for each draw."""

    total: Floats
    own: Floats
    rival: Floats
    best_rival: Floats
    tied: Floats
    twins: Ints  # but here for each time: how many of an option's instances so far began at it


class NoisyScorer(IblScorer[IblSpec]):
    def __init__(self, spec: IblSpec, task: TaskInfo, histories: Histories, key: int, draws: int) -> None:
        require(draws, "draws: this likelihood is simulated, so it needs some")
        self.prepare(spec.on_task(task), task, histories)
        self.draws = draws
        share = (np.random.default_rng(key).permutation(_QUANTILES) + 0.5) / _QUANTILES
        self.logistic = np.resize(np.log(share / (1 - share)), _QUANTILES + draws)

    def replay(
        self, history: Ints, parameters: Mapping[str, Floats], scores: Scores, traces: ValueTraces
    ) -> None:
        sigma, tau = parameters["noise"], parameters["temperature"]
        ratio = np.where(np.isnan(tau), math.sqrt(0.5), sigma / tau) * (sigma > 0)
        require(ratio.max() <= 30, "parameters.noise: in a fit it can be at most 30 times the temperature")
        for rows, members in self.cohorts(history, parameters):
            _replay(
                members,
                Noise(self.logistic, np.empty_like(self.logistic), ratio[rows], parameters["lapse"][rows]),
                self.record,
                history[rows],
                scores._replace(first=scores.first[rows]),
                traces,
                Draws._make([*np.empty((5, self.draws)), np.zeros(members.parameters.powers.shape[1], int)]),
            )


@lean_kernel
def _replay(
    members: Members,
    noise: Noise,
    record: Record,
    history: Ints,
    scores: Scores,
    traces: ValueTraces,
    draws: Draws,
) -> None:
    options, actions = record.options, len(members.offered)
    for member in unsigned_range(0, len(history)):
        if member == 0 or noise.ratio[member] != noise.ratio[member - unsigned(1)]:
            for place in range(len(noise.factors)):
                noise.factors[place] = math.exp(noise.ratio[member] * noise.logistic[place])
        start = record.start[history[member]]
        for trial in range(start, record.start[history[member] + 1]):
            now, chosen = trial - start + 1, options.action[record.chosen[trial]]
            place = scores.first[member] + scores.step * (now - 1)
            traced = 0 <= place - traces.first < len(traces.value)
            chance, lapse = 1 / options.size[record.option_set[trial]], noise.lapse[member]
            open_trial(members, member, record, trial)
            for action in range(0 if traced else chosen, actions if traced else chosen + 1):
                if not is_known(members, record, action):
                    traces.value[place - traces.first, action] = math.nan
                    continue
                wins = _count_wins(members, member, (record, trial, now), action, noise.factors, draws)
                probability = (1 - lapse) * (wins + chance) / (len(draws.own) + 1) + lapse * chance
                if action == chosen and chance < 1:
                    scores.values[place] += math.log(probability)
                if traced:
                    is_open = members.offered[action] >= 0
                    traces.probability[place - traces.first, action] = probability * is_open
                    traces.value[place - traces.first, action] = draws.own.mean()
            expected = math.nan
            if record.stores_expectation and math.isnan(record.utility[trial]):
                expected = expectation(members, member, record, trial, now, chosen)
            close_trial(members, member, record, trial, now, expected)


@lean_kernel
def _count_wins(
    members: Members, member: int, when: tuple[Record, int, int], chosen: int, factors: Floats, draws: Draws
) -> float:
    """In how many draws the chosen option has the highest blended value. A tie is shared."""
    _, own, rival, best_rival, tied, _ = draws
    best_rival[:], tied[:] = -math.inf, 1
    for turn in range(-1, len(members.offered)):  # the chosen one first, and from the same line of code
        is_rival = turn >= 0
        if is_rival and (members.offered[turn] < 0 or turn == chosen):
            continue
        _blend_draws(
            members, member, when, turn if is_rival else chosen, factors, draws, rival if is_rival else own
        )
        for draw in range(len(own) * is_rival):
            best_rival[draw] = max(best_rival[draw], rival[draw])
            tied[draw] += rival[draw] == own[draw]
    wins, shared = 0, 0.0
    for draw in range(len(own)):
        wins += own[draw] > best_rival[draw]
    for draw in range(len(own)):
        if own[draw] == best_rival[draw]:
            shared += 1 / tied[draw]
    return wins + shared


@lean_kernel
def _blend_draws(
    members: Members,
    member: int,
    when: tuple[Record, int, int],
    action: int,
    factors: Floats,
    draws: Draws,
    values: Floats,
) -> None:
    """The action's blended value under every draw of noise, as `blending.blend` gives it under one."""
    (memory, parameters, similarities, probes, retrieved, _), (record, trial, now) = members, when
    first, last = matches_of(members, member, record, trial, action)
    reference = memory.outcome[member, first] if first < last else parameters.default_utility[member]
    if last - first < 2:
        values[:] = reference
        return
    level, mismatch, total = retrieved.trace, retrieved.mismatch[: last - first], draws.total
    trace(memory, parameters, member, unsigned(first), unsigned(last - first), now, level, unsigned(0))
    probe = member, unsigned(first), probes.features[0]
    compare(memory, parameters, similarities, *probe, mismatch, retrieved.activation)
    highest, began = -math.inf, memory.start[member, first:last]
    for i in range(last - first):
        level[i] = math.log(level[i]) + mismatch[i]
        highest, draws.twins[memory.time[member, began[i]]] = max(highest, level[i]), 0
    total[:], values[:] = 0, 0
    for i in range(last - first):
        weight = math.exp((level[i] - highest) / parameters.temperature[member])
        excess, born = memory.outcome[member, first + i] - reference, memory.time[member, began[i]]
        # An instance is known by when it began, which no parameter changes.
        name = after(np.uint64((now << 38) + (born << 14) + action), draws.twins[born])
        noise, draws.twins[born] = factors[scramble(name) % np.uint64(_QUANTILES) :], draws.twins[born] + 1
        for draw in range(len(values)):
            retrieval = weight * noise[draw]
            total[draw] += retrieval
            values[draw] += retrieval * excess
    for draw in range(len(values)):
        values[draw] = reference + values[draw] / total[draw]
