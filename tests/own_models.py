"""Models of different sorts, as users write them, each beside the same model in plain numpy.

A reference takes a session's trials and the parameters. It yields each trial's regressors by name.
"""

import math

import numpy as np
from scipy.special import softmax

from cogserve import Model, Parameter, Tracked

FLOOR = 0.05


class Forgetful(Model):
    """Array arithmetic."""

    rate = Parameter(0, 1)
    forgetting = Parameter(0, 1)
    beta = Parameter(0, 10, typical=(1, 4))
    value = Tracked("option", start=0.5)
    habit = Tracked("option", "option")
    last = Tracked()

    def prefer(self, trial, option):
        return self.beta * (self.value[option] - self.value.mean()) + self.habit[int(self.last), option]

    def learn(self, trial):
        chosen = np.arange(len(self.value)) == trial.choice
        self.value = np.where(chosen, self.value + self.rate * (trial.reward - self.value), self.value)
        self.value[:] = self.value + self.forgetting * (0.5 - self.value) * ~chosen
        self.habit *= 0.9
        self.habit[int(self.last), trial.choice] += 0.1
        self.last = trial.choice


def forgetful(trials, options, rate, forgetting, beta):
    value, habit, last = np.full(options, 0.5), np.zeros((options, options)), 0
    for choice, reward, is_open, _ in trials:
        yield {
            "probability": within(is_open, beta * value + habit[last]),
            "value": value,
            "habit": habit,
            "last": choice,
        }
        value = value + np.where(
            np.arange(options) == choice, rate * (reward - value), forgetting * (0.5 - value)
        )
        habit = 0.9 * habit
        habit[last, choice] += 0.1
        last = choice


def compress(amount, power=0.5):
    return math.copysign(abs(amount) ** power, amount)


class WithHelpers(Model):
    """A function, a method, a static method, a property and constants."""

    power = Parameter(0.1, 2)
    caution = Parameter(-2, 2)
    value = Tracked("option")
    felt = Tracked()
    RATES = [0.4, 0.2]  # noqa: RUF012

    @property
    def beta(self):
        return math.exp(self.caution)

    @staticmethod
    def floored(rate):
        return max(rate, FLOOR)

    def move(self, option, target, scale=1.0):
        self.value[option] += (
            scale * self.floored(self.RATES[int(target < 0)]) * (target - self.value[option])
        )

    def prefer(self, trial, option):
        return self.beta * self.value[option]

    def learn(self, trial):
        self.felt = compress(trial.reward, power=self.power)
        self.move(trial.choice, self.felt)
        for option in trial.offered:
            if option != trial.choice and not np.isnan(trial.forgone[option]):
                self.move(option, compress(trial.forgone[option]), scale=0.5)


def with_helpers(trials, options, power, caution):
    value = np.zeros(options)
    for choice, reward, is_open, forgone in trials:
        felt, chosen = np.sign(reward) * abs(reward) ** power, np.arange(options) == choice
        yield {"probability": within(is_open, np.exp(caution) * value), "value": value, "felt": felt}
        target = np.where(chosen, felt, np.sign(forgone) * np.sqrt(np.abs(forgone)))
        value = (
            value
            + np.nan_to_num(np.where(target < 0, 0.2, 0.4) * np.where(chosen, 1, 0.5) * (target - value))
            * is_open
        )


class Lapsing(Model):
    """A mixture, which gives the logarithm of its own probability."""

    rate = Parameter(0, 1)
    beta = Parameter(0, 10, typical=(1, 4))
    lapse = Parameter(0, 1, typical=(0, 0.3))
    value = Tracked("stimulus", "option")

    def prefer(self, trial, option):
        odds = np.exp(self.beta * self.value[trial.stimulus])
        return np.log(
            (1 - self.lapse) * odds[option] / odds[trial.offered].sum() + self.lapse / len(trial.offered)
        )

    def learn(self, trial):
        value = self.value[trial.stimulus]
        value[trial.choice] += self.rate * (trial.reward - value[trial.choice])


def lapsing(trials, options, rate, beta, lapse):
    value = np.zeros(options)
    for choice, reward, is_open, _ in trials:
        yield {
            "probability": (1 - lapse) * within(is_open, beta * value) + lapse * is_open / is_open.sum(),
            "value": value,
        }
        value = value + (np.arange(options) == choice) * rate * (reward - value)


class Uncertain(Model):
    """Start values, from a parameter and from a method."""

    prior_mean = Parameter(-3, 3)
    prior_deviation = Parameter(0.1, 5)
    bonus = Parameter(-2, 2)
    mean = Tracked("option", start=prior_mean)
    variance = Tracked("option")
    gain = Tracked()

    def start(self):
        self.variance[:] = self.prior_deviation**2
        self.mean[0] += 1 / self.option_count

    def prefer(self, trial, option):
        return self.mean[option] + self.bonus * math.sqrt(self.variance[option])

    def learn(self, trial):
        self.gain = self.variance[trial.choice] / (self.variance[trial.choice] + 1)
        self.mean[trial.choice] += self.gain * (trial.reward - self.mean[trial.choice])
        self.variance[trial.choice] *= 1 - self.gain


def uncertain(trials, options, prior_mean, prior_deviation, bonus):
    mean, variance = prior_mean + np.eye(options)[0] / options, np.full(options, prior_deviation**2)
    for choice, reward, is_open, _ in trials:
        gain = (np.arange(options) == choice) * variance / (variance + 1)
        chances = within(is_open, mean + bonus * variance**0.5)
        yield {"probability": chances, "mean": mean, "variance": variance, "gain": gain.sum()}
        mean, variance = mean + gain * (reward - mean), variance * (1 - gain)


class Counting(Model):
    """Counts, and a short memory of a fixed length."""

    beta = Parameter(0, 10, typical=(1, 4))
    curiosity = Parameter(0, 3)
    picks = Tracked("option", start=1)
    wins = Tracked("option")
    recent = Tracked(3, start=-1)
    trials = Tracked()

    def prefer(self, trial, option):
        unexplored = (math.log(self.trials + 1) / self.picks[option]) ** 0.5
        return (
            self.beta * self.wins[option] / self.picks[option]
            + self.curiosity * unexplored
            + (option in self.recent)
        )

    def learn(self, trial):
        self.recent[int(self.trials) % 3] = trial.choice
        self.trials += 1
        self.picks[trial.choice] += 1
        self.wins[trial.choice] += trial.reward > 0


def counting(trials, options, beta, curiosity):
    picks, wins, recent = np.ones(options), np.zeros(options), np.full(3, -1.0)
    for number, (choice, reward, is_open, _) in enumerate(trials):
        odds = (
            beta * wins / picks
            + curiosity * np.sqrt(np.log(number + 1) / picks)
            + np.isin(range(options), recent)
        )
        yield {
            "probability": within(is_open, odds),
            "picks": picks,
            "wins": wins,
            "recent": recent,
            "trials": number + 1,
        }
        chosen = np.arange(options) == choice
        picks, wins, recent = (
            picks + chosen,
            wins + chosen * (reward > 0),
            np.where(np.arange(3) == number % 3, choice, recent),
        )


def within(is_open, log_odds):
    return softmax(np.where(is_open, log_odds, -np.inf))


REFERENCES = {
    Forgetful: forgetful,
    WithHelpers: with_helpers,
    Lapsing: lapsing,
    Uncertain: uncertain,
    Counting: counting,
}
