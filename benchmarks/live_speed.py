"""One embedded agent at a time beside SpeedyIBL and PyIBL, then a durable one as it grows.

python -m benchmarks.live_speed [peers] [durable]
"""

import random
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pyibl
import redis
import speedyibl

import cogserve
from benchmarks.meters import cpu_seconds, medians
from tests.processes import Redis, Service

SETTINGS = {"decay": 0.5, "noise": 0.25, "default_utility": 5}
AGENTS, TRIALS, DELAY = 30, 100, 5
OPTIONS = ["safe", "risky"]


def ours(**settings: Any) -> cogserve.Agent:
    return cogserve.Agent({"kind": "ibl", **SETTINGS, **settings})


def payoff(choice: str, chance: random.Random) -> float:
    return 3 if choice == "safe" else 4 * (chance.random() < 0.8)


def play_plain(agent: Any, chance: random.Random) -> None:
    for _ in range(TRIALS):
        agent.respond(payoff(agent.choose(OPTIONS), chance))


def play_matching(agent: Any, chance: random.Random) -> None:
    for _ in range(TRIALS):
        x = chance.random()
        choice = agent.choose([{"x": x, "action": action} for action in OPTIONS])
        agent.respond(x * payoff(choice["action"], chance))


def play_delayed(agent: Any, chance: random.Random) -> None:
    owed = []
    for _ in range(TRIALS):
        choice = agent.choose(OPTIONS)
        owed.append((agent.respond(), payoff(choice, chance)))
        if len(owed) > DELAY:
            decision, reward = owed.pop(0)
            if isinstance(agent, cogserve.Agent):
                agent.respond(reward, decision=decision)
            else:
                decision.update(reward)


def matching_pyibl() -> Any:
    agent = pyibl.Agent(["x", "action"], mismatch_penalty=1, **SETTINGS)
    agent.similarity(["x"], lambda a, b: 1 - abs(a - b))
    return agent


def peers() -> None:
    def microseconds(play: Callable[..., object], make: Callable[[], Any]) -> float:
        chance = random.Random(1)
        return cpu_seconds(lambda: [play(make(), chance) for _ in range(AGENTS)]) / AGENTS / TRIALS * 1e6

    slow, speedy = partial(pyibl.Agent, **SETTINGS), partial(speedyibl.Agent, **SETTINGS)
    matching = partial(ours, similarity={"x": {"min": 0, "max": 1}})
    print(f"Agents of {TRIALS} trials, one at a time and creation included: CPU time for each decision")
    for title, play, makers in (
        ("two options", play_plain, {"ours": ours, "SpeedyIBL": speedy, "PyIBL": slow}),
        ("partial matching", play_matching, {"ours": matching, "PyIBL": matching_pyibl}),
        ("delayed feedback", play_delayed, {"ours": ours, "PyIBL": slow}),
    ):
        cost = medians({name: partial(microseconds, play, make) for name, make in makers.items()}, rounds=9)
        own = cost.pop("ours")
        print(
            f"  {title}: {own:.1f} us,", ", ".join(f"{each / own:.1f}x {name}" for name, each in cost.items())
        )


def durable() -> None:
    """Every reward is new, so that memory grows as fast as it can."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as other:
        store = Redis(Path(folder))
        service = Service("ibl", Path(other), "--redis", store.url)
        try:
            spec = {"kind": "ibl", **SETTINGS}
            served = cogserve.Agent(spec, seed=1, name="long", connect=service.address)
            with redis.Redis.from_url(store.url) as client:
                _grow(served, cogserve.Agent(spec, seed=1), [service, store], client)
        finally:
            service.kill()
            store.kill()


def _grow(served: cogserve.Agent, embedded: cogserve.Agent, servers: list[Any], client: Any) -> None:
    def play(agent: cogserve.Agent, decisions: range, choices: list[str]) -> None:
        for decision in decisions:
            choices.append(agent.choose(OPTIONS))
            agent.respond(3 + decision % 997 / 997 + decision * 1e-7)

    print("A durable agent: CPU time of client, server and Redis, and bytes sent to Redis, for each decision")
    for first, end in ((0, 500), (500, 1500), (1500, 19_500), (19_500, 20_500)):
        here, there, before = [], [], client.info("stats")["total_net_input_bytes"]
        whole = cpu_seconds(partial(play, served, range(first, end), there), servers) / (end - first) * 1e6
        model = cpu_seconds(partial(play, embedded, range(first, end), here)) / (end - first) * 1e6
        sent = (client.info("stats")["total_net_input_bytes"] - before) / (end - first)
        if here != there:
            raise AssertionError("the served agent chose otherwise than the embedded one")
        print(
            f"  {first:,} to {end:,}: {whole - model:.0f} us beyond the model's {model:.0f}, {sent:.0f} bytes"
        )


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="pyibl|pyactup")
    for part in (peers, durable):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
