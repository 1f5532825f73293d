"""Time and memory at ten times the usual size: python -m benchmarks.scaling [WORD ...]"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cogserve
from benchmarks.meters import in_a_fresh_process, without_compiling
from tests.paradigms import coin

IBL = {"kind": "ibl", "default_utility": 5}


class Job(NamedTuple):
    """Two pieces of code."""

    warm_up: str
    work: str


def measure(job: Job) -> tuple[float, float]:
    """CPU seconds and peak MB."""
    in_a_process = partial(in_a_fresh_process, f"import cogserve, tempfile; {job.warm_up}", job.work)
    seconds, _, peak = without_compiling(in_a_process)
    return seconds, peak


def run(spec: dict[str, Any]) -> Job:
    small = {
        "participants": 1,
        "task": {"kind": spec["task"]["kind"]},
        "agent": {"kind": spec["agent"]["kind"]},
    }
    return Job(f"cogserve.run({small})", f"cogserve.run({spec})")


def bandit(participants: int, trials: int, agent: dict[str, Any], **task: Any) -> dict[str, Any]:
    return {
        "participants": participants,
        "task": {"kind": "bandit", "trials": trials, **task},
        "agent": agent,
    }


def with_instances(count: int, folder: Path) -> dict[str, Any]:
    noisy = {"options": {"a": {"mean": 1, "sd": 1}, "b": {"mean": 0, "sd": 1}}}
    cogserve.run(
        bandit(count // 100, 100, {"kind": "random"}, **noisy), folder / f"bandit-{count}", report=False
    )
    priming = {"demonstrations": [str(folder / f"bandit-{count}")], "priming": {"combine": "all"}}
    return bandit(20, 100, IBL | priming, **noisy)


def with_demonstrations(kind: str, players: int, folder: Path) -> dict[str, Any]:
    out, task = folder / f"players-{kind}-{players}", {"kind": "cartpole", "max_steps": 1000}
    cogserve.run(
        {"participants": players, "episodes": 10, "task": task, "agent": {"kind": "simulated_player"}},
        out,
        report=False,
    )
    phases = [{"name": "test", "learn": False}]
    return {
        "participants": 10,
        "task": task,
        "agent": {"kind": kind, "demonstrations": [str(out)]},
        "phases": phases,
    }


def choices(people: int, trials: int, options: int, folder: Path) -> str:
    """Of Q-learners, on arms that pay 0 or 1."""
    arms = {f"arm{arm}": coin(0.2 + 0.6 * arm / options) for arm in range(options)}
    out = folder / f"choices-{people}-{trials}-{options}"
    if not out.exists():
        cogserve.run(bandit(people, trials, {"kind": "q_learning"}, options=arms), out, report=False)
    return str(out)


def fit(
    model: str, folder: Path, people: int = 4, trials: int = 200, options: int = 4, **settings: Any
) -> Job:
    """With its report."""
    call = "cogserve.fit({!r}, tempfile.mkdtemp(dir={!r}), task='bandit', models={!r}, **{})".format
    small, data = choices(2, 20, 2, folder), choices(people, trials, options, folder)
    return Job(call(small, str(folder), model, {}), call(data, str(folder), model, settings))


def delayed(trials: int, delay: int) -> Job:
    """A live agent, whose every reward comes so many trials late."""
    call = "play_delayed(ours, {}, {})".format
    return Job(f"from benchmarks.features.live import *; {call(20, 5)}", call(trials, delay))


def jobs(times: int, folder: Path) -> dict[str, Callable[[], Job]]:
    returns, withheld = IBL | {"utility": "return"}, IBL | {"without_feedback": "expectation"}
    return {
        "IBL, participants: 10,000": lambda: run(bandit(10_000 * times, 100, IBL)),
        "IBL, trials: 100": lambda: run(bandit(10_000, 100 * times, IBL)),
        "Q-learning, trials: 100": lambda: run(bandit(10_000, 100 * times, {"kind": "q_learning"})),
        "IBL, instances: 10,000": lambda: run(with_instances(10_000 * times, folder)),
        "IBL, demonstrating players: 10": lambda: run(with_demonstrations("ibl", 10 * times, folder)),
        "DQN, demonstrating players: 10": lambda: run(with_demonstrations("dqn", 10 * times, folder)),
        "IBL credited at each episode's end, episodes: 300": lambda: run(
            {"participants": 20, "episodes": 300 * times, "task": {"kind": "two_step"}, "agent": returns}
        ),
        "IBL with most feedback withheld, trials: 500": lambda: run(
            bandit(20, 500 * times, withheld, feedback=0.2)
        ),
        "live IBL, rewards 5 trials late, trials: 3,000": lambda: delayed(3000 * times, 5),
        "live IBL, 10,000 trials, their delay: 300": lambda: delayed(10_000, 300 * times),
        "fit of ORL, people: 10": lambda: fit("orl", folder, people=10 * times),
        "fit of ORL, trials: 500": lambda: fit("orl", folder, trials=500 * times),
        "fit of Q-learning, options: 20": lambda: fit("q_learning", folder, options=20 * times),
        "fit of `ibl_softmax`, trials: 200": lambda: fit("ibl_softmax", folder, 2, trials=200 * times),
        "fit of `ibl_softmax`, options: 8": lambda: fit("ibl_softmax", folder, 2, options=8 * times),
        "fit of noisy IBL, trials: 100": lambda: fit("ibl", folder, 1, trials=100 * times, held_out=0),
        "hierarchical fit, trials: 100": lambda: fit(
            "q_learning", folder, 12, 100 * times, hierarchical=True
        ),
        "new people, trials: 100": lambda: fit("q_learning", folder, 12, 100 * times, new_people=True),
        "new people, people: 20": lambda: fit("q_learning", folder, 20 * times, 100, new_people=True),
    }


if __name__ == "__main__":
    print("| usual size | CPU s | at 10x | ratio | peak MB | at 10x |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        usual_jobs, large_jobs = jobs(1, Path(scratch)), jobs(10, Path(scratch))
        for name in usual_jobs:
            if all(word in name for word in sys.argv[1:]):
                (usual, usual_peak), (large, large_peak) = (
                    measure(usual_jobs[name]()),
                    measure(large_jobs[name]()),
                )
                times = f"{usual:.2f} | {large:.2f} | {large / usual:.1f}"
                print(f"| {name} | {times} | {usual_peak:.0f} | {large_peak:.0f} |", flush=True)
