"""What a model declares so that it can be fitted."""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

from cogserve_specs.base import AgentSpec


class Range(NamedTuple):
    """Where a fit looks for a parameter."""

    low: float
    high: float
    typical: tuple[float, float]
    """Where recovery studies draw true values."""
    knee: float | None = None
    """If given, the search moves by ratios where the parameter is further than this from 0."""
    payoff_power: int = 0
    """The range is for payoffs of about 1. It scales with their size to this power."""


class FittableSpec(AgentSpec):
    free: ClassVar[Mapping[str, Range]]
    """The parameters that a fit estimates. Each is also `per_member`."""
    choice_rule: ClassVar[str]
    """How values become choice probabilities, in words for the report."""
    scorer: ClassVar[str]
    """The `module:Class` of its `Scorer`."""
    simulated_likelihood: ClassVar[bool] = False
    """True where the likelihood is counted from draws, and so moves in small steps."""
