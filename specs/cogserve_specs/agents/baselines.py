"""The reinforcement-learning models that the Iowa literature compares. Ranges follow that literature."""

from typing import Literal

from pydantic import Field

from cogserve_specs.agents.fittable import FittableSpec, Range
from cogserve_specs.base import Amount, Probability, Trait

_RATE = Range(0, 1, typical=(0.05, 0.6), knee=0.01)
_PROSPECT = {
    "outcome_sensitivity": Range(0, 2, typical=(0.2, 1)),
    "loss_aversion": Range(0, 10, typical=(0.3, 3), knee=0.2),
    "consistency": Range(0, 5, typical=(0.5, 2), knee=0.5),
}


class BaselineSpec(FittableSpec):
    payoff_unit: float | None = Field(default=None, ge=1e-9, le=1e15)
    """Payoffs are divided by this. If left out it is the task's own: 100 on the Iowa task, otherwise 1."""
    aspiration: Amount = 0
    """Payoffs are gains and losses from this level. Meeting it exactly is a gain only if less is possible."""
    can_lose: bool | None = None
    """Whether less is possible. If left out the task says; without a task, it is once less has been paid."""

    service = "baselines"
    implementation = "cogserve_services.baselines.learner:Baseline"
    scorer = "cogserve_services.baselines.scorer:BaselineScorer"

    def requires(self) -> set[Trait]:
        return {Trait.FIXED_ACTIONS, Trait.INDEPENDENT_TRIALS}

    def settings_from(self, lowest: float, highest: float, unit: float) -> dict[str, float | bool]:
        return {"payoff_unit": unit or 1.0, "can_lose": lowest < self.aspiration}


class WslsSpec(BaselineSpec):
    """Win-stay, lose-shift: only the last choice and its payoff matter."""

    kind: Literal["wsls"] = "wsls"
    win_stay: Probability = 0.9
    """The chance of repeating a choice after a gain."""
    lose_shift: Probability = 0.8
    """The chance of leaving it after a loss, for any other option alike."""

    free = dict.fromkeys(("win_stay", "lose_shift"), Range(0.001, 0.999, typical=(0.3, 0.95)))
    per_member = tuple(free)
    choice_rule = "stay or shift with fixed chances"


class QLearningSpec(BaselineSpec):
    """The delta rule on payoffs, with a softmax."""

    kind: Literal["q_learning"] = "q_learning"
    learning_rate: Probability = 0.2
    """How far the chosen option's value moves towards its payoff."""
    inverse_temperature: float = Field(default=2, ge=0, le=1e6)
    """How strongly choice follows value; 0 is chance."""

    free = {"learning_rate": _RATE, "inverse_temperature": Range(0, 100, typical=(0.5, 5), knee=0.1)}
    per_member = tuple(free)
    choice_rule = "softmax"


class ProspectSpec(BaselineSpec):
    outcome_sensitivity: float = Field(default=0.5, ge=0, le=2)
    """The exponent of the utility function."""
    loss_aversion: float = Field(default=1.5, ge=0, le=1000)
    """How much more a loss weighs than a gain of the same size."""
    consistency: float = Field(default=1.2, ge=0, le=10)
    """Sets the softmax's inverse temperature to 3^consistency - 1; 0 is chance."""

    choice_rule = "softmax"


class PvlDeltaSpec(ProspectSpec):
    """Prospect valence learning with the delta rule (Ahn et al. 2008)."""

    kind: Literal["pvl_delta"] = "pvl_delta"
    learning_rate: Probability = 0.2
    """How far the chosen option's value moves towards its utility."""

    free = {"learning_rate": _RATE, **_PROSPECT}
    per_member = tuple(free)


class PvlDecaySpec(ProspectSpec):
    """Prospect valence learning with decay reinforcement (Ahn et al. 2008)."""

    kind: Literal["pvl_decay"] = "pvl_decay"
    retention: Probability = 0.8
    """The share of every option's value that is left after a trial."""
    consistency: float = Field(default=0.5, ge=0, le=10)
    """Sets the softmax's inverse temperature to 3^consistency - 1; 0 is chance."""

    free = {
        "retention": Range(0, 1, typical=(0.4, 0.9)),
        **_PROSPECT,
        "consistency": Range(0, 5, typical=(0.2, 0.8), knee=0.05),
    }
    per_member = tuple(free)


class VppSpec(ProspectSpec):
    """Value plus perseveration (Worthy, Pang and Byrne 2013)."""

    kind: Literal["vpp"] = "vpp"
    learning_rate: Probability = 0.2
    """How far the chosen option's value moves towards its utility."""
    gain_impact: float = Field(default=0.3, ge=-100, le=100)
    """What a gain adds to the chosen option's perseveration."""
    loss_impact: float = Field(default=-0.3, ge=-100, le=100)
    """What a loss adds to it."""
    perseveration_retention: Probability = 0.5
    """The share of every option's perseveration that is left after a trial."""
    value_weight: Probability = 0.7
    """The weight of value in choice; the rest goes to perseveration."""

    free = {
        "learning_rate": _RATE,
        **_PROSPECT,
        "gain_impact": Range(-1, 1, typical=(-0.5, 0.8), knee=0.1),
        "loss_impact": Range(-1, 1, typical=(-0.8, 0.5), knee=0.1),
        "perseveration_retention": Range(0, 1, typical=(0.2, 0.8)),
        "value_weight": Range(0, 1, typical=(0.4, 0.9)),
    }
    per_member = tuple(free)


class OrlSpec(BaselineSpec):
    """Outcome-representation learning (Haines, Vassileva and Ahn 2018)."""

    kind: Literal["orl"] = "orl"
    gain_rate: Probability = 0.2
    """The learning rate after a gain."""
    loss_rate: Probability = 0.1
    """The learning rate after a loss."""
    perseveration_decay: float = Field(default=0.6, ge=0, le=10)
    """Every option's perseveration is divided by 3^perseveration_decay after a trial."""
    frequency_weight: float = Field(default=1.5, ge=-1000, le=1000)
    """The weight in choice of how often an option wins."""
    perseveration_weight: float = Field(default=1, ge=-1000, le=1000)
    """The weight in choice of perseveration; below 0 it favours switching."""

    free = {
        "gain_rate": _RATE,
        "loss_rate": Range(0, 1, typical=(0.02, 0.3), knee=0.01),
        "perseveration_decay": Range(0, 5, typical=(0.1, 1.5), knee=0.2),
        "frequency_weight": Range(-20, 20, typical=(-1, 4), knee=1),
        "perseveration_weight": Range(-20, 20, typical=(-3, 4), knee=1),
    }
    per_member = tuple(free)
    choice_rule = "softmax with inverse temperature 1"
