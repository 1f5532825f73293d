"""Gymnasium environments, one for each member.

An environment's insides cannot be saved as plain arrays. Its episode's seed and actions can, and a restore
plays them again.
"""

import math
import os
from importlib import import_module
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from cogserve_api.arrays import GOES_ON, TERMINATED, TRUNCATED, Floats, Ints, Keys, grown
from cogserve_api.errors import InvalidArgument, require
from cogserve_api.options import OptionTable
from cogserve_api.v1.play_pb2 import Feature, Reading, TaskInfo
from cogserve_services.interfaces import Outcome, Situation, State, Task, overwrite
from cogserve_services.streams import open_streams, uniforms
from cogserve_specs.tasks.gymnasium import GymnasiumSpec

DEFAULT_MAX_STEPS = 1000
MOST_FEATURES = 10_000
_UNBOUNDED, _USUAL_REACH = 1e6, 3.0
_STEPS_COMPARED = 20


class GymnasiumTask(Task[GymnasiumSpec]):
    def __init__(self, spec: GymnasiumSpec, keys: Keys) -> None:
        if not spec.allow_unrepeatable:
            _check_repeatable(spec)
        self.environments = [_make(spec) for _ in keys]
        sample = self.environments[0]
        self.space, self.first_action = sample.observation_space, int(sample.action_space.start)
        self.info = TaskInfo(
            observation=_features(self.space),
            readings=_readings(self.space),
            actions=[str(self.first_action + action) for action in range(sample.action_space.n)],
            max_steps=sample.spec.max_episode_steps,
            sequential=True,
        )
        self.options = OptionTable(self.info)
        self.options.add(list(self.info.actions))  # set 0, for wherever nothing is masked
        self.option_set = np.zeros(len(keys), np.int64)
        self.streams = open_streams(keys, "episodes")
        self.observation = np.zeros((len(keys), len(self.info.observation)))
        self.seed = np.zeros(len(keys), np.int64)
        self.steps = np.zeros(len(keys), np.int64)
        self.actions = np.zeros((len(keys), 1), np.int32)

    def reset(self, members: Ints, cases: Ints | None) -> None:
        self.seed[members] = 1 + uniforms(self.streams, members, 1)[:, 0] * 2**52
        self.steps[members] = 0
        for member in members:
            self._start(member)

    def observe(self, members: Ints) -> Situation:
        return Situation(self.observation[members], self.option_set[members])

    def step(self, members: Ints, option: Ints) -> Outcome:
        self.actions = grown(self.actions, self.steps.max() + 1, axis=1)
        actions = self.actions[members, self.steps[members]] = self.options.action[option]
        self.steps[members] += 1
        played = [self._play(*turn) for turn in zip(members, actions.tolist(), strict=True)]
        rewards, endings = np.array(played, np.float64).reshape(-1, 2).T
        return Outcome(rewards, endings.astype(np.uint8))

    def state(self) -> State:
        return {name: getattr(self, name) for name in ("streams", "observation", "seed", "steps", "actions")}

    def restore(self, saved: State) -> None:
        if "actions" in saved and saved["actions"].ndim == 2:
            self.actions = np.zeros((len(self.seed), saved["actions"].shape[1]), np.int32)
        overwrite(self.state(), saved)
        longest = min(self.actions.shape[1], self.info.max_steps)
        whole = ((self.steps >= 0) & (self.steps <= longest) & (self.seed >= 0)).all()
        require(
            whole and np.isin(self.actions, range(len(self.info.actions))).all(), "snapshot: it is damaged"
        )
        for member in np.flatnonzero(self.seed == 0).tolist():
            self.environments[member].reset(seed=0)  # not yet started, though a damaged snapshot may play on
        for member in np.flatnonzero(self.seed).tolist():
            self._start(member)
            for step, action in enumerate(self.actions[member, : self.steps[member]].tolist(), 1):
                require(self._play(member, action)[1] == GOES_ON or step == self.steps[member], _UNREPEATABLE)
        require(np.array_equal(self.observation, saved["observation"]), _UNREPEATABLE)

    def _start(self, member: int) -> None:
        self._see(member, *self.environments[member].reset(seed=int(self.seed[member])))

    def _play(self, member: int, action: int) -> tuple[float, int]:
        seen, reward, terminated, truncated, info = self.environments[member].step(self.first_action + action)
        self._see(member, seen, info)
        return reward, TERMINATED if terminated else TRUNCATED if truncated else GOES_ON

    def _see(self, member: int, seen: Any, info: dict[str, Any]) -> None:
        self.observation[member] = np.asarray(spaces.flatten(self.space, seen))
        self.option_set[member] = 0
        if "action_mask" in info:
            actions = self.info.actions
            labels = [actions[action] for action in _open_actions(info, len(actions))]
            self.option_set[member] = self.options.add(labels)


_UNREPEATABLE = "snapshot: the environment does not repeat its episode from the same seed and actions"


def _open_actions(info: dict[str, Any], actions: int) -> Ints:
    """A mask that closes everything, as some do once the episode is over, is taken to close nothing."""
    mask = np.asarray(info.get("action_mask", np.ones(actions)))
    require(mask.shape == (actions,), f"task.id: its action_mask must hold {actions} truth values")
    return np.flatnonzero(mask) if mask.any() else np.arange(actions)


def _check_repeatable(spec: GymnasiumSpec) -> None:
    remedy = "so its runs would not repeat; set task.allow_unrepeatable to accept that"
    with _make(spec) as first, _make(spec) as second:
        require(
            not first.spec.nondeterministic, f"task.id: {spec.id} is registered as nondeterministic, {remedy}"
        )
        require(_opening(first) == _opening(second), f"task.id: {spec.id} does not follow its seed, {remedy}")


def _opening(environment: Any) -> list[bytes]:
    """What a few steps show and pay, from a fixed seed."""
    actions, shown = environment.action_space, []
    (seen, info), reward, over = environment.reset(seed=1), 0.0, False
    for step in range(_STEPS_COMPARED):
        shown.append(
            np.append(np.asarray(spaces.flatten(environment.observation_space, seen)), reward).tobytes()
        )
        if over:
            break
        action = _open_actions(info, actions.n).take(step, mode="wrap")
        seen, reward, terminated, truncated, info = environment.step(int(actions.start + action))
        over = terminated or truncated
    return shown


def _make(spec: GymnasiumSpec) -> Any:
    # Packages register their environments when imported, and only the server's operator may name them.
    for module in filter(None, os.environ.get("COGSERVE_GYM_MODULES", "").split(",")):
        import_module(module.strip())
    try:
        registered = gymnasium.spec(spec.id)
        limit = spec.max_steps or registered.max_episode_steps or DEFAULT_MAX_STEPS
        environment = gymnasium.make(registered, limit, disable_env_checker=True, **spec.settings)
    except KeyError as error:
        raise InvalidArgument(f"task.settings: {spec.id} does not know {error}") from None
    except (gymnasium.error.Error, AssertionError, ImportError, TypeError, ValueError) as error:
        raise InvalidArgument(f"task.id: Gymnasium cannot make {spec.id}: {error}") from None
    actions, observations = environment.action_space, environment.observation_space
    require(
        isinstance(actions, spaces.Discrete),
        f"task.id: {spec.id} has actions that are not discrete: {actions}",
    )
    usable = observations.is_np_flattenable and spaces.flatdim(observations) <= MOST_FEATURES
    require(usable, f"task.id: {spec.id} must show at most {MOST_FEATURES:,} numbers")
    return environment


def _features(space: Any) -> list[Feature]:
    """A discrete observation is one-hot."""
    flat: Any = spaces.flatten_space(space)
    bounds: Floats = np.array([flat.low, flat.high], np.float64)
    continuous = flat.dtype.kind == "f"
    features = []
    for place, (low, high) in enumerate(bounds.T.tolist()):
        if not math.isfinite(high - low) or high - low > _UNBOUNDED:
            low, high = -_USUAL_REACH, _USUAL_REACH
        features.append(Feature(name=f"observation_{place}", low=low, high=high, continuous=continuous))
    return features


def _readings(space: Any, name: str = "") -> list[Reading]:
    """A space's numbers in the order in which Gymnasium flattens them, under a live caller's names."""
    if isinstance(space, spaces.Dict):
        prefix = f"{name}_" if name else ""
        return [each for key, part in space.items() for each in _readings(part, f"{prefix}{key}")]
    if isinstance(space, spaces.Discrete) and name:
        return [Reading(name=name, categories=int(space.n), first=int(space.start))]
    return [
        Reading(name=f"{name or 'observation'}_{place}", categories=categories, first=first)
        for place, (categories, first) in enumerate(_categories(space))
    ]


def _categories(space: Any) -> list[tuple[int, int]]:
    """For each number, how many values it can take and the first of them; or 0, if it is not discrete."""
    if isinstance(space, spaces.Tuple):
        return [each for part in space for each in _categories(part)]
    if isinstance(space, spaces.MultiDiscrete):
        return list(zip(space.nvec.ravel().tolist(), space.start.ravel().tolist(), strict=True))
    if isinstance(space, spaces.Discrete):
        return [(int(space.n), int(space.start))]
    return [(0, 0)] * spaces.flatdim(space)
