"""Report blocks for what `cogserve.inspections` found inside an agent."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from cogserve.report.networks import draw_network
from cogserve.report.page import Block
from cogserve.report.strategy import draw_strategy


def _players(found: Any) -> list[Block]:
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


def _instances(found: Any) -> list[Block]:
    return [
        "The instances most likely to be retrieved at its last choice, and each option's blended value.",
        pd.DataFrame(found),
    ]


def _cascade(found: Any) -> list[Block]:
    return [f"Its network at the end: {'; '.join(f'{name} {count:,}' for name, count in found.items())}."]


DRAWINGS: dict[str, Callable[[Any], list[Block]]] = {
    "balls": draw_strategy,
    "boolean_net": draw_network,
    "demonstrations": _players,
    "ibl": _instances,
    "sarsa_cc": _cascade,
}
