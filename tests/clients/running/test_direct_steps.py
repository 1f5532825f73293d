"""Embedded cohorts are stepped with arrays, which must be as safe as messages."""

import numpy as np
import pandas as pd
import pytest

import cogserve
from cogserve_api.errors import ServiceError
from cogserve_services.baselines.random import RandomAgent
from cogserve_services.environment.bandit.steady import SteadyBandit
from cogserve_services.environment.cartpole import CartPole

CARTS = {"participants": 3, "episodes": 2, "task": {"kind": "cartpole"}, "agent": {"kind": "random"}}
BANDIT = CARTS | {"task": {"kind": "bandit"}}


def test_a_learner_that_writes_into_what_it_is_given_leaves_the_results_alone(monkeypatch):
    def scribble(self, members, transitions):
        before, option, reward, ending, after, _ = transitions
        for values in (before.observation, option, reward, ending, after.observation):
            values[...] = 7

    expected = cogserve.run(CARTS).trials
    monkeypatch.setattr(RandomAgent, "learn", scribble)
    pd.testing.assert_frame_equal(cogserve.run(CARTS).trials, expected)


def test_a_task_may_show_the_same_array_at_every_step(monkeypatch):
    observe, screen = CartPole.observe, np.zeros((3, 4))

    def on_one_screen(self, members):
        situation = observe(self, members)
        screen[: len(members)] = situation.observation
        return situation._replace(observation=screen[: len(members)])

    expected = cogserve.run(CARTS).trials
    monkeypatch.setattr(CartPole, "observe", on_one_screen)
    pd.testing.assert_frame_equal(cogserve.run(CARTS).trials, expected)


@pytest.mark.parametrize(
    ("field", "value", "complaint"),
    [
        ("reward", [1.0], r"task's reward should have the shape \(3,\), not \(1,\)"),
        ("reward", [1, np.nan, 1], "reward: every value must be a finite number"),
        ("ending", [0, 3, 0], "ending: each must be 0, 1 or 2"),
        ("outcomes", [[1], [1], [1]], r"task's outcomes should have the shape \(3, 0\)"),
    ],
)
def test_a_task_that_answers_amiss_is_refused(field, value, complaint, monkeypatch):
    step = SteadyBandit.step
    monkeypatch.setattr(SteadyBandit, "step", lambda *given: step(*given)._replace(**{field: value}))
    with pytest.raises(ServiceError, match=complaint):
        cogserve.run(BANDIT)


@pytest.mark.parametrize(
    ("choices", "complaint"), [([0, 2, 0], "position"), ([0, -1, 0], "position"), ([0], "agent's choices")]
)
def test_a_learner_that_chooses_amiss_is_refused(choices, complaint, monkeypatch):
    monkeypatch.setattr(RandomAgent, "choose", lambda *_: choices)
    with pytest.raises(ServiceError, match=complaint):
        cogserve.run(BANDIT)


def test_observations_with_a_column_for_each_member_are_refused(monkeypatch):
    observe = CartPole.observe
    monkeypatch.setattr(
        CartPole, "observe", lambda *given: (seen := observe(*given))._replace(observation=seen.observation.T)
    )
    with pytest.raises(ServiceError, match=r"observation should have the shape \(3, 4\), not \(4, 3\)"):
        cogserve.run(CARTS)
