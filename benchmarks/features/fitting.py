"""Fits of every kind, to simulated people on a bandit. The baselines give no intervals and no checks.

Beside a prediction of new people, scipy only fits each person once.
"""

from functools import cache, partial

import numpy as np
import pandas as pd

from benchmarks.features.bench import Case, seconds
from benchmarks.features.simulating import BANDIT, OWN, OWN_FILE, RANDOM
from benchmarks.meters import cpu_seconds
from benchmarks.peers import plain
from cogserve.fitting.hierarchical.convergence import ess
from cogserve_specs.hierarchical import Sampling

TRIALS, ITERATIONS = 120, 4000
SCIPY, METROPOLIS = f"scipy from {plain.STARTS} starts", "Metropolis within Gibbs"
RIVALS = ["wsls", "q_learning", "two_rates"]


@cache
def sessions(people, conditions):
    """Choices and rewards, by trial, person and condition."""
    random = np.random.default_rng([people, conditions])
    played = [
        plain.play(plain.QLearning(*(own * random.lognormal(0, 0.2, 2)).clip(max=(1, 50))), TRIALS, random)
        for own in random.uniform((0.1, 2), (0.6, 7), (people, 2)).repeat(conditions, axis=0)
    ]
    choices, rewards = np.transpose(played, (1, 2, 0)).reshape(2, TRIALS, people, conditions)
    return choices.astype(int), rewards


def spec_of(bench, people, conditions=1, **settings):
    choices, rewards = (each.transpose(1, 2, 0) for each in sessions(people, conditions))
    person, condition, trial = np.indices(choices.shape).reshape(3, -1)
    table = pd.DataFrame({"participant": person + 1, "trial": trial + 1, "reward": rewards.ravel()})
    table["choice"] = np.array(list(BANDIT["options"]))[choices.ravel()]
    if conditions > 1:
        table["drug"] = np.array(["placebo", "dopa"])[condition]
    table.to_csv(path := bench.folder() / "choices.csv", index=False)
    return {
        "data": str(path),
        "task": "bandit",
        "options": list(BANDIT["options"]),
        "held_out": 0,
        **settings,
    }


@cache
def scipy_seconds(model, trials=TRIALS):
    """For one person, as the mean of three."""
    choices, rewards = (each[:trials, :, 0].T.tolist() for each in sessions(3, 1))
    fit = partial(plain.fit, plain.MODELS[model], random=RANDOM)
    return cpu_seconds(lambda: list(map(fit, choices, rewards))) / 3


def by_scipy(fits, models, lengths=(TRIALS,)):
    return lambda: fits * sum(scipy_seconds(model, trials) for model in models for trials in lengths)


def by_metropolis(people, conditions):
    """Until the worst term has as many effective draws as our fit stops at."""
    data, draws = sessions(people, conditions), []
    spent = seconds(lambda: draws.append(plain.sample_population(*data, ITERATIONS, RANDOM)))
    return spent * Sampling().effective_draws / ess(draws[0][None]).min()


def cases(bench):
    def case(feature, people, baseline, theirs, service="baselines", plugin=None, **settings):
        interfaces = bench.interfaces("fit", partial(spec_of, bench, people, **settings), [service], plugin)
        return Case(f"fit: {feature}", f"{people} x {TRIALS} trials", baseline, theirs, interfaces)

    for people in (1, 150):
        theirs = by_scipy(people, ["two_rates"])
        yield case("two_rates", people, SCIPY, theirs, models=["two_rates"])
        yield case("own model", people, SCIPY, theirs, plugin=OWN_FILE, models=[OWN])
    for people in (1, 12):
        theirs = by_scipy(people, ["ibl_softmax"])
        yield case("ibl_softmax", people, SCIPY, theirs, "ibl", models=["ibl_softmax"])
    for people in (4, 60):
        theirs = by_scipy(people, RIVALS, (TRIALS, TRIALS * 3 // 4))
        yield case("comparison", people, SCIPY, theirs, models=RIVALS, held_out=0.25)
    q_learning = partial(case, models=["q_learning"])
    for people in (10, 120):
        yield q_learning("new people", people, SCIPY, by_scipy(people, ["q_learning"]), new_people=True)
    for people in (12, 80):
        theirs = partial(by_metropolis, people, 1)
        yield q_learning("hierarchical", people, METROPOLIS, theirs, hierarchical=True)
        theirs = partial(by_metropolis, people, 2)
        yield q_learning("within", people, METROPOLIS, theirs, conditions=2, within="drug")
    for people in (4, 40):
        spec = {"task": BANDIT | {"trials": TRIALS}, "models": RIVALS[:2], "participants": people}
        interfaces = bench.interfaces("recover", spec.copy, ["environment", "baselines"])
        yield Case("recover", f"2 models x {people}", SCIPY, by_scipy(2 * people, RIVALS[:2]), interfaces)
