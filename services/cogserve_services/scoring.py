"""All that a fittable model must provide. The serving code has checked every argument."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Generic, NamedTuple

from cogserve_api.arrays import Bools, Floats, Ints
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_services.interfaces import AgentSpecT


class Histories(NamedTuple):
    """Recorded trials laid end to end. History `h` is the trials `start[h]` to `start[h + 1]`."""

    start: Ints
    action: Ints  # a position in the task's `actions`
    reward: Floats
    open: Bools  # a column for each action
    forgone: Floats  # a column for each action, or none


class Scores(NamedTuple):
    """Where log-probabilities are added: row `r`'s trial `t` goes to `values[first[r] + step * t]`."""

    values: Floats
    first: Ints
    step: int  # 0 sums a history's trials, and 1 keeps them apart


class Scorer(ABC, Generic[AgentSpecT]):
    @abstractmethod
    def __init__(self, spec: AgentSpecT, task: TaskInfo, histories: Histories, key: int, draws: int) -> None:
        """`key` and `draws` are for a simulated likelihood. It refuses a spec that it cannot score."""

    @abstractmethod
    def score(self, history: Ints, parameters: Mapping[str, Floats], scores: Scores) -> None:
        """Replay each row's history through a new agent with that row's `per_member` parameters."""
