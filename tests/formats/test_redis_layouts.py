"""Live agents that any release left in Redis are found again, and go on as they would have."""

import json
from pathlib import Path

import pytest
import redis

import cogserve
from cogserve_api.errors import AlreadyExists
from tests.formats.samples import next_choices

HERE = Path(__file__).parent


def test_each_layout_is_found_again(redis_server, start_service):
    sample = json.loads((HERE / "redis" / "layout_2.json").read_text())
    with redis.Redis.from_url(redis_server.url) as client:
        fields = {name: bytes.fromhex(data) for name, data in sample["fields"].items()}
        client.hset("cogserve:ibl:agent:journalled", mapping=fields)
        client.hset("cogserve:ibl:agents", "kept", (HERE / "v1" / "durable.redis").read_bytes())
        client.hset(
            "cogserve:ibl:agents", "primed", (HERE / "redis" / "primed_in_format_1.redis").read_bytes()
        )
    address = start_service("ibl", "--redis", redis_server.url).address
    assert cogserve.Agent.names(address) == ["journalled", "kept", "primed"]

    assert next_choices(cogserve.Agent.attach("journalled", address)) == sample["next_choices"]

    assert cogserve.Agent({"kind": "ibl"}, name="kept", seed=1, connect=address).decision == 7
    with pytest.raises(AlreadyExists):
        cogserve.Agent({"kind": "ibl"}, name="kept", seed=2, connect=address)

    iowa = {"task": {"kind": "iowa"}, "agent": {"kind": "ibl"}}
    assert cogserve.Agent(iowa, name="primed", connect=address).respond(100) == 1
    with pytest.raises(AlreadyExists):
        cogserve.Agent(iowa | {"agent": {"kind": "ibl", "decay": 1}}, name="primed", connect=address)

    for name in cogserve.Agent.names(address):
        cogserve.Agent.attach(name, address).close()
    assert redis_server.keys() == []
