"""The players whose recordings primed an agent."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from cogserve.demonstrations.players import table_of_players
from cogserve.demonstrations.teaching import read_selection
from cogserve.running.session import Session

if TYPE_CHECKING:
    from cogserve.report.page import Block

_PLAYERS_KEPT = 200


def inspect(session: Session, member: int) -> Any:
    if not (selection := read_selection(session.job, session.environment)):
        return None
    return table_of_players(selection).head(_PLAYERS_KEPT).to_dict("records")


def draw(found: Any) -> "list[Block]":
    players = pd.DataFrame(found)
    meaning = (
        " Lag is in steps. Evidence is what the state adds to a player's last choice in predicting the next, "
        "in nats a step; 0 means no more than chance. Consistency is the share of choices that one rule "
        "accounts for."
    )
    return [
        "It was primed from these players." + (meaning if "lag" in players else ""),
        players,
    ]
