"""The players whose recordings primed an agent."""

from typing import Any

from cogserve.demonstrations.players import table_of_players
from cogserve.demonstrations.teaching import read_selection
from cogserve.running.session import Session

_PLAYERS_KEPT = 200


def inspect(session: Session, member: int) -> Any:
    if not (selection := read_selection(session.job, session.environment)):
        return None
    return table_of_players(selection).head(_PLAYERS_KEPT).to_dict("records")
