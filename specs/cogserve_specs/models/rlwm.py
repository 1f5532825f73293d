import math
from dataclasses import replace
from typing import Any

from pydantic import Field

from cogserve_specs.model import Offer, Parameter, Tracked, Trial
from cogserve_specs.models.payoffs import EVEN_STEPS, LAPSE, RATE, PayoffModel, PayoffSpec

SHARPNESS = 25
"""The inverse temperature of both systems. It is fixed, since it trades off against the learning rate."""

_SHARE = Parameter(0, 1, log_beyond=EVEN_STEPS)


class UnitPayoffSpec(PayoffSpec):
    payoff_unit: float | None = Field(default=None, ge=1e-9, le=1e15)
    """Payoffs are divided by this. If left out it is 100 on the Iowa task, otherwise the largest payoff."""

    def settings_from(self, lowest: float, highest: float, unit: float) -> dict[str, float | bool]:
        largest = min(max(abs(lowest), abs(highest)), 1e15)
        return super().settings_from(lowest, highest, unit or (largest if largest >= 1e-9 else 1))


class Rlwm(PayoffModel):
    """Slow reinforcement learning beside a small, quick working memory (Collins and Frank 2012)."""

    spec_base = UnitPayoffSpec  # with a fixed sharpness, the size of payoffs would act as a temperature
    learning_rate = replace(RATE, default=0.05, typical=(0.01, 0.1), doc="Of the slow system.")
    capacity = Parameter(
        1,
        8,
        default=3,
        typical=(2, 5),
        valid=(0, 1e6),
        log_beyond=EVEN_STEPS,
        doc="How many stimuli working memory holds.",
    )
    reliance = replace(_SHARE, default=0.9, typical=(0.6, 1), doc="The weight in choice of what it holds.")
    forgetting = replace(
        RATE, default=0.1, typical=(0.02, 0.3), doc="The share of it that a trial wipes out."
    )
    loss_weight = replace(
        _SHARE, default=0.6, typical=(0.2, 1), doc="Both systems learn only this share as much from bad news."
    )
    lapse = LAPSE
    value = Tracked("stimulus", "option")
    memory = Tracked("stimulus", "option")
    error = Tracked()
    choice_rule = "a mixture of two softmaxes, with lapses"

    def start(self) -> None:
        self.value[:] = 1 / self.option_count
        self.memory[:] = 1 / self.option_count

    def prefer(self, trial: Offer, option: int) -> float:
        weight = self.reliance * min(1, self.capacity / trial.set_size)
        recalled = chance_of(option, trial.offered, self.memory[trial.stimulus])
        learned = chance_of(option, trial.offered, self.value[trial.stimulus])
        chance = weight * recalled + (1 - weight) * learned
        return math.log((1 - self.lapse) * chance + self.lapse / len(trial.offered))

    def learn(self, trial: Trial) -> None:
        self.learn_without_feedback(trial)
        payoff, chosen = self.payoff(trial), (trial.stimulus, trial.choice)
        self.error = payoff - self.value[chosen]
        heed = 1 if self.error >= 0 else self.loss_weight
        self.value[chosen] += heed * self.learning_rate * self.error
        self.memory[chosen] += heed * (payoff - self.memory[chosen])

    def learn_without_feedback(self, trial: Trial) -> None:
        blank = 1 / self.option_count
        for stimulus in range(self.stimulus_count):
            for option in range(self.option_count):
                self.memory[stimulus, option] += self.forgetting * (blank - self.memory[stimulus, option])


def chance_of(option: int, offered: Any, values: Any) -> float:
    """Its share of a softmax."""
    odds_against = 0.0
    for other in offered:
        if other != option:
            odds_against += math.exp(min(SHARPNESS * (values[other] - values[option]), 600))  # kept finite
    return 1 / (1 + odds_against)
