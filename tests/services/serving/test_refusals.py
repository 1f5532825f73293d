"""Certainly wrong requests, sent to real servers. Each must be refused by name, and change nothing."""

import struct
from uuid import uuid4

import pytest
from google.protobuf.json_format import ParseDict

from cogserve.conformance.subjects import refused
from cogserve.transport.connections import Remote, Services
from cogserve_api.errors import FailedPrecondition, InvalidArgument, NotFound
from cogserve_api.sealed import seal, unseal
from cogserve_api.v1 import live_pb2
from cogserve_api.v1.live_pb2_grpc import LiveServiceStub
from tests.services.serving.test_malformed import CASES, service_of, subject_for


def starting_with(code, *numbers):
    """Ways to spoil a packed array: a byte too many, or one of the numbers in its first place."""
    firsts = [struct.pack(f"<{code}", number) for number in numbers]
    return [
        lambda data: data + b"\0",
        *(lambda data, first=first: first + data[len(first) :] for first in firsts),
    ]


NOT_FINITE = starting_with("d", float("nan"), float("inf"))
SPOILERS = {
    "spec": [
        lambda text: text[:-1],
        lambda _: '{"kind": "os:system"}',
        lambda text: '{"typo": 1, ' + text[1:],
    ],
    "keys": [*starting_with("Q"), lambda _: b""],
    "members": starting_with("i", -1, 2**31 - 1),
    "choices": starting_with("i", -1, 2**31 - 1),
    "option_sets": starting_with("Q", 12345),
    "ending": starting_with("B", 3),
    "reward": NOT_FINITE,
    "observation": NOT_FINITE,
    "sequence": [lambda number: number + 2],
}


def spoilable(message, path=()):
    for field, value in message.ListFields():
        if field.name in SPOILERS and not field.is_repeated:
            yield (*path, field.name)
        elif field.name in ("situation", "feedback"):
            yield from spoilable(value, (*path, field.name))


class Spoiling(Remote):
    """Sends every spoiled twin of a request ahead of it."""

    def __init__(self, service, address):
        super().__init__(service, address)
        self.spoiled = set()

    def unary_unary(self, path, **codecs):
        send = super().unary_unary(path, **codecs)

        def call(request):
            for *outer, name in spoilable(request):
                for spoil in SPOILERS[name]:
                    holder = twin = type(request).FromString(request.SerializeToString())
                    for key in outer:
                        holder = getattr(holder, key)
                    setattr(holder, name, spoil(getattr(holder, name)))
                    with refused(FailedPrecondition if name == "sequence" else InvalidArgument, naming=name):
                        send(twin)
                    self.spoiled.add(name)
            return send(request)

        return call


@pytest.mark.parametrize(("agent", "task"), CASES)
def test_a_spoiled_request_is_refused_and_play_goes_on_unchanged(agent, task, served):
    service = service_of(agent)
    spoiling, plays = Spoiling(service, served(service)[service]), []
    for connection in (spoiling, Services(served(service))[service]):
        with subject_for(agent, task, connection) as subject:
            plays.append(subject.game().play(3))
    assert plays[0] == plays[1]
    assert spoiling.spoiled >= {"spec", "keys", "members", "sequence", "reward" if agent else "choices"}


@pytest.mark.parametrize(("agent", "task"), CASES)
def test_a_snapshot_with_an_array_of_another_shape_is_refused(agent, task, served):
    service = service_of(agent)
    with subject_for(agent, task, Services(served(service))[service]) as subject:
        game = subject.game()
        game.play(3)
        snapshot = game.cohort.snapshot()
        arrays = unseal(snapshot)
        numbers = [name for name in arrays if arrays[name].dtype != "uint8" and "parameters/" not in name]
        assert numbers
        for name in numbers:
            with refused(InvalidArgument, naming="snapshot"):
                game.cohort.restore(seal(arrays | {name: arrays[name][None, None]}))
        assert game.cohort.snapshot() == snapshot


@pytest.mark.parametrize(
    ("method", "fields", "error"),
    [
        ("Choose", {"name": "nobody", "options": ["a", "b"]}, NotFound),
        ("Choose", {"result": {"reward": "NaN"}, "options": ["a", "b"]}, InvalidArgument),
        ("Respond", {"result": {"reward": "Infinity"}}, InvalidArgument),
        ("Respond", {"result": {"reward": 1, "position": 2}}, InvalidArgument),
        ("Respond", {"result": {"reward": 1, "decision": 5}}, InvalidArgument),
        ("Respond", {"result": {"reward": 1}, "sequence": 9}, FailedPrecondition),
    ],
)
@pytest.mark.parametrize("kind", ["ibl", "orl"])
def test_a_wrong_live_request_is_refused_and_the_agent_goes_on(kind, method, fields, error, served):
    service, name = service_of(kind), uuid4().hex
    stub = Services(served(service))[service].stub(LiveServiceStub)

    def call(method, **fields):
        return getattr(stub, method)(
            ParseDict({"name": name} | fields, getattr(live_pb2, f"{method}Request")())
        )

    call("Open", spec={"kind": kind})
    call("Choose", sequence=1, options=["a", "b"])
    with pytest.raises(error):
        call(method, **{"sequence": 2} | fields)
    assert call("Choose", sequence=2, result={"reward": 1}, options=["a", "b"]).decision == 2
