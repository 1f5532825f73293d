"""What the checks drive: a cohort on the server under test, and a way to play it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from cogserve.playing.loop import Loop
from cogserve.playing.plan import PlayJob
from cogserve.playing.session import Session
from cogserve.priming.lessons import prime
from cogserve.transport.cohorts import Agents, Environment, OpenCohort
from cogserve.transport.connections import Connection
from cogserve_api.arrays import Keys
from cogserve_api.errors import ServiceError
from cogserve_api.play import Feedback, Reply, View
from cogserve_specs.base import AgentSpec, TaskSpec

KEYS = np.array([11, 2**63 + 5, 987654321], np.uint64)
EPISODES = 1000


class Broken(AssertionError):
    """A promise that the server does not keep."""


def expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise Broken(otherwise)


@contextmanager
def refused(error: type[ServiceError], naming: str = "") -> Iterator[None]:
    try:
        yield
    except error as refusal:
        expect(naming in str(refusal), f"the refusal does not name {naming!r}: {refusal}")
    except ServiceError as other:
        raise Broken(f"the status was {other.status}, not {error.status}: {other}") from None
    else:
        raise Broken(f"the request was accepted, and should have been {error.status}")


class Game:
    """A started loop, and the cohort in it that is under test."""

    def __init__(self, cohort: OpenCohort, environment: Environment, loop: Loop, keys: Keys) -> None:
        self.cohort, self.environment, self.loop, self.keys = cohort, environment, loop, keys
        loop.start(np.arange(len(keys)), EPISODES)

    def play(self, steps: int) -> dict[int, list[Any]]:
        """All that happens to each member, by its key."""
        history: dict[int, list[Any]] = {key: [] for key in self.keys.tolist()}
        for _ in range(steps):
            view, choices, feedback = self.loop.advance()[0]
            fields = view.observation, self.environment.options.ids[view.option_set], choices, feedback.reward
            for row, key in enumerate(history):
                history[key].append([field[row].tobytes() for field in fields])
        return history


class Subject(ExitStack):
    """A server, and a spec for it to run. Leaving its `with` block closes all that it opened."""

    def __init__(self, connection: Connection, task: TaskSpec) -> None:
        super().__init__()
        self.connection, self.task = connection, task

    def open(self, keys: Keys = KEYS, cohort_id: str | None = None) -> Any:
        return self.enter_context(Environment(self.connection, self.task, keys, cohort_id))

    def game(self, keys: Keys = KEYS) -> Game:
        environment = self.open(keys)

        def play(feedback: Feedback | None, view: View) -> Reply:
            varied = (keys[view.members] % np.uint64(97)).astype(np.int64) + loop.step[view.members] ** 2 // 3
            return varied % environment.options.count[view.option_set], None

        loop = Loop(environment, play)
        return Game(environment, environment, loop, keys)

    def next_change(self, game: Game) -> tuple[Any, Any]:
        """A method, and a valid request for it that would change the game's cohort."""
        loop, cohort = game.loop, game.cohort
        request = game.environment.act_request(loop.view.members, loop.choices)
        request.sequence = cohort.sequence + 1
        return game.environment.stub.Act, request


class AgentSubject(Subject):
    """`tasks` is a trusted service that runs the task."""

    def __init__(self, connection: Connection, task: TaskSpec, agent: AgentSpec, tasks: Connection) -> None:
        super().__init__(connection, task)
        self.agent, self.tasks = agent, tasks

    def open(self, keys: Keys = KEYS, cohort_id: str | None = None) -> Agents:
        return self._session(keys, cohort_id).agents

    def game(self, keys: Keys = KEYS) -> Game:
        session = self._session(keys, None)
        list(prime(session))
        return Game(session.agents, session.environment, Loop(session.environment, session.agents.step), keys)

    def next_change(self, game: Game) -> tuple[Any, Any]:
        agents = game.cohort
        assert isinstance(agents, Agents)
        feedback, view, _ = game.environment.act(game.loop.view.members, game.loop.choices)
        agents.send_option_sets()
        request = agents.step_request(feedback, view)
        request.sequence = agents.sequence + 1
        return agents.stub.Step, request

    def _session(self, keys: Keys, cohort_id: str | None) -> Session:
        environment = self.enter_context(Environment(self.tasks, self.task, keys))
        agents = self.enter_context(
            Agents(self.connection, self.agent, keys, environment, cohort_id=cohort_id)
        )
        ones = np.ones(len(keys), np.int64)
        return Session(
            PlayJob(self.task, self.agent, [], ones, ones, keys, {}, [], False), [environment], agents
        )
