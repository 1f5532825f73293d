"""The episode loop: a task and its players take turns. Learning and testing differ only in the player."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from cogserve.transport.cohorts import Environment
from cogserve_api.arrays import AnyArray, Floats, Ints
from cogserve_api.play import Feedback, Reply, View

Player: TypeAlias = Callable[[Feedback | None, View], Reply]

_ONE = np.ones((), np.int32)  # numpy adds it in half the time that it takes to add 1


class Turn(NamedTuple):
    """One step of every lane that was playing."""

    view: View
    choices: Ints
    feedback: Feedback


class Episodes(NamedTuple):
    """The episodes that a step ended."""

    lanes: Ints
    episode: AnyArray
    scores: Floats  # the steps, the return, then the task's measures
    agent_measures: Floats


class Loop:
    """A lane is a member of the environment: a participant, or in a test one episode of a participant."""

    def __init__(self, environment: Environment, player: Player) -> None:
        self.environment, self.player = environment, player
        self.choices = nobody = np.zeros(0, np.int64)
        self.view = View(nobody, np.zeros((0, len(environment.task.observation))), nobody)
        self.episode = np.ones(environment.size, np.int32)
        self.step = np.zeros(environment.size, np.int32)
        self.total_reward = np.zeros(environment.size)

    @property
    def playing(self) -> bool:
        return len(self.choices) > 0

    def start(self, lanes: Ints, episodes: int, cases: Ints | None = None) -> None:
        self.view = self.environment.reset(lanes, episodes, cases)
        self.choices, _ = self.player(None, self.view)

    def advance(self) -> tuple[Turn, Episodes | None]:
        view, choices = self.view, self.choices
        feedback, self.view, measures = self.environment.act(view.members, choices)
        self.choices, agent_measures = self.player(feedback, self.view)
        if len(choices) == len(self.step):  # everybody, for whom indexing would take most of the time
            self.step += _ONE
            self.total_reward += feedback.reward
        else:
            self.step[view.members] += _ONE
            self.total_reward[view.members] += feedback.reward
        turn = Turn(view, choices, feedback)
        if not feedback.final:
            return turn, None

        ended = feedback.final.members
        scores = np.empty((len(ended), 2 + len(self.environment.task.measures)))
        scores[:, 0], scores[:, 1], scores[:, 2:] = self.step[ended], self.total_reward[ended], measures
        if agent_measures is None:
            agent_measures = np.zeros((len(ended), 0))
        episodes = Episodes(ended, self.episode[ended], scores, agent_measures)
        self.episode[ended] += _ONE
        self.step[ended] = self.total_reward[ended] = 0
        return turn, episodes
