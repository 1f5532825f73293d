"""A served agent is never lost, or else its caller is told."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest
import redis

import cogserve
from cogserve.transport import connections
from cogserve.transport.connections import Remote
from cogserve_api import errors
from cogserve_api.v1.live_pb2 import ChooseRequest, ChooseResponse, OpenRequest, RespondRequest
from cogserve_api.v1.live_pb2_grpc import LiveServiceStub
from cogserve_api.v1.stored_pb2 import LiveChange
from tests.interleaving import Cluster, interleave, race
from tests.processes import wait_until

IBL = {"kind": "ibl", "default_utility": 5}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def addresses(cluster):
    cluster.strike(None)
    return [server.address for server in cluster.servers]


@pytest.fixture
def store(cluster):
    with redis.Redis.from_url(cluster.redis.url) as client:
        settings = client.config_get("appendonly", "maxmemory", "maxmemory-policy")
        yield client
        for setting in settings.items():
            client.config_set(*setting)


def test_no_acknowledged_update_is_lost_or_doubled(cluster):
    assert interleave(cluster, seed=1, steps=120, kills=3) > 5
    race(cluster, each=100)
    assert cluster.redis.keys() == []


def test_a_handle_knows_that_its_agent_is_gone_though_another_has_the_name(addresses):
    old = cogserve.Agent(IBL, name="reused", connect=addresses[0])
    old.choose(["a"])
    cogserve.Agent.attach("reused", addresses[1]).close()
    with pytest.raises(errors.NotFound, match="it was closed"):
        old.respond(1)
    new = cogserve.Agent(IBL, name="reused", connect=addresses[1])
    new.choose(["a"])
    with pytest.raises(errors.NotFound, match="its agent is gone"):
        old.respond(1)
    assert new.pending == "a"


def test_a_late_request_is_refused_and_a_client_without_a_handle_may_still_repeat(addresses):
    stub = Remote("ibl", addresses[0]).stub(LiveServiceStub)
    handle = stub.Open(OpenRequest(name="late", spec=IBL)).handle
    plain = ChooseRequest(name="late", sequence=1, options=["a"])
    assert stub.Choose(plain).decision == 1
    stub.Respond(RespondRequest(name="late", handle=handle, sequence=7, result={"reward": 1}))
    assert stub.Choose(plain).decision == 1
    with pytest.raises(errors.FailedPrecondition, match="above 7"):
        stub.Choose(ChooseRequest(name="late", handle=handle, sequence=6, options=["a"]))


def test_what_is_stored_stays_in_proportion_and_another_server_reads_it(addresses, store):
    agent, calm = cogserve.Agent(IBL, name="long", seed=1, connect=addresses[0]), cogserve.Agent(IBL, seed=1)
    behind, options = cogserve.Agent.attach("long", addresses[1]), ["a" * 2000, "b" * 2000]
    for trial in range(150):  # 600 kB of changes
        for each in (agent, calm):
            each.choose(options)
            each.respond(trial)
    assert store.memory_usage("cogserve:ibl:agent:long", samples=0) < 250_000
    assert behind.snapshot() == calm.snapshot()


def test_the_choice_that_a_caller_was_told_stands_wherever_it_is_replayed(addresses, store):
    choice = cogserve.Agent(IBL, name="rounded", connect=addresses[0]).choose([0, 1])
    change = LiveChange.FromString(store.hget("cogserve:ibl:agent:rounded", "1"))
    change.receipt.reply = ChooseResponse(position=1 - choice).SerializeToString()
    store.hset("cogserve:ibl:agent:rounded", "1", change.SerializeToString())
    assert cogserve.Agent.attach("rounded", addresses[1]).pending == 1 - choice


def test_writes_that_redis_lost_are_made_good(addresses, store):
    agent = cogserve.Agent(IBL, name="power cut", connect=addresses[0])
    earlier = store.dump("cogserve:ibl:agent:power cut")
    agent.choose(["a"])
    store.restore("cogserve:ibl:agent:power cut", 0, earlier, replace=True)
    assert agent.respond(1) == cogserve.Agent.attach("power cut", addresses[1]).decision == 1


@pytest.mark.parametrize(
    ("setting", "remedy"),
    [(("appendonly", "no"), "--appendonly yes"), (("maxmemory-policy", "allkeys-lru"), "noeviction")],
)
def test_a_redis_that_could_lose_a_named_agent_is_refused(setting, remedy, addresses, store):
    store.config_set(*setting)
    with pytest.raises(errors.FailedPrecondition, match=remedy):
        cogserve.Agent(IBL, name="at risk", connect=addresses[0])
    assert "at risk" not in cogserve.Agent.names(addresses[0])
    with cogserve.Agent(IBL, connect=addresses[0]) as unnamed:
        unnamed.choose(["a"])
        store.delete(f"cogserve:ibl:agent:{unnamed.name}")  # as an eviction would
        assert unnamed.respond(1) == 1
    spec = {"participants": 2, "task": {"kind": "bandit", "trials": 5}, "agent": IBL}
    assert len(cogserve.run(spec, connect={"ibl": addresses[0]}).trials) == 10


def test_a_full_redis_fails_health_and_changes_nothing(addresses, store, monkeypatch):
    def is_healthy():
        try:
            Remote("ibl", addresses[0]).greet()
        except errors.Unavailable:
            return False
        return True

    agent = cogserve.Agent(IBL, name="no room", connect=addresses[0])
    monkeypatch.setattr(connections, "PATIENCE_SECONDS", 0)
    store.config_set("maxmemory", 1)
    with pytest.raises(errors.Unavailable, match="maxmemory"):
        agent.choose(["a"])
    wait_until(lambda: not is_healthy(), "ill health")
    store.config_set("maxmemory", 0)
    wait_until(is_healthy, "health")
    assert agent.decision == 0


@pytest.mark.parametrize("with_redis", [False, True])
def test_only_an_unnamed_agent_whose_client_died_expires(with_redis, start_service, redis_server):
    service = start_service("ibl", "--idle-seconds", 3, *["--redis", redis_server.url] * with_redis)
    named, held = (cogserve.Agent(IBL, name=name, connect=service.address) for name in ("named", None))
    for agent in (named, held):
        agent.choose(["a"])
    dying = (
        f"import cogserve, os; a = cogserve.Agent({IBL}, connect='{service.address}'); a.choose('a'.split())"
    )
    subprocess.run([sys.executable, "-c", f"{dying}; os._exit(0)"], check=True)
    assert len(cogserve.Agent.names(service.address)) == 3
    wait_until(lambda: len(cogserve.Agent.names(service.address)) == 2, "the expiry")
    assert len(redis_server.keys()) == 2 * with_redis
    assert cogserve.Agent(IBL, name="named", connect=service.address).respond(1) == held.respond(1) == 1


def test_a_silent_server_is_noticed_long_before_the_deadline(start_service, monkeypatch):
    monkeypatch.setattr(connections, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(
        connections, "_KEEPALIVE", [(name, value // 5) for name, value in connections._KEEPALIVE]
    )
    service = start_service("ibl")
    agent, started = cogserve.Agent(IBL, name="frozen", connect=service.address), time.monotonic()
    os.kill(service.process.pid, signal.SIGSTOP)
    os.waitpid(service.process.pid, os.WUNTRACED)  # until all its threads have stopped
    with pytest.raises(errors.Unavailable):
        agent.choose(["a"])
    assert time.monotonic() - started < connections.CALL_SECONDS / 3


def test_a_healthy_server_has_nothing_left_to_compile(start_service):
    service = start_service("ibl", env={"NUMBA_DEBUG_CACHE": "1", "PYTHONUNBUFFERED": "1"})
    with cogserve.Agent(IBL | {"lapse": 0.1}, connect=service.address) as agent:
        for trial in range(150):
            agent.choose([{"x": trial}, {"x": -1}], {"light": "red"})
            agent.respond(trial, decision=agent.respond())
    for task in ("iowa", "cartpole"):
        with cogserve.Agent({"task": {"kind": task}, "agent": IBL}, connect=service.address) as agent:
            for _ in range(2):
                agent.choose(observation=[0, 0, 0, 0] if task == "cartpole" else None)
                agent.respond(1, terminated=True)
    *before, last = service.log.read_text().splitlines()
    assert any(line.startswith("[cache]") for line in before)
    assert json.loads(last)["event"] == "listening"
