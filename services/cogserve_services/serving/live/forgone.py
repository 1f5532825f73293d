"""What other options would have paid, from a live caller to a learner."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from cogserve_api.arrays import Floats
from cogserve_api.errors import require
from cogserve_api.live import Forgone, Offer
from cogserve_services.interfaces import Situation
from cogserve_services.serving.live.agent import LiveAgent, Question


@runtime_checkable
class TakesAnyForgone(Protocol):
    """A learner that hears of options which are not among its task's actions, too."""

    def learn_forgone(self, others: Situation, payoffs: Floats) -> None: ...


class ForgonePayoffs(NamedTuple):
    """The options that were not taken, with a row for each."""

    labels: list[str]
    attributes: Floats
    payoffs: Floats


def read_forgone(agent: LiveAgent, given: Sequence[Forgone], latest: Question, taken: int) -> ForgonePayoffs:
    """An option that was not on offer can be named if the agent knows of it, or the choice was forced."""
    offered, task = latest.options, agent.cohort.task
    payoffs: dict[int | str, float] = {}
    for option, payoff in given:
        place: int | str
        label = option.labels[0] if isinstance(option, Offer) and option.labels else None
        may_be_closed = not task.attributes and (label in task.actions or len(offered.labels) == 1)
        if label is not None and label not in offered.labels and may_be_closed:
            agent.check_labels([label], "result.forgone")
            place = label
        else:
            place = agent.vocabulary.position(option, offered, latest.situation.observation, "result.forgone")
        require(place not in payoffs, "result.forgone: it names an option twice")
        payoffs[place] = payoff
    payoffs.pop(taken, None)
    labels = [place if isinstance(place, str) else offered.labels[place] for place in payoffs]
    rows = [0 if isinstance(place, str) else place for place in payoffs]
    return ForgonePayoffs(labels, offered.attributes[rows], np.array([*payoffs.values()], np.float64))


def by_action(agent: LiveAgent, shown: ForgonePayoffs, taken: str, reward: float) -> list[float]:
    """As a task gives them: a payoff for each action, the chosen one included."""
    paid = dict(zip(shown.labels, shown.payoffs.tolist(), strict=True)) | {taken: reward}
    return [paid.get(action, np.nan) for action in agent.cohort.task.actions]
