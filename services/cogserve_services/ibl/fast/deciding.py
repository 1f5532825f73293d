"""The values of a cohort's options, and the storing of their outcomes, in compiled loops."""

import math
from typing import Any, NamedTuple

import numpy as np

from cogserve_api.arrays import Floats, Ints, Keys
from cogserve_services.ibl.encoding import Options, encode, encode_as
from cogserve_services.ibl.fast.blending import Probes, Retrievals, ask, blend, workspace
from cogserve_services.ibl.fast.storage import Storage, matching, remember, warm
from cogserve_services.ibl.memory import Clocks, Experience
from cogserve_services.ibl.parameters import Parameters
from cogserve_services.ibl.similarities import Similarities
from cogserve_services.numerics.bundles import Bundle
from cogserve_services.numerics.compiled import ONE, kernel, lean_kernel, unsigned, unsigned_range

_BATCH = 256
"""Instances: enough to fill vector registers many times over, and few enough for the nearest cache."""


class Minds(NamedTuple):
    """All that a decision reads and changes. Kernels take it in a `Bundle`."""

    memory: Storage
    parameters: Parameters
    similarities: Similarities
    options: Options
    clocks: Clocks
    store_default: bool


@kernel
def bundled(minds: Minds) -> Any:
    return Bundle(minds)


@kernel
def value_options(
    bundle: Any, members: Ints, observation: Floats, option_set: Ints, greedy_streams: Keys, width: int
) -> Floats:
    """Start a decision: each member's blended values, in a row of this width.

    Given `greedy_streams`, it adds no noise and changes nothing.
    """
    memory, parameters, similarities, options, clocks, store_default = bundle.content
    values, places = np.empty(len(members) * width), np.empty(_BATCH, np.uint64)
    probes, retrieved = workspace(
        min(_BATCH, len(values)), _BATCH + memory.key.shape[1], memory.features.shape[2]
    )
    model, shown = (memory, parameters, similarities), (options, members, observation, option_set)
    _value_options(
        model, clocks, shown, store_default, greedy_streams, (probes, retrieved, places), values, width
    )
    return values.reshape(len(members), width)


@lean_kernel
def _value_options(
    model: tuple[Storage, Parameters, Similarities],
    clocks: Clocks,
    shown: tuple[Options, Ints, Floats, Ints],
    store_default: bool,
    greedy_streams: Keys,
    batch: tuple[Probes, Retrievals, Keys],
    values: Floats,
    width: int,
) -> None:
    (memory, parameters, _), (options, members, observation, option_set) = model, shown
    (probes, _, places), greedy, waiting = batch, len(greedy_streams) > 0, unsigned(0)
    for row in unsigned_range(0, len(members)):
        member, offered = unsigned(members[row]), unsigned(option_set[row])
        now = max(clocks.now[member], clocks.learned_at[member] + 1)
        if greedy:
            stream, noise = greedy_streams[row], 0.0
        else:
            stream, noise = clocks.streams[member], parameters.noise[member]
            clocks.now[member], clocks.stream_at_choice[member] = now, stream
            clocks.choices[member] += 1
        first = unsigned(options.first[offered])
        for position in unsigned_range(0, options.size[offered]):
            features, place = probes.features[waiting], row * unsigned(width) + position
            key = encode(options, observation[row], first + position, features)
            matches = matching(memory, member, key)
            if matches[0] < matches[1]:
                stream = ask(probes, waiting, member, matches, now, noise, stream)
                places[waiting] = place
                waiting += ONE
                if probes.edges[waiting] >= _BATCH:
                    _blend_batch(model, batch, waiting, values)
                    waiting = unsigned(0)
            else:
                default = parameters.default_utility[member]
                values[place] = math.inf if math.isnan(default) else default
                if store_default and not greedy and not math.isnan(default):
                    remember(memory, member, key, features, default, 0, -clocks.choices[member])
                    for j in unsigned_range(0, waiting):  # the new instance has moved the later ones up
                        probes.first[j] += unsigned(
                            probes.member[j] == member and probes.first[j] >= matches[0]
                        )
        if greedy:
            greedy_streams[row] = stream
        else:
            clocks.streams[member] = stream
    _blend_batch(model, batch, waiting, values)


@lean_kernel
def _blend_batch(
    model: tuple[Storage, Parameters, Similarities],
    batch: tuple[Probes, Retrievals, Keys],
    count: int,
    values: Floats,
) -> None:
    (memory, parameters, similarities), (probes, retrieved, places) = model, batch
    blend(memory, parameters, similarities, probes, count, retrieved)
    for j in unsigned_range(0, count):
        values[places[j]] = probes.value[j]


@kernel
def learn(
    bundle: Any,
    members: Ints,
    observation: Floats,
    option_set: Ints,
    chosen: Ints,
    reward: Floats,
    forgone: Floats,
) -> None:
    """Store each chosen option with its reward and, where `forgone` has columns, the others with theirs."""
    minds, trials = bundle.content, (members, observation, option_set, chosen, reward, forgone)
    _learn(minds, trials, np.empty(minds.memory.features.shape[2]))


@lean_kernel
def _learn(minds: Minds, trials: tuple[Ints, Floats, Ints, Ints, Floats, Floats], features: Floats) -> None:
    memory, options, clocks = minds.memory, minds.options, minds.clocks
    members, observation, option_set, chosen, reward, forgone = trials
    for row in unsigned_range(0, len(members)):
        member = unsigned(members[row])
        warm(memory, member)
        store_choice(memory, options, clocks, member, observation[row], chosen[row], reward[row], features)
        if forgone.shape[1]:
            shown = observation[row], option_set[row], chosen[row], forgone[row]
            store_forgone(memory, options, member, shown, clocks.now[member], features)


@lean_kernel
def store_choice(
    memory: Storage,
    options: Options,
    clocks: Clocks,
    member: int,
    observation: Floats,
    option: int,
    reward: float,
    features: Floats,
) -> None:
    """Time passes even where the reward was withheld."""
    now = clocks.now[member]
    clocks.learned_at[member] = max(clocks.learned_at[member], now)
    if not math.isnan(reward):
        key = encode(options, observation, unsigned(option), features)
        remember(memory, member, key, features, reward, now, clocks.choices[member])


@lean_kernel
def store_forgone(
    memory: Storage,
    options: Options,
    member: int,
    shown: tuple[Floats, int, int, Floats],
    now: int,
    features: Floats,
) -> None:
    """The other payoffs that were shown. An option that has attributes is known only where it is offered."""
    (observation, option_set, chosen, payoffs), described = shown, options.attributes.shape[1] > 0
    first = options.first[option_set]
    for place in range(options.size[option_set] if described and len(payoffs) else len(payoffs)):
        option, action = (first + place, options.action[first + place]) if described else (first, place)
        if action >= 0 and action != options.action[chosen] and not math.isnan(payoffs[action]):
            key = encode_as(options, observation, options.action_key[action], option, features)
            remember(memory, member, key, features, payoffs[action], now, 0)


@kernel
def store_all(memory: Storage, owners: Ints, due: Experience) -> None:
    for row, member in enumerate(owners):
        key, features = due.key[row], due.features[row]
        remember(memory, unsigned(member), key, features, due.utility[row], due.time[row], 0)
