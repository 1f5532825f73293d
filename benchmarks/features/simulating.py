"""Each family of learner, sweeps, and a model of one's own."""

from functools import partial

import numpy as np
import speedyibl

import cogserve
from benchmarks.features.bench import Case, seconds, timer
from benchmarks.peers import plain, plain_networks
from cogserve_specs.tasks.boolean import BooleanSpec
from examples.own_model import optimistic
from tests.paradigms import coin

TRIALS = 150
ARMS = dict(zip("abc", map(coin, plain.CHANCES), strict=True))
BANDIT = {"kind": "bandit", "trials": TRIALS, "options": ARMS}
OWN, OWN_FILE = optimistic.OptimisticLearner.kind, optimistic.__file__
RANDOM = np.random.default_rng(1)


def speedy():
    agent, rows = speedyibl.Agent(default_utility=1.2), []
    for _ in range(TRIALS):
        choice = agent.choose([0, 1, 2])
        agent.respond(reward := float(RANDOM.random() < plain.CHANCES[choice]))
        rows.append((choice, reward))


def steps_of(spec):
    return int(cogserve.run(spec).episodes.steps.sum())


def stable_baselines(spec):
    from stable_baselines3 import DQN

    settings = {"learning_starts": 0, "train_freq": 1, "batch_size": 64, "target_update_interval": 100}
    model = DQN("MlpPolicy", "CartPole-v1", buffer_size=50_000, device="cpu", **settings)
    model.learn(1)
    return seconds(partial(model.learn, 500), times=steps_of(spec) / 500)


def numpy_sarsa_cc(spec):
    import gymnasium

    environment, steps = gymnasium.make("CartPole-v1"), steps_of(spec) // spec["participants"]
    return seconds(partial(plain_networks.sarsa_cc, environment, steps, RANDOM), times=spec["participants"])


def cases(bench):
    def case(feature, size, baseline, theirs, service, plugin=None, **spec):
        interfaces = bench.interfaces("run", spec.copy, ["environment", service], plugin)
        return Case(f"run: {feature}", size, baseline, theirs, interfaces)

    ibl = {"kind": "ibl", "default_utility": 1.2}
    for count in (12, 20_000):
        size, spec = f"{count:,} x {TRIALS} trials", {"participants": count, "task": BANDIT}
        yield case("ibl", size, "SpeedyIBL", timer(speedy, times=count), "ibl", agent=ibl, **spec)
        theirs = timer(lambda: plain.play(plain.TwoRates(0.3, 0.1, 4), TRIALS, RANDOM), times=count)
        yield case("two_rates", size, "numpy", theirs, "baselines", agent={"kind": "two_rates"}, **spec)
        yield case("own model", size, "numpy", theirs, "baselines", OWN_FILE, agent={"kind": OWN}, **spec)

    for side, count in ((2, 10), (8, 60)):
        values, size = np.linspace(0.2, 0.9, side).round(3).tolist(), f"{side**2} conditions x {count}"
        spec = {"participants": count, "task": BANDIT, "agent": ibl}
        theirs = timer(speedy, times=side**2 * count)
        sweep = {"agent.decay": values, "agent.noise": values}
        yield case("sweep of the agent", size, "SpeedyIBL", theirs, "ibl", sweep=sweep, **spec)
        sweep = {"agent.decay": values, "task.options.a": [coin(chance) for chance in values]}
        yield case("sweep of the task too", size, "SpeedyIBL", theirs, "ibl", sweep=sweep, **spec)

    cartpole = {"kind": "cartpole", "angle_limit": 12, "max_steps": 60}
    sarsa_cc = {"kind": "sarsa_cc", "preset": "paper", "batch_steps": plain_networks.BATCH}
    for count in (2, 40):
        for agent, baseline, theirs in (
            ({"kind": "dqn"}, "Stable-Baselines3", stable_baselines),
            (sarsa_cc, "numpy", numpy_sarsa_cc),
        ):
            spec = {"participants": count, "episodes": 30, "task": cartpole, "agent": agent}
            kind, size = agent["kind"], f"{count} x 30 episodes"
            yield case(kind, size, baseline, partial(theirs, spec), kind, **spec)

    parity = BooleanSpec(function="parity")
    agent = {"kind": "boolean_net", "perturbations": 5000, "stop_when_learned": False}
    for count in (3, 200):
        theirs = timer(plain_networks.anneal, parity.truth_table(), 500, RANDOM, times=10 * count)
        spec = {"participants": count, "task": {"kind": "boolean", "function": "parity"}, "agent": agent}
        yield case("boolean_net", f"{count} x 5,000 perturbations", "numpy", theirs, "boolean_net", **spec)
