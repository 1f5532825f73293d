"""The task's model of itself, a page at a time."""

from functools import lru_cache

import numpy as np

from cogserve_api.arrays import CHUNK_BYTES, Floats, pack
from cogserve_api.errors import require
from cogserve_api.v1.model_pb2 import PairPage, StatePage
from cogserve_services.environment.balls import rules
from cogserve_services.environment.balls.graph import Graph

_PAIRS_IN_A_PAGE = CHUNK_BYTES // (8 * 25)
_OPTIONS_IN_A_PAGE = CHUNK_BYTES // (12 * 3 + 8 * 18)
_GOLDEN_RATIO = (1 + 5**0.5) / 2


def pair_page(balls: int, first: int) -> tuple[PairPage, int]:
    """The actions of some labellings from the `first` on, and the next page's first (0 after the last)."""
    states = _labellings(balls)
    require(first < len(states), "page_token: there is no such page")
    observation, attributes, complexity, rows = [], [], [], 0
    while first < len(states) and rows < _PAIRS_IN_A_PAGE:
        loads = rules.weighings(states[first])
        observation.append(pack(states[first] / balls, np.float64) * len(loads))
        attributes.append(pack(rules.coding(states[first], loads), np.float64))
        complexity.append(pack(rules.complexities(loads), np.float64))
        first, rows = first + 1, rows + len(loads)
    page = PairPage(
        observation=b"".join(observation), attributes=b"".join(attributes), complexity=b"".join(complexity)
    )
    return page, first % len(states)


@lru_cache(maxsize=2)
def _labellings(balls: int) -> rules.Counts:
    """In a fixed order that scatters neighbours, so that any run of pages is a fair sample of the whole."""
    states = np.array(list(rules.every_state(balls)), np.int8)
    return states[np.argsort(np.arange(len(states)) * _GOLDEN_RATIO % 1)]


def state_page(graph: Graph, arrival_reward: Floats, first: int) -> StatePage:
    require(first < len(graph.states), f"first: there are {len(graph.states)} states")
    end = min(int(graph.first.searchsorted(graph.first[first] + _OPTIONS_IN_A_PAGE)), len(graph.states))
    options = np.diff(graph.first[first : end + 1])
    successors = graph.successors[graph.first[first] : graph.first[end]]
    # Every case is as likely as any other, so an answer's chance is its share of the hypotheses.
    left = np.where(successors < 0, 0, graph.hypotheses[successors])
    return StatePage(
        first=first,
        total=len(graph.states),
        observation=pack(graph.observations[first:end], np.float64),
        reward=pack(arrival_reward[first:end], np.float64),
        options=pack(options, np.int32),
        branches=successors.shape[1],
        successor=pack(successors.clip(0), np.int32),
        probability=pack(left / left.sum(axis=1, keepdims=True), np.float64),
        attributes=b"".join(pack(graph.attributes(state), np.float64) for state in range(first, end)),
    )
