"""kill -9 at seeded moments, which must leave results as they are undisturbed.

The tests try a few. For many: python -m tests.chaos --kills 100
"""

import argparse
import itertools
import random
import selectors
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pandas as pd
import yaml

import cogserve
from tests.examples import LEARNERS, small_agent
from tests.processes import COGSERVE, Redis, Service, wait_until

LIVE_VICTIMS = ("service", "redis", "between commit and reply")
RUN_VICTIMS = ("service", "environment", "client", "redis")
DECISIONS = 60
EPISODES_PER_KILL = {"ibl": 14, "sarsa_cc": 12, "dqn": 6, "boolean_net": 6}  # each about half a second


class Tripwire(threading.Thread):
    """Relays a service's traffic to Redis. Once armed, it kills the service as Redis confirms a write."""

    def __init__(self, redis_port):
        super().__init__(daemon=True)
        self.redis_port, self.listener = redis_port, socket.create_server(("127.0.0.1", 0))
        self.url = f"redis://127.0.0.1:{self.listener.getsockname()[1]}"
        self.trip, self.running = None, True
        self.start()

    def run(self):
        with selectors.DefaultSelector() as selector:
            selector.register(self.listener, selectors.EVENT_READ)
            writing = set()
            while self.running:
                for key, _ in selector.select(0.05):
                    self.relay(selector, key, writing)
            for key in list(selector.get_map().values()):
                key.fileobj.close()

    def relay(self, selector, key, writing):
        source, other = key.fileobj, key.data
        if source is self.listener:
            service, _ = source.accept()
            try:
                redis = socket.create_connection(("127.0.0.1", self.redis_port))
            except OSError:
                service.close()
                return
            selector.register(service, selectors.EVENT_READ, redis)
            selector.register(redis, selectors.EVENT_READ, service)
        elif source.fileno() >= 0:
            with suppress(OSError):
                if data := source.recv(1 << 20):
                    if source in writing and self.trip:
                        trip, self.trip = self.trip, None
                        trip()
                    elif self.trip and b"EVALSHA" in data[:20]:
                        writing.add(other)
                    other.sendall(data)
                    return
            for end in (source, other):
                selector.unregister(end)
                end.close()

    def stop(self):
        self.running = False
        self.join()


class Rig(ExitStack):
    """One learner's service on a real Redis, and an environment."""

    def __init__(self, kind, folder):
        super().__init__()
        self.agent, self.folder = small_agent(kind).model_dump(mode="json", exclude_unset=True), folder
        self.redis = self.own(Redis(self.scratch()))
        self.tripwire = Tripwire(self.redis.port)
        self.callback(self.tripwire.stop)
        self.environment = self.own(Service("environment", self.scratch(), wait=False))
        self.service = self.own(Service(kind, self.scratch(), "--redis", self.tripwire.url))
        self.environment.wait()

    def own(self, process):
        self.callback(process.kill)
        return process

    def scratch(self):
        return Path(tempfile.mkdtemp(dir=self.folder))

    def disturb_live_agent(self, victims, seed):
        chance = random.Random(seed)
        moments = dict(zip(chance.sample(range(DECISIONS - 1), len(victims)), victims, strict=True))
        durable = cogserve.Agent(self.agent, name=f"agent {seed}", seed=seed, connect=self.service.address)
        calm = cogserve.Agent(self.agent, seed=seed)
        for decision in range(DECISIONS):
            assassin = threading.Thread(
                target=self.strike, args=(moments.get(decision), chance.uniform(0, 0.002))
            )
            assassin.start()
            if moments.get(decision) == "between commit and reply":
                wait_until(lambda: self.tripwire.trip, "the tripwire")
            choice = durable.choose(["a", "b"])
            reward = chance.choice([0, 4]) if choice == "a" else 2
            assert durable.respond(reward) == decision + 1
            assassin.join()
            assert calm.choose(["a", "b"]) == choice
            calm.respond(reward)
        assert durable.snapshot() == calm.snapshot()
        durable.close()

    def strike(self, victim, delay):
        if victim == "between commit and reply":
            self.tripwire.trip = self.service.kill
            wait_until(lambda: self.service.process.poll() is not None, "the kill")
            self.service.start()
        elif victim:
            time.sleep(delay)
            getattr(self, victim).restart()

    def disturb_run(self, victims, seed):
        chance, folder = random.Random(seed), self.scratch()
        task = {"kind": "bandit", "trials": 50}
        spec = {
            "seed": seed,
            "participants": 3,
            "episodes": EPISODES_PER_KILL[self.agent["kind"]] * len(victims),
            "task": task,
            "agent": self.agent,
        }
        (folder / "spec.yaml").write_text(yaml.safe_dump(spec))
        command = [*COGSERVE, "run", folder / "spec.yaml", "--out", folder / "out", "--resume"]
        command += ["--checkpoint-seconds", "0.02", "--connect", f"environment={self.environment.address}"]
        command += ["--connect", f"{self.agent['kind']}={self.service.address}"]

        def start():
            client = subprocess.Popen(command, stdout=subprocess.DEVNULL)
            self.callback(lambda: (client.kill(), client.wait()))
            return client

        def checkpoints():
            assert client.poll() is None, "the run ended before it was disturbed"
            return max(
                (int(path.name[-6:]) for path in folder.glob("out/unfinished/*/checkpoint-*")), default=0
            )

        client = start()
        for victim in victims:
            moment = checkpoints() + chance.randint(2, 5)
            wait_until(lambda moment=moment: checkpoints() >= moment, "a checkpoint")
            if victim == "client":
                client.kill()
                client.wait()
                client = start()
            else:
                self.strike(victim, chance.uniform(0, 0.01))
        assert client.wait(300) == 0
        disturbed, calm = cogserve.Results(folder / "out"), cogserve.run(spec)
        for table in ("trials", "episodes", "participants"):
            pd.testing.assert_frame_equal(disturbed.table(table), calm.table(table), check_exact=True)
        assert self.redis.keys() == []


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1000)
    settings = parser.parse_args()
    kills = 0
    for seed, kind in enumerate(itertools.cycle(LEARNERS), settings.seed):
        if kills >= settings.kills:
            break
        with tempfile.TemporaryDirectory() as folder, Rig(kind, folder) as rig:
            rig.disturb_live_agent(LIVE_VICTIMS, seed)
            rig.disturb_run(random.Random(seed).sample(RUN_VICTIMS, len(RUN_VICTIMS)), seed)
        kills += len(LIVE_VICTIMS) + len(RUN_VICTIMS)
        print(f"{kills} kills, the latest of {kind}: results identical", flush=True)


if __name__ == "__main__":
    main()
