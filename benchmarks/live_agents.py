"""Many live agents under many clients, for minutes: python -m benchmarks.live_agents [SECONDS]"""

import random
import sys
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from cogserve.transport.connections import Remote
from cogserve_api.v1 import live_pb2
from cogserve_api.v1.live_pb2_grpc import LiveServiceStub
from tests.processes import Service, free_port

AGENTS, CLIENTS = 1000, 50


class Player:
    """One call for each decision: the last result travels with the next question."""

    def __init__(self, stub: LiveServiceStub, name: str) -> None:
        self.stub, self.chance = stub, random.Random(name)
        stub.Open(live_pb2.OpenRequest(name=name, spec={"kind": "ibl", "default_utility": 5}))
        self.request = live_pb2.ChooseRequest(name=name, options=["safe", "risky"])

    def decide(self) -> None:
        self.request.sequence += 1
        reply = self.stub.Choose(self.request)
        if reply.decision != self.request.sequence:
            raise AssertionError("a decision was lost or made twice")
        self.request.result.reward = 3 if reply.choice == "safe" else 4 * (self.chance.random() < 0.8)


def soak(folder: Path, seconds: float) -> None:
    metrics_port = free_port()
    service = Service("ibl", folder, "--metrics-port", metrics_port)

    def client(number: int) -> int:
        stub = Remote("ibl", service.address).stub(LiveServiceStub)
        players, made = [Player(stub, f"{number}-{each}") for each in range(AGENTS // CLIENTS)], 0
        while time.monotonic() < end:
            players[made % len(players)].decide()
            made += 1
        return made

    def megabytes() -> tuple[float, float]:
        with urllib.request.urlopen(f"http://127.0.0.1:{metrics_port}/metrics") as page:
            state = float(page.read().decode().split("\ncogserve_state_bytes ")[1].split()[0])
        return psutil.Process(service.process.pid).memory_info().rss / 2**20, state / 2**20

    try:
        end = time.monotonic() + seconds
        with ThreadPoolExecutor(CLIENTS) as pool:
            clients = [pool.submit(client, number) for number in range(CLIENTS)]
            for fifth in range(1, 6):
                time.sleep(seconds / 5)
                resident, state = megabytes()
                print(
                    f"  at {fifth * seconds / 5:.0f} s: {resident:.1f} MB resident, {state:.1f} of it state"
                )
            decisions = sum(each.result() for each in clients)  # raises if any call failed
    finally:
        service.kill()
    print(f"{AGENTS:,} agents under {CLIENTS} clients made {decisions:,} decisions, with no error")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        soak(Path(scratch), float(sys.argv[1]) if sys.argv[1:] else 300)
