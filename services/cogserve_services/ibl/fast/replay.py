"""Recorded trials going into IBL's memory, for both scorers. An option's key is its place in `actions`."""

from collections.abc import Iterator, Mapping

import numpy as np

from cogserve_api.arrays import Floats, Ints
from cogserve_services.compiled import lean_kernel
from cogserve_services.ibl.fast.blending import Parameters, read_parameters, tabulate_powers
from cogserve_services.ibl.fast.storage import Memory, empty_memory, remember, with_room
from cogserve_services.scoring import Histories
from cogserve_specs.agents.ibl import IblSpec

_OCCURRENCES_AT_ONCE = 50_000


def cohorts(
    spec: IblSpec, trials: Histories, history: Ints, given: Mapping[str, Floats], usual_default: float
) -> Iterator[tuple[slice, Memory, Parameters]]:
    """Each row as a new member, in cohorts that are small enough to stay in the processor's cache."""
    longest = int((trials.start[history + 1] - trials.start[history]).max())
    room = trials.open.shape[1] + longest * max(1, trials.forgone.shape[1])
    size = min(len(history), max(1, _OCCURRENCES_AT_ONCE // room))
    memory, powers = with_room(empty_memory(size, 0), room, room), np.zeros((size, longest))
    for first in range(0, len(history), size):
        rows = slice(first, first + size)
        parameters = read_parameters(
            spec, {name: values[rows] for name, values in given.items()}, usual_default
        )
        memory.instances[:] = 0
        tabulate_powers(np.unique(parameters.decay), powers)
        yield rows, memory, parameters._replace(powers=powers)


@lean_kernel
def store_defaults(memory: Memory, parameters: Parameters, member: int, actions: int) -> None:
    for action in range(actions):
        _store(memory, member, action, parameters.default_utility[member], 0)


@lean_kernel
def store_trial(memory: Memory, member: int, trials: Histories, trial: int, now: int) -> None:
    _store(memory, member, trials.action[trial], trials.reward[trial], now)
    for action in range(trials.forgone.shape[1]):
        if action != trials.action[trial] and trials.open[trial, action]:
            _store(memory, member, action, trials.forgone[trial, action], now)


@lean_kernel
def _store(memory: Memory, member: int, action: int, outcome: float, time: int) -> None:
    no_features = memory.features[member, 0]
    remember(memory, member, np.uint64(action), no_features, outcome, time, 0)
