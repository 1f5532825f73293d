"""DQN with its defaults and no demonstrations, on seeds that no default was tuned on.

python -m benchmarks.dqn_online
"""

import cogserve
from cogserve_specs.files import content_of

SEED = 7000


def cartpole():
    results = cogserve.run(dict(content_of("cartpole-dqn")) | {"seed": SEED, "save_trials": False})
    by_phase = results.participants.set_index(["phase", "participant"])
    trained, tested = by_phase.loc["training"], by_phase.loc["test"]
    print(trained[["episodes", "updates"]].assign(test_steps=tested["steps"]).round().T.to_string())
    print(
        f"{(tested['steps'] >= 475).sum()} of {len(tested)} average 475 steps or more over 100 fresh episodes"
    )


def acrobot():
    spec = {
        "seed": SEED,
        "participants": 5,
        "task": {"kind": "gymnasium", "id": "Acrobot-v1"},
        "agents": [{"kind": "dqn"}, {"kind": "random"}],
        "phases": [{"name": "training", "episodes": 80}, {"name": "test", "episodes": 10, "learn": False}],
        "save_trials": False,
    }
    print(cogserve.run(spec).summary.filter(regex="^agent$|test_return").round().to_string())


if __name__ == "__main__":
    cartpole()
    acrobot()
