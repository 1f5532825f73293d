import numpy as np
import pandas as pd
import pytest
import redis

import cogserve
from cogserve.playing.loop import Loop
from cogserve.transport.cohorts import Agents, Environment
from cogserve.transport.connections import Services
from cogserve_api.errors import FailedPrecondition, Unavailable
from cogserve_api.v1.sarsa_cc_pb2 import GetCacheRequest
from cogserve_api.v1.sarsa_cc_pb2_grpc import SarsaCcServiceStub
from cogserve_specs.agents.sarsa_cc import SarsaCcSpec
from cogserve_specs.tasks.balls import BallsSpec
from tests import processes


@pytest.fixture
def server(start_service, redis_server):
    return start_service("sarsa_cc", "--redis", redis_server.url)


def opened(server, name, first_key=1):
    keys = np.arange(first_key, first_key + 2, dtype=np.uint64)
    environment = Environment(Services()["environment"], BallsSpec(), keys)
    connection = Services({"sarsa_cc": server.address})["sarsa_cc"]
    return environment, Agents(connection, SarsaCcSpec(preset="paper"), keys, environment, cohort_id=name)


def play(environment, agents, episodes):
    loop = Loop(environment, agents.step)
    loop.start(np.arange(2), episodes)
    while loop.playing:
        loop.advance()


def cache_of(agents):
    stub = agents.connection.stub(SarsaCcServiceStub)
    return [
        list(stub.GetCache(GetCacheRequest(cohort=agents.id, member=member)).patterns) for member in (0, 1)
    ]


def test_trials_are_identical_embedded_and_over_grpc_with_redis(server, served, redis_server):
    agents = {
        "paper": {"kind": "sarsa_cc", "preset": "paper"},
        "look-ahead": {"kind": "sarsa_cc"},
        "pre-trained": {"kind": "sarsa_cc", "pretraining": {"batch": 1000}},
    }
    spec = {"task": {"kind": "balls", "balls": 5}, "agents": agents, "participants": 3, "episodes": 35}
    remote = cogserve.run(spec, connect=served("environment") | {"sarsa_cc": server.address})
    pd.testing.assert_frame_equal(remote.trials, cogserve.run(spec).trials, check_exact=True)
    assert redis_server.keys() == []


def test_each_cohorts_cache_is_its_own_and_lasts_until_its_batch_ends_or_it_is_closed(server, redis_server):
    first, second = opened(server, "first"), opened(server, "second")
    play(*first, 5)
    assert (cache_of(second[1]), redis_server.keys()) == ([[], []], ["cogserve:sarsa_cc:cohort:first"])
    play(*second, 2)
    held = cache_of(first[1]), cache_of(second[1])
    assert len(held[0][0]) > len(held[1][0]) > 0

    server.restart()
    first, second = opened(server, "first"), opened(server, "second")
    assert (cache_of(first[1]), cache_of(second[1])) == held
    play(*first, 24)
    assert redis_server.keys() == ["cogserve:sarsa_cc:cohort:second"]
    second[1].close()
    assert redis_server.keys() == []


def test_redis_yields_to_a_snapshot_and_is_never_trusted_blindly(server, redis_server):
    environment, agents = opened(server, "one")
    blank = agents.snapshot()
    play(environment, agents, 2)
    agents.restore(blank)
    assert redis_server.keys() == []

    play(environment, agents, 2)
    server.restart()
    assert cache_of(opened(server, "one", first_key=7)[1]) == [[], []]
    with redis.Redis.from_url(redis_server.url) as client:
        (key,) = client.keys()
        client.hset(key, client.hkeys(key)[0], b"damaged")
    server.restart()
    with pytest.raises(FailedPrecondition, match="damaged"):
        opened(server, "one")


def test_unreachable_redis_is_a_clear_error(server, redis_server):
    cohorts = opened(server, "one")
    redis_server.kill()
    with pytest.raises(Unavailable, match="cannot use Redis"):
        play(*cohorts, 1)
    refusal = processes.cogserve(
        "serve", "sarsa_cc", "--port", processes.free_port(), "--redis", redis_server.url
    )
    assert refusal.returncode == 1
    assert f"cannot use Redis at 127.0.0.1:{redis_server.port}" in refusal.stderr
