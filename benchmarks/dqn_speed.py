"""Gradient steps per network per CPU second: cohorts against Stable-Baselines3's one network.

    python -m benchmarks.dqn_speed

Both draw batches from a replay of random cart-pole play, and use a target network and Adam, on one thread.
"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

import cogserve
from benchmarks.meters import cpu_seconds, medians
from cogserve.playing.plan import whole_jobs
from cogserve.playing.session import open_session
from cogserve.priming.teaching import show_demonstrations
from cogserve.transport.connections import Services
from cogserve_specs.experiment import Experiment
from cogserve_specs.files import load

UPDATES, ROUNDS = 500, 3
CASES = (([16, 32], 32, 64), ([64, 64], 64, 64), ([64, 64], 64, 20), ([64, 64], 64, 1))


def ours(folder, hidden, batch, networks, updates=UPDATES, device="cpu", meter=cpu_seconds):
    agent = {"kind": "dqn", "hidden": hidden, "batch_size": batch, "loss": "td", "double": False}
    priming = {"demonstrations": [str(folder)], "priming": {"combine": "all"}, "priming_updates": updates}
    agent |= {"device": device}
    (job,) = whole_jobs(
        load({"participants": networks, "task": {"kind": "cartpole"}, "agent": agent | priming}, Experiment)
    )
    with open_session(job, Services({})) as session:
        show_demonstrations(session)

        def train():
            while not session.agents.train()[0]:
                pass

        return networks * updates / meter(train)


def theirs(hidden, batch):
    import gymnasium
    from stable_baselines3 import DQN

    model = DQN(
        "MlpPolicy",
        gymnasium.make("CartPole-v1"),
        policy_kwargs={"net_arch": hidden},
        learning_starts=10**6,
        device="cpu",
    )
    model.learn(3000)
    return UPDATES / cpu_seconds(lambda: model.train(UPDATES, batch))


def main():
    torch.set_num_threads(1)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "play")
        cogserve.run({"task": {"kind": "cartpole"}, "agent": {"kind": "random"}}, folder, report=False)
        for hidden, batch, networks in CASES:
            contenders = {
                "ours": partial(ours, folder, hidden, batch, networks),
                "theirs": partial(theirs, hidden, batch),
            }
            own, other = medians(contenders, ROUNDS).values()
            print(
                f"{networks} of {hidden}, batch {batch}: {own:,.0f} against {other:,.0f}, {own / other:.1f}x"
            )


if __name__ == "__main__":
    main()
