import numpy as np
import pytest

import cogserve


def play(task=None, participants=30, episodes=15, **player):
    task = {"kind": "cartpole", "angle_limit": 12, "max_steps": 1000, **(task or {})}
    agent = {"kind": "simulated_player", **player}
    return cogserve.run({"participants": participants, "episodes": episodes, "task": task, "agent": agent})


def test_simulated_novices_are_as_poor_as_real_ones_are_reported_to_be():
    results = play()
    by_episode, right = results.episodes.groupby("episode").steps.mean(), results.trials.choice == "right"
    assert 55 < by_episode.mean() < 110
    assert 4 < by_episode[-3:].mean() / by_episode[1] < 7
    assert 4 < 1 / (right != right.shift()).mean() < 6
    following = [right.corr(results.trials.angular_velocity.shift(lag)) for lag in range(8)]
    assert np.argmax(following) in (2, 3) and 0.4 < max(following) < 0.5


def test_skill_and_lag_matter():
    def steps(**player):
        return play(participants=10, episodes=3, practice=0, **player).episodes.steps.mean()

    poor = steps(skill=0.1)
    assert steps(skill=0.9) > 5 * poor
    assert steps(skill=0.1, lag=8) < 0.7 * poor


def test_no_key_is_recorded_as_none_where_the_task_offers_it():
    assert 0.05 < (play({"coast": True}, participants=5).trials.choice == "none").mean() < 0.6


def test_it_plays_only_cartpole():
    with pytest.raises(cogserve.InputError, match="plays only cartpole"):
        cogserve.run({"task": {"kind": "bandit"}, "agent": {"kind": "simulated_player"}})
