"""Our tasks as Gymnasium environments. Importing this module registers them.

`gymnasium.make("cogserve/CartPole-v0", angle_limit=12, connect="127.0.0.1:50051")` takes the task's settings,
and optionally the address of an environment service.
"""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from cogserve.playing.inputs import with_files_read
from cogserve.transport.cohorts import Environment
from cogserve.transport.connections import Services
from cogserve_api.arrays import LARGEST_NUMBER, TERMINATED, TRUNCATED
from cogserve_api.features import Words
from cogserve_api.play import View
from cogserve_api.v1.environment_pb2 import SuccessorsRequest
from cogserve_specs.experiment import OneTask
from cogserve_specs.files import load

NAMES = {
    "bandit": "Bandit",
    "iowa": "Iowa",
    "balls": "Balls",
    "cartpole": "CartPole",
    "boolean": "Boolean",
    "two_step": "TwoStep",
    "go_nogo": "GoNoGo",
}
_ONLY = np.zeros(1, np.int64)


class TaskEnv(gymnasium.Env[Any, Any]):
    """An action is a place among the task's fixed actions or, where it has none, among the open options.

    An option's label will do as well. A stimulus is observed as its place among the task's.
    `info["action_mask"]` marks the open ones. A closed one ends the episode with the task's lowest reward.
    """

    def __init__(
        self, kind: str, connect: str | None = None, render_mode: None = None, **settings: Any
    ) -> None:
        self._spec = with_files_read(load({"task": {"kind": kind, **settings}}, OneTask).task)
        self._tasks = Services.only(self._spec.service, connect)[self._spec.service]
        self._cohort = Environment(self._tasks, self._spec, np.zeros(1, np.uint64))
        self._seeded = False
        self.task = task = self._cohort.task
        self._words = {n: Words.of(each.labels) for n, each in enumerate(task.observation) if each.labels}
        self._actions = len(task.actions) or self._most_options()
        self.action_space, self.observation_space = spaces.Discrete(self._actions), spaces.Discrete(1)
        if task.observation:
            # A continuous feature's declared range is only where it usually is.
            ranges = [
                (-LARGEST_NUMBER, LARGEST_NUMBER)
                if f.continuous
                else (f.low, len(f.labels) - 1 if f.labels else f.high)
                for f in task.observation
            ]
            low, high = np.array(ranges).T
            self.observation_space = spaces.Box(low, high, dtype=np.float64)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """`options={"case": k}` names the case, on a task that has them."""
        super().reset(seed=seed)
        if seed is not None or not self._seeded:
            self._cohort.close()
            key = self.np_random.integers(2**64, size=1, dtype=np.uint64)
            self._cohort = Environment(self._tasks, self._spec, key, options=self._cohort.options)
            self._seeded = True
        case = np.array([options["case"]], np.int64) if options and "case" in options else None
        return self._show(self._cohort.reset(_ONLY, 1, case))

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if isinstance(action, str):  # as a live agent that knows this task gives it
            action = self._number_of(action)
        if not self.action_space.contains(int(action)):
            raise ValueError(f"the action must be from 0 to {self._actions - 1}, not {action}")
        position = np.flatnonzero(self._open == action)
        if not len(position):
            observation, info = self._show(self._view)
            return observation, self.task.reward_low, True, False, info
        feedback, view, measures = self._cohort.act(_ONLY, position)
        observation, info = self._show(feedback.final or view)
        for names, values in ((self.task.outcomes, feedback.outcomes), (self.task.measures, measures)):
            info |= {} if values is None else dict(zip(names, values[0].tolist(), strict=True))
        reward, ending = feedback.reward.item(), feedback.ending.item()
        if feedback.bonus is not None:
            reward += feedback.bonus.item()
        if feedback.withheld is not None:  # Gymnasium has no unseen rewards
            info["feedback"] = not feedback.withheld[0]
            reward *= info["feedback"]
        return observation, reward, ending == TERMINATED, ending == TRUNCATED, info

    def close(self) -> None:
        self._cohort.__exit__()

    def _show(self, view: View) -> tuple[Any, dict[str, Any]]:
        table, self._view = self._cohort.options, view
        rows = table.offered(view)
        self._open = table.action[rows] if self.task.actions else np.arange(rows.stop - rows.start)
        mask = np.zeros(self._actions, np.int8)
        mask[self._open] = 1
        observation = view.observation[0].copy()
        for column, words in self._words.items():
            observation[column] = words.places(observation[[column]])[0]
        return observation if self.task.observation else 0, {
            "action_mask": mask,
            "options": tuple(table.labels[rows]),
        }

    def _number_of(self, label: str) -> int:
        table = self._cohort.options
        labels = self.task.actions[:] or table.labels[table.offered(self._view)]
        if label not in labels:
            raise ValueError(f"{label!r} is not among the options")
        return labels.index(label)

    def _most_options(self) -> int:
        most, first, total = 1, 0, 1
        while first < total:
            page = self._cohort.stub.Successors(SuccessorsRequest(cohort=self._cohort.id, first=first)).states
            counts = np.frombuffer(page.options, np.int32)
            most, first, total = max(most, int(counts.max())), first + len(counts), page.total
        return most


for _kind, _name in NAMES.items():
    gymnasium.register(f"cogserve/{_name}-v0", f"{__name__}:TaskEnv", kwargs={"kind": _kind})
