"""Report blocks for what `cogserve.inspections` found inside an agent."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import pandas as pd

from cogserve.inspections import CONDITIONS_INSPECTED
from cogserve.inspections.ibl import INSTANCES_SHOWN, OPTIONS_SHOWN
from cogserve.report.page import Block, Section, Subheading, Table
from cogserve.report.runs.networks import draw_network
from cogserve.report.runs.outcomes import Run
from cogserve.report.runs.strategy import draw_strategy

_MOST_SHOWN = 3


def inside_section(run: Run) -> Section:
    """Of the best conditions."""
    found: dict[int, list[dict[str, Any]]] = defaultdict(list)
    for each in run.results.inspections:
        found[each["condition"] - 1].append(each)
    shown = [each for each in run.order.tolist() if each in found][:_MOST_SHOWN]
    blocks: list[Block] = []
    if len(found) > len(shown):
        blocks.append(
            f"These are the best {len(shown)} of the {len(found):,} conditions in inspections.json."
        )
    if found and len(run.labels) > CONDITIONS_INSPECTED:
        blocks.append(
            f"Only the first {CONDITIONS_INSPECTED} conditions were looked into. To look into a later one, "
            "sweep its values alone, which gives the same participants."
        )
    for condition in shown:
        blocks += [Subheading(run.labels[condition])] if run.factors else []
        blocks += [block for each in found[condition] for block in _DRAWINGS[each["kind"]](each["found"])]
    return Section("Inside participant 1", blocks)


def _players(found: Any) -> list[Block]:
    players = pd.DataFrame(found)
    meaning = (
        " Lag is in steps. Evidence is what the state adds to a player's last choice in predicting the next, "
        "in nats a step; 0 means no more than chance. Consistency is the share of choices that one rule "
        "accounts for."
    )
    return [
        "It was primed from these players." + (meaning if "lag" in players else ""),
        Table(players, "inspections.json"),
    ]


def _instances(found: Any) -> list[Block]:
    is_capped = len(set(found["option"])) == OPTIONS_SHOWN
    capped = f" Only the {OPTIONS_SHOWN} options of most value are kept." if is_capped else ""
    return [
        f"Each option's blended value at its last choice, with up to {INSTANCES_SHOWN} of the instances "
        f"most likely to be retrieved.{capped}",
        Table(pd.DataFrame(found), "inspections.json"),
    ]


def _cascade(found: Any) -> list[Block]:
    return [f"Its network at the end: {'; '.join(f'{name} {count:,}' for name, count in found.items())}."]


_DRAWINGS: dict[str, Callable[[Any], list[Block]]] = {
    "balls": draw_strategy,
    "boolean_net": draw_network,
    "demonstrations": _players,
    "ibl": _instances,
    "sarsa_cc": _cascade,
}
