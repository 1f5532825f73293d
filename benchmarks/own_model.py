"""A model that a user writes: how fast it compiles and replays, and its fit beside numpy with scipy.

    python -m benchmarks.own_model

Both fit the example `OptimisticLearner` from ten starts for each parameter. Our time is that of a whole
`fit` of every person, which also reads the file and makes intervals and predictive checks. scipy's L-BFGS-B
would take minutes, so it is timed on some of the people.
"""

import os
import tempfile
import time
from functools import partial

os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp()  # so that compiling is timed

import numpy as np

import cogserve
from benchmarks.peers import plain
from cogserve import Model, Parameter, Tracked
from cogserve.fitting.likelihood import Likelihood
from cogserve.fitting.setting import setting_of
from cogserve.transport.connections import Services
from cogserve_specs.models.orl import Orl
from examples.own_model.optimistic import OptimisticLearner
from tests.paradigms import coin

PEOPLE, SAMPLE, STARTS = 100, 10, 30
ARMS = dict(zip("abc", map(coin, plain.CHANCES), strict=True))


class OwnOrl(Model):
    gain_rate = Parameter(0, 1)
    loss_rate = Parameter(0, 1)
    decay = Parameter(0, 5)
    frequency_weight = Parameter(-20, 20, default=1)
    perseveration_weight = Parameter(-20, 20, default=1)
    value = Tracked("option")
    frequency = Tracked("option")
    perseveration = Tracked("option")
    retention = Tracked()

    def start(self):
        self.retention = 3**-self.decay

    def prefer(self, trial, option):
        habit = self.perseveration_weight * self.perseveration[option]
        return self.value[option] + self.frequency_weight * self.frequency[option] + habit

    def learn(self, trial):
        own, other = (
            (self.gain_rate, self.loss_rate) if trial.reward > 0 else (self.loss_rate, self.gain_rate)
        )
        sign = np.sign(trial.reward)
        self.value[trial.choice] += own * (trial.reward - self.value[trial.choice])
        for option in range(self.option_count):
            if option == trial.choice:
                self.frequency[option] += own * (sign - self.frequency[option])
            else:
                self.frequency[option] += other * (-sign / (self.option_count - 1) - self.frequency[option])
        self.perseveration[trial.choice] = 1
        self.perseveration *= self.retention


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def replaying(agent, data):
    """The seconds of a first call, which compiles, and the nanoseconds of a trial after that."""
    task, everyone = (
        setting_of("bandit", data.labels, data.trials.reward.to_numpy(), False).task,
        np.arange(PEOPLE),
    )
    with Likelihood(Services()["baselines"], agent, task, data) as likelihood:
        first = timed(lambda: likelihood.nll(everyone, {}))[1]
        seconds = min(timed(lambda: likelihood.nll(np.tile(everyone, 100), {}))[1] for _ in range(7))
    return first, 1e9 * seconds / (100 * len(data.trials))


def main():
    spreads = {"gain_rate": [0.1, 0.7], "loss_rate": [0.05, 0.5], "inverse_temperature": [1, 8]}
    spec = {"participants": PEOPLE, "task": {"kind": "bandit", "options": ARMS}, "agent": OptimisticLearner}
    played = cogserve.run(
        spec | {"per_participant": {f"agent.{name}": {"uniform": ends} for name, ends in spreads.items()}}
    )

    def fit():
        return cogserve.fit(
            played.folder, task="bandit", options=list(ARMS), models=OptimisticLearner, held_out=0
        )

    fit()  # compiles
    results, seconds = timed(fit)
    for name, agent in (("a user's ORL", OwnOrl()), ("the built-in ORL", Orl())):
        print(
            "{}: compiles in {:.1f} s, replays a trial in {:.0f} ns".format(
                name, *replaying(agent, results.data)
            )
        )

    chance, theirs, their_seconds = np.random.default_rng(0), [], 0
    for _, trials in list(results.data.trials.groupby("participant", sort=False))[:SAMPLE]:
        session = trials.action.tolist(), trials.reward.tolist()
        end, spent = timed(partial(plain.fit, plain.TwoRates, *session, chance, STARTS))
        theirs.append(end.fun)
        their_seconds += spent
    ours, each_of_theirs = seconds / PEOPLE, their_seconds / SAMPLE
    print(
        f"a person's fit: {ours:.4f} s, and with scipy {each_of_theirs:.2f} s: {each_of_theirs / ours:.0f}x"
    )
    excess = results.fits.nll[:SAMPLE] - theirs
    print(f"our NLL less theirs: from {excess.min():.2g} to {excess.max():.2g}")


if __name__ == "__main__":
    main()
