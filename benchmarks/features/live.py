"""Live agents in this process, beside SpeedyIBL, PyIBL and numpy. Making each agent is counted."""

import random
from functools import partial

import pyibl
import speedyibl

import cogserve
from benchmarks.features.bench import PYTHON, Case, timer
from benchmarks.features.simulating import RANDOM
from benchmarks.peers import plain
from examples.own_model.optimistic import OptimisticLearner

SETTINGS = {"decay": 0.5, "noise": 0.25, "default_utility": 5}
OPTIONS = ["safe", "risky"]


def ours(connect=None, **settings):
    return cogserve.Agent({"kind": "ibl", **SETTINGS, **settings}, connect=connect)


def payoff(choice):
    return 3 if choice == "safe" else 4 * (random.random() < 0.8)


def play(make, trials):
    agent = make()
    for _ in range(trials):
        agent.respond(payoff(agent.choose(OPTIONS)))


def play_matching(make, trials):
    agent = make()
    for _ in range(trials):
        x = random.random()
        choice = agent.choose([{"x": x, "action": action} for action in OPTIONS])
        agent.respond(x * payoff(choice["action"]))


def play_delayed(make, trials, delay=5):
    agent, owed = make(), []
    for _ in range(trials):
        choice = agent.choose(OPTIONS)
        owed.append((agent.respond(), payoff(choice)))
        if len(owed) > delay:
            decision, reward = owed.pop(0)
            if isinstance(agent, cogserve.Agent):
                agent.respond(reward, decision=decision)
            else:
                decision.update(reward)


def matching_pyibl():
    agent = pyibl.Agent(["x", "action"], mismatch_penalty=1, **SETTINGS)
    agent.similarity(["x"], lambda a, b: 1 - abs(a - b))
    return agent


class NumpyAgent(plain.TwoRates):
    def choose(self, options):
        self.choice = RANDOM.choice(len(options), p=self.chances())
        return options[self.choice]

    def respond(self, reward):
        self.learn(self.choice, reward)


def cases(bench):
    own = OptimisticLearner(gain_rate=0.3, loss_rate=0.1, inverse_temperature=2)
    matching = partial(ours, similarity={"x": {"min": 0, "max": 1}})
    for feature, game, make, baseline, make_theirs in (
        ("ibl", play, ours, "SpeedyIBL", partial(speedyibl.Agent, **SETTINGS)),
        ("partial matching", play_matching, matching, "PyIBL", matching_pyibl),
        ("delayed feedback", play_delayed, ours, "PyIBL", partial(pyibl.Agent, **SETTINGS)),
        ("own model", play, partial(cogserve.Agent, own), "numpy", partial(NumpyAgent, 0.3, 0.1, 2, arms=2)),
    ):
        for trials in (20, 1000):
            theirs, interfaces = timer(game, make_theirs, trials), {PYTHON: timer(game, make, trials)}
            yield Case(f"live: {feature}", f"{trials:,} trials", baseline, theirs, interfaces)
