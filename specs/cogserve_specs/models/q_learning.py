from dataclasses import replace

from cogserve_specs.model import Offer, Parameter, Tracked, Trial
from cogserve_specs.models.payoffs import RATE, PayoffModel


class QLearning(PayoffModel):
    """The delta rule on payoffs, with a softmax."""

    learning_rate = replace(RATE, doc="How far the chosen option's value moves towards its payoff.")
    inverse_temperature = Parameter(
        0,
        100,
        default=2,
        typical=(0.5, 5),
        valid=(0, 1e6),
        doc="How strongly choice follows value; 0 is chance.",
    )
    value = Tracked("option")
    error = Tracked()

    def prefer(self, trial: Offer, option: int) -> float:
        return float(self.inverse_temperature * self.value[option])

    def learn(self, trial: Trial) -> None:
        self.error = self.payoff(trial) - self.value[trial.choice]
        self.value[trial.choice] += self.learning_rate * self.error
