"""Predictive checks: people beside fitted agents that play freely, and so live with their own choices."""

import math
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from cogserve.data.choice_data import ChoiceData
from cogserve.fitting.replaying import Players, Replays, numbers_per_trial, rows_of
from cogserve.storage.summary import SHARE, intervals
from cogserve.tasks.checks import Measure, TaskChecks, places_in, session_numbers
from cogserve.transport.connections import Services
from cogserve_api.arrays import Floats, Ints
from cogserve_specs.fit import OBSERVED
from cogserve_specs.kinds import TASKS
from cogserve_specs.tasks.changes import MOST_SCHEDULED

SMALLEST_MISS = 0.03
"""A smaller difference in a share is never called a miss, however many people show it."""

_BLOCKS, _LONGEST_SESSION = 10, 10_000
_MOST_TRIALS, _MOST_NUMBERS = 250_000, 20_000_000
_FEWEST_REPEATS, _PLAYERS_ENOUGH, _TRIALS_ENOUGH = 4, 1000, 100_000
"""Sessions are repeated until there are so many players, or so many trials."""
_KEYS = ["measure", "first_trial", "last_trial"]


class _Rates(NamedTuple):
    """Of one measure, for each stretch of trials, participant and repeat."""

    stretches: pd.DataFrame
    values: Floats


def predictive_checks(
    data: ChoiceData, players: Mapping[str, Players], services: Services, seed: int
) -> pd.DataFrame:
    """Means over participants with 95% intervals, for each source, measure and stretch of trials.

    `attrs["note"]` says what the replays rest on.
    """
    sample = _within_limits(data)
    checks = checks_of(sample)
    sessions, trials = len(sample.session_starts()) - 1, len(sample.trials)
    repeats = max(_FEWEST_REPEATS, min(math.ceil(_PLAYERS_ENOUGH / sessions), _TRIALS_ENOUGH // trials))
    replays, person = Replays(checks, repeats, services, seed), sample.person_numbers()
    observed = {
        each.name: (each, _edges(each, sample)) for each in checks.measures(checks.data) if each.counted.any()
    }
    seen = [_rates(measure, edges, person, 1) for measure, edges in observed.values()]
    tables = [_summary(OBSERVED, seen).assign(missed=False)]
    for title, own in players.items():
        found = {each.name: each for each in checks.measures(replays.played_by(own))}
        simulated = [_rates(found[name], edges, person, repeats) for name, (_, edges) in observed.items()]
        tables.append(_summary(title, simulated).assign(missed=_misses(seen, simulated)))
    table = pd.concat(tables, ignore_index=True)
    used, total = len(checks.data.trials), len(data.trials)
    table.attrs["note"] = checks.note + (
        f" They use {used:,} of the {total:,} decisions." if used < total else ""
    )
    return table


def checks_of(data: ChoiceData) -> TaskChecks:
    checks: TaskChecks = resolve_name(TASKS.spec_class(data.task).checks)(data)
    return checks


def _within_limits(data: ChoiceData) -> ChoiceData:
    """The start of an overlong session, and evenly spaced sessions where there are too many."""
    longest = min(_LONGEST_SESSION, MOST_SCHEDULED // numbers_per_trial(data)) // 2 * 2
    data = data.rows(places_in(session_numbers(data)) <= longest)
    starts, most = data.session_starts(), min(_MOST_TRIALS, _MOST_NUMBERS // numbers_per_trial(data))
    return data.rows(rows_of(starts, np.arange(0, len(starts) - 1, math.ceil(starts[-1] / most))))


def _edges(measure: Measure, data: ChoiceData) -> Ints:
    """The last position of each stretch of a curve, or else of the longest session."""
    if measure.position is None:
        return np.array([np.diff(data.session_starts()).max()])
    last = int(measure.position.max())
    return np.append(np.arange(0, last, math.ceil(last / _BLOCKS))[1:], last)


def _rates(measure: Measure, edges: Ints, person: Ints, repeats: int) -> _Rates:
    """The whole comes first, and then the stretches of a curve."""
    shape = (len(edges), person.max() + 1, repeats)
    stretch = 0 if measure.position is None else edges.searchsorted(measure.position).clip(max=len(edges) - 1)
    cell = (stretch * shape[1] + np.tile(person, repeats)) * repeats + np.arange(repeats).repeat(len(person))
    times, chances = (
        np.bincount(cell[kept], minlength=math.prod(shape)).reshape(shape)
        for kept in (measure.counted & measure.happened, measure.counted)
    )
    first, last = np.append(1, edges[:-1] + 1), edges
    if len(edges) > 1:
        times, chances = (np.vstack([each.sum(axis=0, keepdims=True), each]) for each in (times, chances))
        first, last = np.append(1, first), np.append(edges[-1], last)
    axis = pd.array([None, *[measure.axis] * (len(first) - 1)], "str")
    stretches = pd.DataFrame({"measure": measure.name, "first_trial": first, "last_trial": last})
    rates = np.divide(times, chances, out=np.full(times.shape, np.nan), where=chances > 0)
    return _Rates(stretches.assign(panel=measure.panel, axis=axis), rates)


def _summary(source: str, measures: list[_Rates]) -> pd.DataFrame:
    stretches = pd.concat([each.stretches for each in measures], ignore_index=True)
    by_person = _mean(np.vstack([each.values for each in measures]), axis=2)
    mean, low, high = intervals(by_person, SHARE)
    table = stretches.assign(source=source, mean=mean, low=low, high=high)
    return table[["source", *_KEYS, "mean", "low", "high", "panel", "axis"]]


def _misses(seen: list[_Rates], simulated: list[_Rates]) -> list[bool]:
    """Whether the data lie further from the agents than their repeats make likely, for so many checks."""
    people, agents = (np.vstack([each.values for each in measures]) for measures in (seen, simulated))
    repeats, expected = (~np.isnan(agents)).sum(axis=2), _mean(agents, axis=2)
    gaps = np.where(repeats > 1, people[:, :, 0] - expected, np.nan)
    freedom = np.where(np.isnan(gaps), 0, repeats - 1)
    scatter = np.nansum((agents - expected[:, :, None]) ** 2, axis=2) / np.maximum(freedom, 1)
    variance = np.where(freedom > 0, scatter * (1 + 1 / np.maximum(repeats, 1)), 0).sum(axis=1)
    error = np.sqrt(variance) / np.maximum((freedom > 0).sum(axis=1), 1)
    reach = stdtrit(np.maximum(freedom.sum(axis=1), 1), 1 - 0.025 / len(gaps)) * error
    return list(np.abs(_mean(gaps, axis=1)) > np.maximum(reach, SMALLEST_MISS))


def _mean(values: Floats, axis: int) -> Floats:
    """Of those that are not NaN, or NaN."""
    count = (~np.isnan(values)).sum(axis=axis)
    return np.asarray(np.nansum(values, axis=axis) / np.where(count > 0, count, np.nan))
