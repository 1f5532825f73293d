"""Time and memory at ten times the usual size: python -m benchmarks.scaling"""

import tempfile
from pathlib import Path
from typing import Any

import cogserve
from benchmarks.meters import in_a_fresh_process

IBL = {"kind": "ibl", "default_utility": 5}


def measure(spec: dict[str, Any]) -> tuple[float, float]:
    """CPU seconds and peak MB, in a process that has already run the same kinds once."""
    warm = {
        "participants": 1,
        "task": {"kind": spec["task"]["kind"]},
        "agent": {"kind": spec["agent"]["kind"]},
    }
    seconds, _, peak = in_a_fresh_process(f"import cogserve; cogserve.run({warm})", f"cogserve.run({spec})")
    return seconds, peak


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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sizes = {
            "IBL, participants: 10,000": lambda times: bandit(10_000 * times, 100, IBL),
            "IBL, trials: 100": lambda times: bandit(10_000, 100 * times, IBL),
            "Q-learning, trials: 100": lambda times: bandit(10_000, 100 * times, {"kind": "q_learning"}),
            "IBL, instances: 10,000": lambda times: with_instances(10_000 * times, folder),
            "IBL, demonstrating players: 10": lambda times: with_demonstrations("ibl", 10 * times, folder),
            "DQN, demonstrating players: 10": lambda times: with_demonstrations("dqn", 10 * times, folder),
        }
        print("| usual size | CPU s | at 10x | ratio | peak MB | at 10x |\n|---|---|---|---|---|---|")
        for name, spec_at in sizes.items():
            (usual, usual_peak), (large, large_peak) = measure(spec_at(1)), measure(spec_at(10))
            times = f"{usual:.2f} | {large:.2f} | {large / usual:.1f}"
            print(f"| {name} | {times} | {usual_peak:.0f} | {large_peak:.0f} |", flush=True)
