"""Greedy play that leaves agents as they were, and so can run all its episodes side by side."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cogserve.playing.loop import Loop, Player
from cogserve.playing.session import Session
from cogserve.transport.cohorts import Agents, Environment
from cogserve_api.arrays import Ints, Keys
from cogserve_api.options import digest
from cogserve_api.play import Feedback, Reply, View

_STEPS_IN_MEMORY = 2_000_000
_EPISODE_STRIDE, _STEP_STRIDE = np.uint64(0xD1342543DE82EF95), np.uint64(0xA0761D6478BD642F)


class Test(NamedTuple):
    loop: Loop
    member: Ints  # of each lane


def tests(
    session: Session, members: Ints, episodes: int, occasion: str, recorded: bool = False
) -> Iterator[Test]:
    """Started loops that between them hold every episode, in order of member and then episode.

    `occasion` keys the randomness, so that each test meets new draws. Episodes go through the task's
    cases in order.
    """
    job, task = session.job, session.environment.task
    width = session.task.cohort_size()
    if recorded:
        width = min(width, max(1, _STEPS_IN_MEMORY // max(task.max_steps, 1)))
    for first in range(0, len(members) * episodes, width):
        place, episode = np.divmod(np.arange(first, min(first + width, len(members) * episodes)), episodes)
        member = members[place]
        keys = job.keys[member] ^ np.uint64(digest(occasion.encode()))
        keys += episode.astype(np.uint64) * _EPISODE_STRIDE
        connection, options = session.environment.connection, session.environment.options
        with Environment(connection, session.task, keys, options=options) as environment:
            loop = Loop(environment, _greedy(session.agents, member, keys))
            loop.episode[:] = episode + 1
            loop.start(np.arange(len(member)), 1, episode % task.cases if task.cases else None)
            yield Test(loop, member)


def _greedy(agents: Agents, member: Ints, keys: Keys) -> Player:
    def play(feedback: Feedback | None, view: View) -> Reply:
        if not len(lanes := view.members):
            return lanes, None
        keys[lanes] += _STEP_STRIDE
        return agents.evaluate(View(member[lanes], view.observation, view.option_set), keys[lanes]), None

    return play
