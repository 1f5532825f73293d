"""Learners without a service around them, for tests of their equations."""

import copy
from pkgutil import resolve_name

import numpy as np

from cogserve_api.errors import InvalidArgument
from cogserve_api.options import OptionTable
from cogserve_api.v1.play_pb2 import Feature, TaskInfo
from cogserve_services.interfaces import Cohort, Situation, Transitions
from cogserve_specs.experiment import OneAgent
from cogserve_specs.files import load

ONLY = np.zeros(1, np.int64)


def toy_task(features=3, actions="abc", attributes=0, continuous=True, **fields):
    """Features range from -3 to 3, so that scaling by range leaves them as they are."""
    observed, described = (
        [Feature(name=f"{name}{k}", low=-3, high=3, continuous=continuous) for k in range(count)]
        for name, count in (("f", features), ("a", attributes))
    )
    fields = {"max_steps": 100, "sequential": True, **fields}
    return TaskInfo(observation=observed, attributes=described, actions=list(actions), **fields)


def make(agent, task, keys=(1,)):
    """Where the task has actions, all of them are option set 0."""
    spec, options = load({"agent": agent}, OneAgent).agent, OptionTable(task)
    if task.actions:
        options.add(list(task.actions))
    parameters = {name: np.full(len(keys), getattr(spec, name), np.float64) for name in spec.per_member}
    return resolve_name(spec.implementation)(
        spec, Cohort(task, options, np.array(keys, np.uint64), parameters)
    )


def situation(observations, sets=0):
    observations = np.array(observations, np.float64, ndmin=2)
    return Situation(observations, np.full(len(observations), sets, np.int64))


def transitions(before, option, reward, ending=0, after=None):
    before = before if isinstance(before, Situation) else situation(before)
    after = before if after is None else after if isinstance(after, Situation) else situation(after)
    rows = len(before.option_set)
    columns = (
        np.full(rows, option, np.int64),
        np.full(rows, reward, np.float64),
        np.full(rows, ending, np.uint8),
    )
    return Transitions(before, *columns, after)


def random_steps(rows, seed=0, features=3, actions=3):
    chance = np.random.default_rng(seed)
    before, after = chance.normal(size=(2, rows, features))
    ending = chance.choice(3, rows, p=[0.8, 0.1, 0.1])
    return transitions(
        before, chance.integers(actions, size=rows), chance.uniform(-1, 1, rows), ending, after
    )


def row_of(steps, row):
    before, after = (Situation(*(part[[row]] for part in each)) for each in (steps.before, steps.after))
    return Transitions(before, steps.option[[row]], steps.reward[[row]], steps.ending[[row]], after)


def saved(learner):
    return copy.deepcopy(learner.state())


def damaged_states(state):
    """The state with each array of whole numbers made absurd, and each array cut short or retyped."""
    for name, values in state.items():
        spoiled = [values.astype(np.int8), values[..., :-1], values[None], values[:0]]
        if values.dtype == np.int64:
            spoiled += [np.full_like(values, -5), np.full_like(values, 2**61), values + 1]
        for each in spoiled:
            yield copy.deepcopy(state) | {name: each.copy()}


def restored_from(states, new, refusal=InvalidArgument):
    """A `new()` for each of the states that it accepts, and how many were refused."""
    accepted, refused = [], 0
    for state in states:
        fresh = new()
        try:
            fresh.restore(state)
        except refusal:
            refused += 1
        else:
            accepted.append(fresh)
    return accepted, refused
