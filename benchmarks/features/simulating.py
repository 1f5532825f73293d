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


def stable_baselines(steps):
    from stable_baselines3 import DQN

    settings = {"learning_starts": 0, "train_freq": 1, "batch_size": 64, "target_update_interval": 100}
    model = DQN("MlpPolicy", "CartPole-v1", buffer_size=50_000, device="cpu", **settings)
    model.learn(1)
    return seconds(partial(model.learn, 500), times=steps / 500)


def numpy_sarsa_cc(steps, participants):
    import gymnasium

    play = partial(plain_networks.sarsa_cc, gymnasium.make("CartPole-v1"), steps // participants, RANDOM)
    return seconds(play, times=participants)


def cases(bench):
    def case(feature, size, baseline, theirs, service, plugin=None, **spec):
        interfaces = bench.interfaces("run", lambda: spec, ["environment", service], plugin)
        return Case(f"run: {feature}", size, baseline, theirs, interfaces)

    ibl = {"kind": "ibl", "default_utility": 1.2}
    for count in (12, 20_000):
        size, spec = f"{count:,} x {TRIALS} trials", {"participants": count, "task": BANDIT}
        yield case("ibl", size, "SpeedyIBL", timer(speedy, times=count), "ibl", agent=ibl, **spec)
        theirs = timer(lambda: plain.play(plain.TwoRates(0.3, 0.1, 4), TRIALS, RANDOM), times=count)
        yield case("two_rates", size, "numpy", theirs, "baselines", agent={"kind": "two_rates"}, **spec)
        yield case("own model", size, "numpy", theirs, "baselines", OWN_FILE, agent={"kind": OWN}, **spec)

    for side, count in ((2, 10), (12, 60)):
        values = np.linspace(0.2, 0.9, side).round(3).tolist()
        theirs = timer(speedy, times=side**2 * count)
        spec = {"participants": count, "task": BANDIT, "agent": ibl}
        size = f"{side**2} conditions x {count}"
        sweep = {"agent.decay": values, "agent.noise": values}
        yield case("sweep of the agent", size, "SpeedyIBL", theirs, "ibl", sweep=sweep, **spec)
        sweep = {"agent.decay": values, "task.options.a": [coin(chance) for chance in values]}
        yield case("sweep of the task", size, "SpeedyIBL", theirs, "ibl", sweep=sweep, **spec)

    def steps(spec):
        return int(cogserve.run(spec).episodes.steps.sum())

    for count in (2, 40):
        size, task = (
            f"{count} x 30 cart-pole episodes",
            {"kind": "cartpole", "angle_limit": 12, "max_steps": 60},
        )
        spec = {"participants": count, "episodes": 30, "task": task}
        dqn = spec | {"agent": {"kind": "dqn"}}
        yield case(
            "dqn", size, "Stable-Baselines3", lambda dqn=dqn: stable_baselines(steps(dqn)), "dqn", **dqn
        )
        own = spec | {"agent": {"kind": "sarsa_cc", "preset": "paper", "batch_steps": plain_networks.BATCH}}
        theirs = lambda own=own, count=count: numpy_sarsa_cc(steps(own), count)  # noqa: E731
        yield case("sarsa_cc", size, "numpy", theirs, "sarsa_cc", **own)

    for count in (3, 200):
        task, agent = BooleanSpec(function="parity"), {"perturbations": 5000, "stop_when_learned": False}
        theirs = timer(plain_networks.anneal, task.truth_table(), 500, RANDOM, times=10 * count)
        spec = {"task": {"kind": "boolean", "function": "parity"}, "agent": {"kind": "boolean_net", **agent}}
        size = f"{count} x 5,000 perturbations"
        yield case("boolean_net", size, "numpy", theirs, "boolean_net", participants=count, **spec)
