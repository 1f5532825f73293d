"""Recorded histories laid out for `along_time`: each option's offers, beside the instances that match it."""

from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import Bools, Floats, Ints, Keys
from cogserve_services.ibl.encoding import encode_all
from cogserve_services.ibl.fast.replay import Record
from cogserve_services.ibl.fast.storage import Storage

_MOST_ACTIONS, _MOST_PRIORS = 256, 256
"""Beyond these, the arrays would take too much memory."""


class Held(NamedTuple):
    """Instances, in order of history and key."""

    history: Ints
    key: Keys
    features: Floats
    outcome: Floats
    occurrences: Ints
    time: Ints  # a row for each occurrence


class Lines(NamedTuple):
    """A line is the offers, in one history, of the options that share a key. Lines are laid end to end."""

    of_history: Ints  # history h has the lines from here up to the next entry
    offers: Ints  # and a line its offers, likewise
    instances: Ints  # the first and the end of each line's
    is_unbroken: Bools  # whether it has one offer at each trial from its first to its last
    now: Ints  # of each offer
    features: Floats


class Instances(NamedTuple):
    features: Floats
    outcome: Floats  # infinity for the default utility
    is_like_default: Bools  # the two are one instance if their outcomes are equal too
    occurrences: Ints  # each has them from here up to the next entry
    time: Ints  # of each occurrence
    first_offer: Ints  # the first that it is in memory for


class Trials(NamedTuple):
    start: Ints
    options: Ints  # a trial has them from here up to the next entry
    chosen: Ints  # one of those
    offer: Ints  # for each of those, its place in the lines
    is_repeat: Bools


class Timelines(NamedTuple):
    lines: Lines
    instances: Instances
    trials: Trials
    log_age: Floats
    pairs: Ints  # for each history: of an offer and an instance that it matches


def suit(record: Record, priors: int) -> bool:
    is_small = len(record.options.action_key) <= _MOST_ACTIONS and priors <= _MOST_PRIORS
    return is_small and not record.stores_expectation


def instances_in(memory: Storage, history: Ints) -> Held:
    memory = Storage._make(column[: len(history)] for column in memory)
    used = np.arange(memory.key.shape[1]) < memory.instances[:, None]
    stored = np.arange(memory.time.shape[1]) < memory.start[np.arange(len(history)), memory.instances, None]
    own = memory.key[used], memory.features[used], memory.outcome[used], np.diff(memory.start)[used]
    return Held(history.repeat(memory.instances), *own, memory.time[stored].astype(np.int64))


def lay_out(record: Record, repeated: Ints, parts: list[Held]) -> Timelines:
    held = Held._make(map(np.concatenate, zip(*parts, strict=True)))
    options, start, lengths = record.options, record.start, np.diff(record.start)
    edges, first = _edges(options.size[record.option_set]), options.first[record.option_set]
    trial = np.repeat(np.arange(len(first)), np.diff(edges))
    option, history = (
        np.arange(len(trial)) + (first - edges[:-1])[trial],
        start.searchsorted(trial, "right") - 1,
    )
    key, features = encode_all(options, record.observation[trial], option, held.features.shape[1])

    keys = np.unique(np.append(key, held.key))
    name, held_name = (
        history * len(keys) + keys.searchsorted(key),
        held.history * len(keys) + keys.searchsorted(held.key),
    )
    order = np.argsort(name, kind="stable")
    names, counts = np.unique(name, return_counts=True)
    now, line = (trial - start[history] + 1)[order], np.repeat(np.arange(len(names)), counts)
    gaps = np.bincount(line[1:], (np.diff(now) != 1) & (np.diff(line) == 0), len(names))
    ranges = np.column_stack([held_name.searchsorted(names), held_name.searchsorted(names, "right")])
    of_history = names.searchsorted(np.arange(len(start)) * len(keys))
    lines = Lines(of_history, _edges(counts), ranges, gaps == 0, now, features[order])

    # A return is stored once its episode is over.
    (storing,) = (record.due <= np.arange(len(first))).nonzero()
    origin, span = start[held.history].repeat(held.occurrences), lengths.max() + 2
    stored_at = np.where(held.time > 0, storing[storing.searchsorted(origin + held.time - 1)] - origin + 1, 0)
    owner = names.searchsorted(held_name).repeat(held.occurrences)
    first_offer = (line * span + now).searchsorted(owner * span + stored_at, "right")
    differs = (np.diff(held_name) != 0) | np.diff(held.features, axis=0).any(axis=1)
    kin = np.append(0, differs.cumsum())[: len(held.key)]
    is_like_default = np.isin(kin, kin[np.isinf(held.outcome)])
    instances = Instances(
        held.features, held.outcome, is_like_default, _edges(held.occurrences), held.time, first_offer
    )

    is_repeat = options.action[option] == repeated[trial]
    trials = Trials(start, edges, edges[:-1] + record.chosen - first, order.argsort(), is_repeat)
    pairs = np.add.reduceat(counts * np.diff(ranges)[:, 0], of_history[:-1])
    return Timelines(lines, instances, trials, np.log(np.arange(span).clip(1)), pairs)


def _edges(counts: Ints) -> Ints:
    return np.append(0, counts.cumsum(dtype=np.int64))
