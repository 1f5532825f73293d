from dataclasses import replace

from cogserve_specs.model import Offer, Parameter, Tracked, Trial
from cogserve_specs.models.payoffs import RATE, PayoffModel

_WEIGHT = Parameter(-20, 20, valid=(-1000, 1000))


class Orl(PayoffModel):
    """Outcome-representation learning (Haines, Vassileva and Ahn 2018)."""

    gain_rate = replace(RATE, doc="The learning rate after a gain.")
    loss_rate = replace(RATE, default=0.1, typical=(0.02, 0.3), doc="The learning rate after a loss.")
    perseveration_decay = Parameter(
        0,
        5,
        default=0.6,
        typical=(0.1, 1.5),
        valid=(0, 10),
        log_beyond=0.2,
        doc="Every option's perseveration is divided by 3^perseveration_decay after a trial.",
    )
    frequency_weight = replace(
        _WEIGHT, default=1.5, typical=(-1, 4), doc="The weight in choice of how often an option wins."
    )
    perseveration_weight = replace(
        _WEIGHT,
        default=1,
        typical=(-3, 4),
        doc="The weight in choice of perseveration; below 0 it favours switching.",
    )
    value = Tracked("option")
    frequency = Tracked("option")
    perseveration = Tracked("option")
    error = Tracked()
    _retention = Tracked()
    choice_rule = "softmax with inverse temperature 1"

    def start(self) -> None:
        self._retention = 3**-self.perseveration_decay

    def prefer(self, trial: Offer, option: int) -> float:
        return float(
            self.value[option]
            + self.frequency_weight * self.frequency[option]
            + self.perseveration_weight * self.perseveration[option]
        )

    def learn(self, trial: Trial) -> None:
        payoff = self.payoff(trial)
        sign = (payoff > 0) - (payoff < 0)
        rate, opposite_rate = (
            (self.gain_rate, self.loss_rate) if self.is_gain(payoff) else (self.loss_rate, self.gain_rate)
        )
        self.error = payoff - self.value[trial.choice]
        self.value[trial.choice] += rate * self.error
        for option in range(self.option_count):
            if option == trial.choice:
                self.frequency[option] += rate * (sign - self.frequency[option])
            else:  # the others share the opposite of what happened
                self.frequency[option] += opposite_rate * (
                    -sign / (self.option_count - 1) - self.frequency[option]
                )
        self.perseveration[trial.choice] = 1
        self.perseveration *= self._retention
