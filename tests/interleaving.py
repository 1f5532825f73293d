"""Handles share one agent across two servers, while replies are lost and servers and Redis are killed.

The agent must keep step with a plain tally of what it was told, and choose as a calm embedded one does.
The tests run a short form. For a long one: python -m tests.interleaving --steps 3000 --kills 30
"""

import argparse
import random
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import cogserve
from cogserve.transport.connections import Remote, Services
from cogserve_api.errors import Unavailable
from tests.chaos import Tripwire
from tests.processes import Redis, Service

SPEC = {"kind": "ibl", "default_utility": 0.5, "store_default": False}
OPTIONS = ["a", "b", "c"]
KILLS = ("between commit and reply", "redis", "service")
CHANGES = ("Choose", "Respond", "Remember")


class Tally:
    """All that the agent should hold."""

    def __init__(self):
        self.pending, self.decisions, self.learned, self.remembered = None, 0, {}, []

    def occurrences(self):
        return Counter([*self.learned.values(), *self.remembered])


class Network(Remote):
    """Sends each call to either server. It loses some replies, and others get a word in before the repeat."""

    def __init__(self, cluster, chance):
        super().__init__("ibl", cluster.servers[0].address)
        self.cluster, self.chance, self.meanwhile, self.lost = cluster, chance, None, 0
        self.routes = [Remote("ibl", server.address) for server in cluster.servers]

    def unary_unary(self, path, **codecs):
        routes = [route.unary_unary(path, **codecs) for route in self.routes]

        def call(request):
            reply = self.chance.choice(routes)(request)
            if path.endswith(CHANGES) and self.meanwhile:
                meanwhile, self.meanwhile, self.lost = self.meanwhile, None, self.lost + 1
                meanwhile()
                raise Unavailable("the reply was lost")
            return reply

        return call


class Cluster(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.redis = Redis(Path(tempfile.mkdtemp(dir=folder)))
        self.callback(self.redis.kill)
        self.tripwire = Tripwire(self.redis.port)
        self.callback(self.tripwire.stop)
        urls = (self.tripwire.url, self.redis.url)
        self.servers = [Service("ibl", Path(tempfile.mkdtemp(dir=folder)), "--redis", url) for url in urls]
        for server in self.servers:
            self.callback(server.kill)

    def strike(self, victim):
        for server in self.servers:
            if server.process.poll() is not None:
                server.start()
        if victim == "between commit and reply":
            self.tripwire.trip = self.servers[0].kill
        elif victim == "service":
            self.tripwire.trip = None
            self.servers[1].kill()
        elif victim == "redis":
            self.redis.restart()


def interleave(cluster, seed, steps, kills):
    """Gives the number of replies that were lost."""
    chance, name, tally, calm = (
        random.Random(seed),
        f"shared {seed}",
        Tally(),
        cogserve.Agent(SPEC, seed=seed),
    )
    network = Network(cluster, random.Random(seed))
    moments = {steps * (kill + 1) // (kills + 1): KILLS[kill % len(KILLS)] for kill in range(kills)}

    def new_handle():
        with mock.patch.object(Services, "__getitem__", return_value=network):
            return cogserve.Agent(SPEC, name=name, seed=seed)

    def act(handle, may_lose_reply):
        """The tally and the calm agent go first, since a request takes effect before its reply is lost."""
        outcome, option, kind = chance.randrange(4), chance.choice(OPTIONS), chance.random()
        if may_lose_reply and chance.random() < 0.15:
            other = new_handle() if chance.random() < 0.5 else handles[handle is handles[0]]
            network.meanwhile = lambda: [act(other, False) for _ in range(chance.randrange(3))]
        if kind < 0.15:
            tally.remembered.append((option, outcome))
            calm.remember(option, outcome, time=0)
            handle.remember(option, outcome, time=0)
        elif kind < 0.25 and tally.learned:
            decision = chance.choice(list(tally.learned))
            tally.learned[decision] = (tally.learned[decision][0], outcome)
            assert calm.respond(outcome, decision=decision) == handle.respond(outcome, decision=decision)
        elif tally.pending:
            tally.learned[tally.decisions], tally.pending = (tally.pending, outcome), None
            assert calm.respond(outcome) == handle.respond(outcome)
        else:
            choice = tally.pending = calm.choose(OPTIONS)
            tally.decisions += 1
            assert handle.choose(OPTIONS) == choice

    handles = [new_handle(), new_handle()]
    for step in range(steps):
        if step in moments:
            cluster.strike(moments[step])
        if chance.random() < 0.05:
            handles[chance.randrange(2)] = new_handle()
        act(chance.choice(handles), True)
        assert chance.choice(handles).pending == tally.pending

    assert handles[0].decision == tally.decisions
    if tally.pending:
        handles[0].skip()
    assert occurrences(handles[1]) == tally.occurrences()
    handles[0].close()
    return network.lost


def race(cluster, each):
    """Four clients, two on each server, tell one agent things at the same time."""
    cluster.strike(None)

    def tell(client):
        agent = cogserve.Agent(SPEC, name="raced", connect=cluster.servers[client % 2].address)
        for _ in range(each):
            agent.remember("a", client, time=0)
        return agent

    with ThreadPoolExecutor(4) as pool:
        agent, *_ = pool.map(tell, range(4))
    assert occurrences(agent) == {("a", client): each for client in range(4)}
    agent.close()


def occurrences(agent):
    agent.choose(OPTIONS)
    return agent.explain().dropna().set_index(["option", "outcome"])["count"].to_dict()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in (("--steps", 3000), ("--kills", 30), ("--seed", 1000)):
        parser.add_argument(option, type=int, default=default)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, Cluster(scratch) as cluster:
        lost = interleave(cluster, given.seed, given.steps, given.kills)
        race(cluster, given.steps // 4)
    print(f"{given.steps:,} steps, {given.kills} kills and {lost} lost replies: nothing was lost or doubled")
