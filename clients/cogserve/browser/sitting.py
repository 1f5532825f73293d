"""One person's way through a recording's episodes."""

import math
from typing import Any

import numpy as np

from cogserve.browser.logbook import Logbook, Row
from cogserve.playing.loop import Turn
from cogserve.running.trial_log import TrialLog
from cogserve.transport.cohorts import Environment
from cogserve.transport.connections import Connection
from cogserve_api.arrays import pack
from cogserve_api.options import digest
from cogserve_specs.base import InputError
from cogserve_specs.recording import RecordingSpec

_ONLY = np.zeros(1, np.int64)


class Sitting:
    """It starts where that code left off: the same draws come again, so saved choices can be replayed."""

    def __init__(self, spec: RecordingSpec, tasks: Connection, logbook: Logbook, code: str) -> None:
        self.spec, self.tasks, self.logbook, self.code = spec, tasks, logbook, code
        self.environment: Environment | None = None
        self.unsaved: list[Row] = []
        saved = logbook.rows_of.get(code, [])
        ended = [place for place, row in enumerate(saved, 1) if row["terminated"] or row["truncated"]]
        plan = [(phase, episode) for phase, count in spec.phases().items() for episode in range(1, count + 1)]
        self.to_play = plan[len(ended) :]
        self._start()
        for row in saved[ended[-1] if ended else 0 :]:
            self._step(row["choice"])

    def view(self) -> dict[str, Any] | None:
        """What the page shows before the next choice, or None once all is played."""
        if not self.to_play:
            return None
        phase, episode = self.to_play[0]
        observation = np.frombuffer(self.situation.observation).tolist()
        place = {
            "phase": phase,
            "episode": episode,
            "episodes": self.spec.phases()[phase],
            "steps": self.steps,
        }
        return place | {"total": self.total, "options": self._labels(), "observation": observation}

    def act(self, choice: str, response_time: float, speed: float) -> Row:
        if not self.environment or choice not in self._labels():
            raise InputError("that option is not open")
        if not (0 <= response_time < math.inf and 0.1 <= speed <= 2):
            raise InputError("the response time or the speed is out of range")
        continuous = self.environment.task.sequential
        row = self._step(choice) | {"response_time": response_time} | ({"speed": speed} if continuous else {})
        self.unsaved.append(row)
        ended = row["terminated"] or row["truncated"]
        if ended or not continuous:  # in cart-pole a trial is a whole episode
            self.logbook.add(self.unsaved)
            self.unsaved = []
        if ended:
            del self.to_play[0]
            self._start()
        return row

    def close(self) -> None:
        if self.environment:
            self.environment.__exit__()
        self.environment = None

    def _start(self) -> None:
        self.close()
        self.unsaved = []
        self.steps, self.total = 0, 0.0
        if self.to_play:
            key = digest(repr((self.spec.seed, self.code, *self.to_play[0])).encode())
            self.environment = Environment(self.tasks, self.spec.task, np.array([key], np.uint64))
            self.situation = self.environment.reset(_ONLY, 1)

    def _labels(self) -> list[str]:
        assert self.environment
        return self.environment.options.labels[self.environment.options.offered(self.situation)]

    def _step(self, choice: str) -> Row:
        assert self.environment
        (phase, episode), position = self.to_play[0], pack([self._labels().index(choice)], np.int32)
        reply = self.environment.act(self.situation.members, position)
        log = TrialLog(self.environment, np.array([episode]), np.array([self.steps]))
        log.add(Turn(self.situation, position, reply.feedback))
        row: Row = {"condition": 1, "participant": self.code, "phase": phase, **log.rows()[0]}
        self.steps += 1
        self.situation, self.total = reply.situation, self.total + row["reward"]
        return row
