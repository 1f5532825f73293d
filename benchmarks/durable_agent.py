"""A durable agent's cost as its memory grows: python -m benchmarks.durable_agent"""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import redis

import cogserve
from benchmarks.features.live import OPTIONS, SETTINGS
from benchmarks.meters import cpu_seconds
from tests.processes import Redis, Service


def main() -> None:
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
    main()
