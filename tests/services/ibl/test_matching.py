import math

import numpy as np
import pytest

import cogserve
from tests.learners import (
    ONLY,
    damaged_states,
    make,
    random_steps,
    restored_from,
    row_of,
    saved,
    situation,
    toy_task,
)

KEY = np.zeros(1, np.uint64)


def plain_values(instances, query, similarity, retrieval, threshold, mu, tau, decay, now):
    """The paper's Eq. 1 to 3 without noise. An instance is (features, action, utility, time)."""
    listed = []
    for features, action, utility, time in instances:
        cosine = features @ query / np.linalg.norm(features) / np.linalg.norm(query)
        alike = cosine if similarity == "cosine" else 1 - np.sum((features - query) ** 2) / 2
        if alike >= threshold:
            listed.append((action, utility, math.exp((math.log((now - time) ** -decay) + mu * alike) / tau)))
    values = []
    for option in range(3):
        total = sum(weight for action, _, weight in listed if action == option or retrieval != "per_action")
        own = [(utility, weight) for action, utility, weight in listed if action == option]
        values.append(
            sum(weight / total * (1 if retrieval == "frequency" else utility) for utility, weight in own)
        )
    return values


@pytest.mark.parametrize("similarity", ["cosine", "distance"])
@pytest.mark.parametrize("retrieval", ["per_action", "pooled", "frequency"])
@pytest.mark.parametrize("scaling", ["none", "standardised"])
def test_values_equal_the_equations(similarity, retrieval, scaling):
    matching = {
        "similarity": similarity,
        "retrieval": retrieval,
        "scaling": scaling,
        "threshold": 0.2,
        "weight": 3,
    }
    settings = {
        "noise": 0,
        "temperature": 0.7,
        "mismatch_penalty": 0.5,
        "utility": "reward",
        "default_utility": 0,
    }
    agent = make({"kind": "ibl", **settings, "matching": matching | {"capacity": 12}}, toy_task())
    shown, own = random_steps(60), random_steps(30, seed=1)
    shown.before.observation[:] = shown.before.observation * [0.7, 1, 1.5] + 0.3
    seen = shown.before.observation
    centre, spread = (seen.mean(0), seen.std(0)) if scaling == "standardised" else (0, 1)
    agent.watch(ONLY, shown)
    given = list(zip((seen - centre) / spread, shown.option, shown.reward, [0] * 60, strict=True))
    learned = []
    for row in range(30):
        step = row_of(own, row)
        query = (step.before.observation[0] - centre) / spread
        expected = plain_values(
            given + learned[-12:], query, similarity, retrieval, 0.2, 1.5, 0.7, 0.5, row + 1
        )
        greedy, choice = agent.evaluate(ONLY, step.before, KEY.copy()), agent.choose(ONLY, step.before)
        blends = agent.explain(0, step.before)
        np.testing.assert_allclose([blend.value for blend in blends], expected, atol=1e-12)
        assert expected[choice[0]] == expected[greedy[0]] == max(expected)
        counted = [
            (blend.probability * (1 if retrieval == "frequency" else blend.outcome)).sum() for blend in blends
        ]
        np.testing.assert_allclose(counted, expected, atol=1e-12)
        agent.learn(ONLY, step)
        learned += [(query, step.option[0], step.reward[0], row + 1)] * (retrieval != "frequency")


def test_noise_is_logistic_and_an_explanation_shows_the_draws_of_its_choice():
    agent = make({"kind": "ibl", "noise": 0.4, "matching": {"threshold": -1}}, toy_task())
    agent.watch(ONLY, random_steps(2000))
    noises = []
    for query in np.random.default_rng(0).normal(size=(10, 3)):
        choice, blends = agent.choose(ONLY, situation(query))[0], agent.explain(0, situation(query))
        assert choice == np.argmax([blend.value for blend in blends])
        noises += [blend.activation - blend.base - blend.mismatch for blend in blends]
    assert np.concatenate(noises).std() == pytest.approx(0.4 * math.pi / math.sqrt(3), rel=0.03)


def test_the_default_shortlist_leaves_out_only_what_hardly_counts():
    values = []
    for threshold in (None, -1):
        agent = make(
            {"kind": "ibl", "noise": 0, "temperature": 0.35, "matching": {"threshold": threshold}}, toy_task()
        )
        agent.watch(ONLY, random_steps(2000))
        agent.choose(ONLY, situation([1, 2, 3]))
        blends = agent.explain(0, situation([1, 2, 3]))
        values.append([blend.value for blend in blends])
        assert (sum(len(blend.outcome) for blend in blends) < 400) == (threshold is None)
    np.testing.assert_allclose(*values, atol=0.002)


def test_priors_are_instances_too():
    priors = [
        {"option": label, "attributes": {"f0": at}, "outcome": paid}
        for label, at, paid in [("a", -2, 1), ("a", 2, 0), ("b", 0, 0.5)]
    ]
    agent = make({"kind": "ibl", "instances": priors}, toy_task(1, "ab"))
    assert agent.evaluate(np.zeros(2, np.int64), situation([[-1], [1]]), KEY.repeat(2)).tolist() == [0, 1]


def experienced(continuous, steps=25):
    agent = make(
        {"kind": "ibl", "matching": {"retrieval": "pooled", "capacity": 9} if continuous else None},
        toy_task(continuous=continuous),
    )
    agent.watch(ONLY, random_steps(5))
    carry_on(agent, steps)
    return agent


def carry_on(agent, count):
    steps = random_steps(count, seed=2)
    for step in (row_of(steps, row) for row in range(count)):
        agent.choose(ONLY, step.before)
        agent.learn(ONLY, step)


@pytest.mark.parametrize("continuous", [True, False])
def test_a_snapshot_taken_within_an_episode_carries_on_exactly(continuous):
    agent = experienced(continuous)
    assert agent.credit.count[0] > 0
    twin = make(agent.spec, toy_task(continuous=continuous))
    twin.restore(saved(agent))
    carry_on(agent, 20), carry_on(twin, 20)
    np.testing.assert_equal(twin.state(), agent.state())


@pytest.mark.parametrize("continuous", [True, False])
def test_a_damaged_snapshot_is_refused_or_harmless(continuous):
    agent, task = experienced(continuous), toy_task(continuous=continuous)
    learners, refused = restored_from(damaged_states(saved(agent)), lambda: make(agent.spec, task))
    for learner in learners:
        carry_on(learner, 12)
    assert refused > 60


def test_it_learns_cartpole_from_nothing_whatever_the_cohort():
    def play(participants):
        task = {"kind": "cartpole", "angle_limit": 12, "max_steps": 200}
        spec = {"participants": participants, "episodes": 50, "task": task, "agent": {"kind": "ibl"}}
        return cogserve.run(spec).trials

    many = play(6)
    assert len(many[many.episode > 40]) / 60 > 3 * 22  # random play lasts 22 steps
    assert play(1).x.tolist() == many[many.participant == 1].x.tolist()
