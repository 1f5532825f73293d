"""Seeded bad requests and snapshots, sent to real servers. Each must be answered or refused, never fail.

Random damage can leave a request valid. `test_refusals.py` has those that must be refused.
"""

import json
import random
import struct
from contextlib import suppress
from uuid import uuid4

import numpy as np
import pytest
from google.protobuf.descriptor import FieldDescriptor as Field

import cogserve
from cogserve.conformance.subjects import AgentSubject, Subject
from cogserve.transport.connections import Remote, Services
from cogserve_api import errors
from cogserve_api.sealed import seal, unseal
from tests.examples import PAIRS, TASK_KINDS, small_agent, small_task

REFUSALS = (
    errors.InvalidArgument,
    errors.FailedPrecondition,
    errors.NotFound,
    errors.AlreadyExists,
    errors.ResourceExhausted,
    errors.Unimplemented,
)
NUMBERS = [0, 1, -1, 2, 255, 2**15 - 1, 2**31 - 1, -(2**31), 2**40, 2**62]
FLOATS = [0.0, -1.0, 1e99, -1e308, float("nan"), float("inf")]
CASES = [(None, task) for task in TASK_KINDS] + [
    (agent, task)
    for agent, task in PAIRS
    if task == "bandit" or (agent in ("ibl", "sarsa_cc", "dqn", "boolean_net") and task != "iowa")
]


class Mangling(Remote):
    """Sends a damaged twin ahead of some requests."""

    def __init__(self, service, address, seed):
        super().__init__(service, address)
        self.chance, self.sent = random.Random(seed), 0

    def unary_unary(self, path, **codecs):
        send = super().unary_unary(path, **codecs)

        def call(request):
            while self.chance.random() < 0.7:
                twin = type(request).FromString(request.SerializeToString())
                if path.endswith(("CreateAgent", "CreateEnvironment", "Open")):
                    setattr(twin, "name" if path.endswith("Open") else "cohort", uuid4().hex)
                damage(twin, self.chance)
                self.sent += 1
                with suppress(*REFUSALS):
                    send(twin)
            return send(request)

        return call


def damage(message, chance):
    present = [field for field, _ in message.ListFields()]
    field = chance.choice(present if present and chance.random() < 0.8 else message.DESCRIPTOR.fields)
    value = getattr(message, field.name)
    if field.is_repeated:
        items = [value[key] for key in sorted(value)] if hasattr(value, "values") else list(value)
        if items and hasattr(items[0], "DESCRIPTOR") and chance.random() < 0.8:
            damage(chance.choice(items), chance)
        elif items and not hasattr(value, "values") and chance.random() < 0.5:
            value.append(items[0])
        else:
            message.ClearField(field.name)
    elif field.type == Field.TYPE_MESSAGE:
        damage(value, chance) if chance.random() < 0.8 else message.ClearField(field.name)
    elif field.type == Field.TYPE_BYTES:
        patch = chance.choice(
            [struct.pack("<q", chance.choice(NUMBERS)), struct.pack("<d", chance.choice(FLOATS))]
        )
        place = 8 * chance.randrange(len(value) // 8 + 1)
        patched = (value[:place] + patch + value[place + 8 :])[: len(value)]
        setattr(message, field.name, chance.choice([patched, patched, value[:-4], value * 2, b""]))
    elif field.type == Field.TYPE_STRING:
        nasty = ["", "\0", "[" * 5000, "../../x", '{"kind": "os:system"}', value[:-1]]
        if field.name == "spec" and value:
            spec = json.loads(value)
            nasty += [
                json.dumps(spec | {chance.choice(list(spec)): chance.choice([*NUMBERS, *FLOATS, None, []])})
            ] * 6
        setattr(message, field.name, chance.choice(nasty))
    else:
        with suppress(ValueError, TypeError):
            setattr(
                message, field.name, chance.choice(FLOATS if field.type == Field.TYPE_DOUBLE else NUMBERS)
            )


def subject_for(agent, task, connection):
    if agent is None:
        return Subject(connection, small_task(task))
    return AgentSubject(connection, small_task(task), small_agent(agent), Services()["environment"])


def service_of(agent):
    return small_agent(agent).service if agent else "environment"


@pytest.mark.parametrize(("agent", "task"), CASES)
def test_damaged_requests_never_make_a_server_fail(agent, task, served):
    service = service_of(agent)
    connection = Mangling(service, served(service)[service], seed=f"{agent} {task}")
    while connection.sent < 100:
        with subject_for(agent, task, connection) as subject, suppress(*REFUSALS):
            game = subject.game()
            game.play(4)
            game.cohort.restore(game.cohort.snapshot())
    connection.greet()


@pytest.mark.parametrize("kind", [agent for agent, task in PAIRS if task == "bandit"])
def test_damaged_live_requests_never_make_a_server_fail(kind, served, monkeypatch):
    service = service_of(kind)
    connection = Mangling(service, served(service)[service], seed=kind)
    monkeypatch.setattr("cogserve.live.agent.Services.__getitem__", lambda *_: connection)
    while connection.sent < 100:
        with suppress(*REFUSALS), cogserve.Agent(small_agent(kind).model_dump(exclude_unset=True)) as agent:
            seen = {"light": 1.0} if kind in ("ibl", "dqn", "sarsa_cc") else None
            for _ in range(3):
                agent.choose(["a", "b"], seen)
                agent.respond(1.0)
            agent.remember("a", 2.0, observation=seen)
            agent.respond(3.0, decision=1)
            agent.advance(2)
    connection.greet()


@pytest.mark.parametrize(("agent", "task"), CASES)
def test_a_damaged_snapshot_with_a_good_checksum_is_refused_or_harmless(agent, task, served):
    service, chance = service_of(agent), random.Random(f"{agent} {task}")
    connection = Services(served(service))[service]
    with subject_for(agent, task, connection) as subject:
        game = subject.game()
        game.play(8)
        snapshots = {cohort: cohort.snapshot() for cohort in (game.environment, game.cohort)}
        pending = game.loop.view, game.loop.choices
        for name in sorted(unseal(snapshots[game.cohort])) * 3:
            arrays = unseal(snapshots[game.cohort])
            arrays[name] = damaged(arrays[name], chance)
            with suppress(*REFUSALS):
                game.cohort.restore(seal(arrays))
                if agent:
                    game.environment.restore(snapshots[game.environment])
                game.loop.view, game.loop.choices = pending
                with np.errstate(all="ignore"):
                    for _ in range(3):
                        game.loop.advance()
    connection.greet()


@np.errstate(all="ignore")
def damaged(values, chance):
    if not values.size or chance.random() < 0.25:
        return chance.choice(
            [values[..., :0], values.reshape(-1), values.astype(np.int8), values[None], values[:1]]
        )
    nasty = np.array(chance.choice(FLOATS if values.dtype.kind == "f" else NUMBERS)).astype(values.dtype)
    values.flat[chance.choice([0, chance.randrange(values.size), slice(None)])] = nasty
    return values
