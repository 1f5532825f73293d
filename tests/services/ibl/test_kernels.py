"""The tuned kernels against the plain equations, which explanations use, under the same noise."""

import json

import numpy as np
import pytest

import cogserve
from cogserve_services.interfaces import Situation
from tests.learners import make, toy_task, transitions

BY_ATTRIBUTE = [
    {},
    {"base_level": "approximate", "store_default": False, "default_utility": 1},
    {"utility": "return", "default_utility": 2},
    *(
        {"similarity": {"f0": {"kind": kind, "weight": 0.7}, "f1": {}}, "mismatch_penalty": 2}
        for kind in ("linear", "quadratic", "ratio", "ratio_squared", "equality")
    ),
]
BY_SITUATION = [
    {"matching": {"similarity": similarity, "retrieval": retrieval, "capacity": 30}, "lapse": 0.2}
    for similarity in ("cosine", "distance")
    for retrieval in ("per_action", "pooled", "frequency")
]


@pytest.mark.parametrize(
    ("settings", "features", "size"),
    [*((each, 2, 3) for each in BY_ATTRIBUTE + BY_SITUATION), ({"default_utility": 3}, 0, 40), ({}, 2, 1)],
)
def test_values_are_those_of_the_plain_equations(settings, features, size):
    task, chance = toy_task(features, continuous=False), np.random.default_rng(size)
    agent = make({"kind": "ibl", "utility": "reward", "noise": 0.6, **settings}, task, keys=range(size))
    members = np.arange(size)

    def situation(rows):
        return Situation(chance.integers(-1, 3, (rows, features)) / 1, np.zeros(rows, np.int64))

    if features:
        agent.watch(members, transitions(situation(9), chance.integers(3, size=9), chance.normal(size=9)))
    for trial in range(50):
        shown = situation(size)
        if size > 1:
            values = agent.memory.values(members, shown)[-1]
        else:
            agent.choose_alone(shown)
            values = agent.alone.expectations
        plain = agent.explain(size - 1, Situation(*(column[-1:] for column in shown)))
        np.testing.assert_allclose(values, [blend.value for blend in plain], rtol=1e-10, atol=1e-12)
        chosen, paid = chance.integers(3, size=(2, size))
        agent.learn(members, transitions(shown, chosen, paid, ending=trial % 4 == 3))
    assert bool(getattr(agent.memory, "tally", None)) == (not features)


@pytest.mark.parametrize(
    ("task", "matches", "utility"),
    [("bandit", False, "reward"), ("balls", False, "return"), ("cartpole", True, "return")],
)
def test_the_resolved_spec_says_which_form_ran_and_gives_the_same_trials(task, matches, utility):
    first = cogserve.run({"participants": 2, "task": {"kind": task}, "agent": {"kind": "ibl"}})
    agent = first.manifest["spec"]["agent"]
    assert (agent["matching"] is not None, agent["utility"]) == (matches, utility)
    assert cogserve.run(json.loads(json.dumps(first.manifest["spec"]))).trials.equals(first.trials)


def test_forms_that_differ_in_a_sweep_are_given_by_condition():
    spec = {"participants": 1, "task": {"kind": "balls"}, "agents": {"mine": {"kind": "ibl"}}}
    manifest = cogserve.run(spec | {"sweep": {"agent.discount": [0, 0.5]}}).manifest
    assert manifest["by_condition"] == {"1": {"utility": "reward"}, "2": {"utility": "return"}}
    assert manifest["spec"]["agents"]["mine"]["utility"] is None
