"""After any failure, a live agent is as it was before the call, or as it would be after it."""

import sys
from contextlib import suppress

import pytest

import cogserve
from cogserve.transport.connections import Remote, Services
from cogserve_api import errors
from cogserve_api.v1.live_pb2 import ChooseRequest, OpenRequest, RespondRequest
from cogserve_api.v1.live_pb2_grpc import LiveServiceStub
from cogserve_services.serving.live import journal

CALLS = [
    lambda agent: agent.choose(["a", "b"]),
    lambda agent: agent.respond(1),
    lambda agent: agent.choose(["b", "a"]),
    lambda agent: agent.respond(2, choice="a"),
]


def interrupt(call, agent, at):
    """Press Ctrl-C at the nth line of our own code that the call runs. Gives whether it ran that many."""
    lines = iter(range(at, -1, -1))

    def trace(frame, event, _):
        # A `with` line runs again just before `__exit__`, where a real signal cannot land.
        leaves_lock = frame.f_code.co_filename.endswith("entry.py")
        if event == "line" and "cogserve" in frame.f_code.co_filename and not leaves_lock and not next(lines):
            raise KeyboardInterrupt
        return trace

    tracer = sys.gettrace()
    sys.settrace(trace)
    try:
        call(agent)
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(tracer)
    return False


@pytest.mark.parametrize(("kind", "stride"), [("ibl", 1), ("orl", 3), ("sarsa_cc", 13), ("dqn", 17)])
def test_ctrl_c_anywhere_leaves_an_embedded_agent_whole(kind, stride, monkeypatch):
    monkeypatch.setattr(journal, "CHANGES_BETWEEN_COPIES", 2)

    def after(calls):
        agent = cogserve.Agent({"kind": kind}, seed=1)
        for call in calls:
            call(agent)
        return agent

    states, interruptions = [after(CALLS[:done]).snapshot() for done in range(len(CALLS) + 1)], 0
    for done, call in enumerate(CALLS):
        at = 0
        while interrupt(call, agent := after(CALLS[:done]), at):
            has_happened = (agent.pending is None) == (done % 2 == 1)
            assert agent.snapshot() == states[done + has_happened]
            for later in CALLS[done + has_happened :]:
                later(agent)
            assert agent.snapshot() == states[-1]
            at, interruptions = at + stride, interruptions + 1
    assert interruptions > 30


class Interrupted(Remote):
    """Ctrl-C comes while a change is on its way, or while its reply is."""

    when = None

    def unary_unary(self, path, **codecs):
        send = super().unary_unary(path, **codecs)

        def call(request):
            when, self.when = self.when, None
            reply = None if when == "before" else send(request)
            if when:
                self.deliver_late = lambda: send(request)
                raise KeyboardInterrupt
            return reply

        return call


@pytest.mark.parametrize("when", ["before", "after"])
def test_ctrl_c_does_not_wedge_a_served_agent(when, served, monkeypatch):
    connection = Interrupted("ibl", served("ibl")["ibl"])
    monkeypatch.setattr(Services, "__getitem__", lambda *_: connection)
    with cogserve.Agent({"kind": "ibl"}) as agent:
        for trial in range(1, 4):
            connection.when = when
            with suppress(KeyboardInterrupt):
                agent.choose(["a"])
            assert (agent.pending is None) == (when == "before")
            with suppress(errors.FailedPrecondition):
                connection.deliver_late()
            assert (agent.pending is None) == (when == "before")
            assert (agent.pending or agent.choose(["a"])) == "a"
            assert agent.respond(1) == trial


def test_a_choice_that_the_learner_refuses_leaves_its_result_unlearned():
    stub = Services()["dqn"].stub(LiveServiceStub)
    stub.Open(OpenRequest(name="refused", spec={"kind": "dqn", "batch_size": 4096, "hidden": [64, 64]}))
    stub.Choose(ChooseRequest(name="refused", sequence=1, options=["a", "b"]))
    agent = cogserve.Agent({"kind": "dqn", "batch_size": 4096, "hidden": [64, 64]}, name="refused")
    before, too_many = agent.snapshot(), list(map(str, range(1000)))
    with pytest.raises(errors.ResourceExhausted):
        stub.Choose(ChooseRequest(name="refused", sequence=2, options=too_many, result={"reward": 1}))
    assert agent.snapshot() == before
    assert stub.Respond(RespondRequest(name="refused", sequence=2, result={"reward": 1})).decision == 1
    agent.close()
