import math

import gymnasium
import numpy as np
import pytest

import cogserve

FEATURES = ["x", "velocity", "angle", "angular_velocity"]


def play(task, agent="random", **spec):
    spec = {"participants": 5, "episodes": 6, **spec}
    return cogserve.run({"task": {"kind": "cartpole", **task}, "agent": {"kind": agent}, **spec})


@pytest.mark.parametrize("task", [{}, {"angle_limit": 12}, {"coast": True}, {"platform": 0.1}])
def test_every_step_is_gymnasiums_including_the_first_and_last_of_each_episode(task):
    trials = play(task).trials
    oracle = gymnasium.make("CartPole-v1").unwrapped
    oracle.theta_threshold_radians = math.radians(task.get("angle_limit", 30))
    oracle.x_threshold = task.get("platform", 2.4)
    before, final = trials[FEATURES].to_numpy(), trials[[f"final_{name}" for name in FEATURES]].to_numpy()
    after = np.where(trials.terminated.to_numpy()[:, None], final, np.roll(before, -1, axis=0))
    for row, step in enumerate(trials.itertuples()):
        oracle.reset()
        oracle.state, oracle.force_mag = before[row], 0 if step.choice == "none" else 10
        fallen = oracle.step(int(step.choice == "right"))[2]
        np.testing.assert_allclose(after[row], oracle.state, rtol=1e-12, atol=1e-15)
        assert (step.terminated, step.reward) == (fallen, -5 if fallen else 0.1)
    assert set(trials.choice) == {"left", "right"} | ({"none"} if task.get("coast") else set())
    assert 0.04 < np.abs(before[trials.step == 1]).max() <= 0.05


def test_an_episode_is_cut_short_at_the_cap_without_a_penalty():
    results = play({"max_steps": 5})
    last = results.trials[results.trials.step == 5]
    assert len(last) == 30 and last.truncated.all() and not last.terminated.any()
    assert (last.reward == 0.1).all() and (results.episodes.score == 0.005).all()


def test_random_play_scores_about_thirty_steps():
    episodes = play({}, participants=400, save_trials=False).episodes
    assert (episodes.score == episodes.steps / 1000).all()
    assert episodes.score.mean() == pytest.approx(0.032, abs=0.002)
