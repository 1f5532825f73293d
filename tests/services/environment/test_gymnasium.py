import itertools

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

import cogserve


def play(agent="random", **task):
    spec = {"participants": 3, "episodes": 2, "task": {"kind": "gymnasium", **task}}
    return cogserve.run(spec | {"agent": {"kind": agent}}).trials


class Drifting(gymnasium.Env):
    """Its rewards come from outside, whatever the seed."""

    observation_space, action_space = gymnasium.spaces.Discrete(2), gymnasium.spaces.Discrete(2)
    clock = itertools.count()

    def reset(self, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 1, next(self.clock), True, False, {"action_mask": np.zeros(2)}


@pytest.mark.parametrize(
    ("declared", "cause"), [(True, "registered as nondeterministic"), (False, "does not follow its seed")]
)
def test_an_environment_that_would_not_repeat_is_refused_unless_accepted(declared, cause, monkeypatch):
    monkeypatch.setitem(
        gymnasium.registry, "Drift-v0", EnvSpec("Drift-v0", Drifting, nondeterministic=declared)
    )
    with pytest.raises(cogserve.ServiceError, match=f"{cause}.*allow_unrepeatable"):
        play(id="Drift-v0")
    assert len(play(id="Drift-v0", allow_unrepeatable=True)) == 6


@pytest.mark.parametrize("agent", ["random", "ibl", "sarsa_cc", "dqn"])
def test_only_the_actions_that_the_mask_leaves_open_are_taken(agent):
    trials, taxi = play(agent, id="Taxi-v4", max_steps=30), gymnasium.make("Taxi-v4").unwrapped
    states, actions = (
        trials.filter(regex="^observation_").to_numpy().argmax(axis=1),
        trials.choice.astype(int),
    )
    assert all(taxi.action_mask(state)[action] for state, action in zip(states, actions, strict=True))
    led_to = np.array([taxi.P[state][action][0][1] for state, action in zip(states, actions, strict=True)])
    assert (led_to == np.roll(states, -1))[~(trials.terminated | trials.truncated)].all()


@pytest.mark.parametrize(("settings", "cells"), [({"map_name": "8x8"}, 64), ({"desc": ["SFF", "FHG"]}, 6)])
def test_words_reach_the_constructor(settings, cells):
    assert play(id="FrozenLake-v1", settings=settings).filter(regex="^observation_").shape[1] == cells


@pytest.mark.parametrize(
    "value", ["maps/big", "big.txt", "a b", "", None, 10**6, [["SG"]], {"a": 1}, [1] * 101]
)
def test_a_setting_that_could_be_a_path_or_a_huge_size_is_refused(value):
    with pytest.raises(cogserve.InputError, match=r"settings\.map_name: must be true, false"):
        play(id="FrozenLake-v1", settings={"map_name": value})


def test_a_word_that_the_environment_does_not_know_is_named():
    with pytest.raises(cogserve.ServiceError, match="does not know '9x9'"):
        play(id="FrozenLake-v1", settings={"map_name": "9x9"})
