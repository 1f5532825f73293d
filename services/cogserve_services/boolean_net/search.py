"""Learning by local perturbations, each kept or undone by the Metropolis rule (Eq. 3)."""

import math
from typing import Any, NamedTuple

import numpy as np

from cogserve_api.arrays import Floats, Keys
from cogserve_services.boolean_net.energy import Examples, Rules, energy
from cogserve_services.boolean_net.network import Network, bit, quorum_for
from cogserve_services.numerics.compiled import kernel, lean_kernel
from cogserve_services.streams import below, uniform

PROGRESS = np.dtype(
    [(name, np.float64) for name in ("energy", "best_energy", "lowest_since_heating", "temperature")]
    + [(name, np.int64) for name in ("tried", "accepted", "accepted_lately", "stalled")]
    + [(name, np.int64) for name in ("tried_at_trace", "accepted_at_trace")]
)
"""Where one member's search stands."""

TRACED = ("iteration", "energy", "best_energy", "temperature", "acceptance")


class Annealing(NamedTuple):
    budget: int
    stop_when_learned: bool
    start_temperature: float  # infinite for haphazard trials, which keep everything
    final_temperature: float
    cooling: float
    cool_every: int
    cool_between: tuple[float, float]
    patience: int  # 0 never reheats
    max_threshold: float
    trace_every: int  # 0 spaces the rows ever wider


class Searcher(NamedTuple):
    """One member's share of its cohort's arrays."""

    network: Network
    best: Network
    progress: Any  # an array of one PROGRESS
    stream: Keys  # likewise of one
    path: Keys


@kernel
def randomise(network: Network, inputs: int, max_threshold: float, stream: Keys) -> None:
    for neuron in range(inputs, len(network.links)):
        for source in range(len(network.links)):
            if source != neuron:
                _set_weight(network, neuron, source, below(stream, 0, 3) - 1)
        network.thresholds[neuron] = max_threshold * uniform(stream, 0)
        network.quorum[neuron] = quorum_for(network.links[neuron], network.thresholds[neuron])


@kernel
def begin(searcher: Searcher, examples: Examples, rules: Rules, schedule: Annealing) -> None:
    """Start a search from the present network."""
    at = searcher.progress[0]
    at.energy = at.best_energy = at.lowest_since_heating = energy(
        searcher.network, examples, rules, searcher.path
    )
    at.temperature = schedule.start_temperature
    at.tried = at.accepted = at.accepted_lately = at.stalled = at.tried_at_trace = at.accepted_at_trace = 0
    _copy(searcher.network, searcher.best)


@lean_kernel
def finished(at: Any, schedule: Annealing) -> bool:
    return bool(at.tried >= schedule.budget or (schedule.stop_when_learned and at.best_energy == 0))


@kernel
def search(searcher: Searcher, examples: Examples, rules: Rules, schedule: Annealing, count: int) -> None:
    """Carry on for at most `count` perturbations. How a search is cut into calls changes nothing."""
    network, best, progress, stream, path = searcher
    links, signs, thresholds, quorum = network
    at = progress[0]
    for _ in range(count):
        if finished(at, schedule):
            return
        neuron = rules.inputs + below(stream, 0, len(links) - rules.inputs)
        before = links[neuron], signs[neuron], thresholds[neuron], quorum[neuron]
        _perturb(network, neuron, schedule.max_threshold, stream)
        proposed = energy(network, examples, rules, path)
        if proposed <= at.energy or uniform(stream, 0) < math.exp((at.energy - proposed) / at.temperature):
            at.energy = proposed
            at.accepted += 1
            at.accepted_lately += 1
        else:
            links[neuron], signs[neuron], thresholds[neuron], quorum[neuron] = before
        if at.energy < at.best_energy:
            at.best_energy = at.energy
            _copy(network, best)
        at.tried += 1
        _adjust_temperature(at, schedule)


@kernel
def traced_search(
    searcher: Searcher, examples: Examples, rules: Rules, schedule: Annealing, count: int, trace: Floats
) -> int:
    """Like `search`, but it fills rows of TRACED and stops when they run out. Returns how many it filled."""
    at, rows = searcher.progress[0], 0
    end = at.tried + count
    if at.tried == 0:
        trace[0], rows = (0.0, at.energy, at.best_energy, at.temperature, np.nan), 1
    while at.tried < end and rows < len(trace) and not finished(at, schedule):
        due = at.tried_at_trace + (schedule.trace_every or 10 * max(1, at.tried_at_trace // 200))
        search(searcher, examples, rules, schedule, min(due, end) - at.tried)
        if at.tried >= due or finished(at, schedule):
            acceptance = (at.accepted - at.accepted_at_trace) / (at.tried - at.tried_at_trace)
            trace[rows] = (float(at.tried), at.energy, at.best_energy, at.temperature, acceptance)
            at.tried_at_trace, at.accepted_at_trace = at.tried, at.accepted
            rows += 1
    return rows


@lean_kernel
def _perturb(network: Network, neuron: int, max_threshold: float, stream: Keys) -> None:
    """Change one entry. A neuron has no link to itself, so that place stands for its threshold."""
    source = below(stream, 0, len(network.links))
    if source == neuron:
        network.thresholds[neuron] = max_threshold * uniform(stream, 0)
    else:
        old = 1 if network.signs[neuron] & bit(source) else -1 if network.links[neuron] & bit(source) else 0
        _set_weight(network, neuron, source, (old + 2 + below(stream, 0, 2)) % 3 - 1)
    network.quorum[neuron] = quorum_for(network.links[neuron], network.thresholds[neuron])


@lean_kernel
def _adjust_temperature(at: Any, schedule: Annealing) -> None:
    if at.tried % schedule.cool_every == 0:
        low, high = schedule.cool_between
        if low <= at.accepted_lately / schedule.cool_every <= high:
            at.temperature = max(schedule.cooling * at.temperature, schedule.final_temperature)
        at.accepted_lately = 0
    at.stalled += 1
    if at.energy < at.lowest_since_heating:
        at.lowest_since_heating, at.stalled = at.energy, 0
    elif at.stalled == schedule.patience:
        at.temperature, at.lowest_since_heating = schedule.start_temperature, np.inf


@lean_kernel
def _set_weight(network: Network, neuron: int, source: int, weight: int) -> None:
    network.links[neuron] &= ~bit(source)
    network.signs[neuron] &= ~bit(source)
    if weight != 0:
        network.links[neuron] |= bit(source)
    if weight > 0:
        network.signs[neuron] |= bit(source)


@lean_kernel
def _copy(source: Network, target: Network) -> None:
    for neuron in range(len(source.links)):
        target.links[neuron], target.signs[neuron] = source.links[neuron], source.signs[neuron]
        target.thresholds[neuron], target.quorum[neuron] = source.thresholds[neuron], source.quorum[neuron]
