"""Fitting noisy IBL, in simulated likelihoods per CPU second, beside SpeedyIBL.

    python -m benchmarks.ibl_fitting

A likelihood replays one person's 100 Iowa trials and simulates 256 decisions at each. cogserve's time is that
of a whole search for 8 people, upload and optimiser included. The same search would take SpeedyIBL hours, so
it is timed on a sample of the very points that the search asked for.
"""

import time
from pathlib import Path

import numpy as np
import speedyibl

from cogserve.data.choices import read_choices
from cogserve.fitting.likelihood import Likelihood
from cogserve.fitting.search import Surface, minimise
from cogserve.fitting.setting import setting_of
from cogserve.fitting.space import Space
from cogserve.transport.connections import Services
from cogserve_specs.fit import Candidate, DataSpec

DATA = Path(__file__).parents[1] / "examples/fitting/simulated_iowa.csv"
PEOPLE, DRAWS, SAMPLE = 8, 256, 10


def ours(data):
    """The CPU seconds, and each likelihood that the search asked for."""
    model, setting = (
        Candidate(kind="ibl"),
        setting_of("iowa", data.labels, data.trials.reward.to_numpy(), False),
    )
    space, asked, start = Space(model.ranges(setting.payoff_size)), [], time.process_time()
    with Likelihood(Services()["ibl"], model.agent(), setting.task, data, draws=DRAWS) as likelihood:

        def cost(person, points):
            values = space.values(points)
            nll = likelihood.nll(person, dict(zip(space.names, values.T, strict=True)))
            asked.append(np.column_stack([person, values, nll]))
            return nll

        minimise(
            Surface(cost, len(space.names), rough=True), data.trials.participant.nunique(), effort=1, seed=1
        )
    return time.process_time() - start, np.concatenate(asked)


def theirs(trials, decay, noise, default_utility, lapse):
    agent, nll = speedyibl.Agent(default_utility=default_utility, noise=noise, decay=decay), 0
    agent.temperature = noise * 2**0.5  # its own ignores the noise
    options = list(range(4))
    for option in options:
        agent.prepopulate(option, default_utility)
    for now, (chosen, reward) in enumerate(zip(trials.action, trials.reward, strict=True), 1):
        values = np.array([[value for value, _ in agent.CompBlended(now, options)] for _ in range(DRAWS)])
        best = np.isclose(values, values.max(axis=1, keepdims=True), rtol=1e-13)
        wins = (best[:, chosen] / best.sum(axis=1)).sum()
        nll -= np.log((1 - lapse) * (wins + 1 / 4) / (DRAWS + 1) + lapse / 4)
        agent.populate_at(chosen, now, reward)
    return nll


def main():
    data = read_choices(DataSpec(data=str(DATA), task="iowa"))
    data = data.rows(data.person_numbers() < PEOPLE)
    ours(data.rows(slice(3)))  # compiles
    seconds, asked = ours(data)
    sample = np.random.default_rng(0).choice(asked, SAMPLE, replace=False)
    start = time.process_time()
    nll = [theirs(data.trials[data.person_numbers() == person], *values) for person, *values, _ in sample]
    rate, their_rate = len(asked) / seconds, SAMPLE / (time.process_time() - start)
    print(f"cogserve {rate:,.0f}, SpeedyIBL {their_rate:.2f} per CPU second: {rate / their_rate:,.0f}x")
    print(f"their likelihoods differ by a median of {np.median(np.abs(nll / sample[:, -1] - 1)):.2%}")


if __name__ == "__main__":
    main()
