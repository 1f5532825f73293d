"""A live agent whose every change happens whole or not at all.

Learners change their arrays in place, and a call may stop anywhere: at a refusal, a bug or Ctrl-C. But
learners repeat exactly. So the journal keeps a recent copy of the agent and the changes completed since,
and builds the agent again from those if a step was left unfinished.
"""

from typing import Any, NamedTuple

from cogserve_api.live import Change, Choose, Result
from cogserve_services.interfaces import State
from cogserve_services.serving.live.agent import LiveAgent, Step
from cogserve_services.serving.live.edits import check_edit
from cogserve_services.serving.live.turns import check_choice, check_result

CHANGES_BETWEEN_COPIES = 256


class History(NamedTuple):
    start: State
    changes: list[Change]


class Mark(NamedTuple):
    """A point in a history."""

    history: History
    changes: int


class Journal:
    def __init__(self, agent: LiveAgent) -> None:
        self._agent, self._history, self._is_whole = agent, _history_from(agent), True

    @property
    def agent(self) -> LiveAgent:
        if not self._is_whole:
            agent = LiveAgent.restored(self._agent.spec, self._history.start)
            for change in self._history.changes:
                _check(agent, change)()
            self.replace(agent)
        return self._agent

    def apply(self, change: Change) -> Any:
        agent = self.agent
        step = _check(agent, change)
        if len(self._history.changes) >= CHANGES_BETWEEN_COPIES:
            self.replace(agent)
        self._is_whole = False
        answer = step()
        self._history.changes.append(change)  # from here on, it has happened
        self._is_whole = True
        return answer

    def replace(self, agent: LiveAgent) -> None:
        """Start a new history, from this agent as it is now."""
        history, self._is_whole = _history_from(agent), False
        self._history, self._agent = history, agent
        self._is_whole = True

    def mark(self) -> Mark:
        return Mark(self._history, len(self._history.changes))

    def return_to(self, mark: Mark) -> None:
        self._is_whole = False
        self._history = History(mark.history.start, mark.history.changes[: mark.changes])


def _history_from(agent: LiveAgent) -> History:
    return History({name: values.copy() for name, values in agent.arrays().items()}, [])


def _check(agent: LiveAgent, change: Change) -> Step:
    if isinstance(change, Choose):
        return check_choice(agent, change)
    return check_result(agent, change) if isinstance(change, Result) else check_edit(agent, change)
