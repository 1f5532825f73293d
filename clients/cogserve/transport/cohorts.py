"""The client's handles on cohorts, which number their requests and relay option sets.

A cohort in this process is stepped directly, since a small one's step takes less time than its messages do.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, Self, TypeVar, cast
from uuid import uuid4

import numpy as np

from cogserve.transport.connections import Connection
from cogserve.transport.direct import DirectTask
from cogserve_api.arrays import (
    CHUNK_BYTES,
    AnyArray,
    Floats,
    Ints,
    Keys,
    from_message,
    pack,
    unpack,
    unpack_indices,
)
from cogserve_api.errors import ServiceError
from cogserve_api.options import OptionTable
from cogserve_api.play import Answer, Feedback, Reply, View
from cogserve_api.play_messages import Packer, read_measures
from cogserve_api.v1 import agent_pb2, cohort_pb2, environment_pb2
from cogserve_api.v1.agent_pb2_grpc import AgentServiceStub
from cogserve_api.v1.cohort_pb2_grpc import CohortServiceStub
from cogserve_api.v1.environment_pb2_grpc import EnvironmentServiceStub
from cogserve_api.v1.play_pb2 import Situation, TaskInfo
from cogserve_specs.base import AgentSpec, TaskSpec

Response = TypeVar("Response")

_SETS_PER_CALL = 16


class OpenCohort:
    def __init__(self, connection: Connection, cohort_id: str | None) -> None:
        self.connection, self.id = connection, cohort_id or uuid4().hex
        self.sequence = 0
        self._direct: Any = None
        self._lifecycle = connection.stub(CohortServiceStub)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with suppress(ServiceError):  # a service that cannot be reached reaps the cohort by itself
            self.close()

    def change(self, method: Callable[[Any], Response], request: Any) -> Response:
        """Send a request that changes the cohort, under the next sequence number."""
        request.sequence = self.sequence + 1
        reply = method(request)
        self.sequence += 1
        return reply

    def snapshot(self) -> bytes:
        data, size = bytearray(), 1
        while len(data) < size:
            piece = self._lifecycle.Snapshot(cohort_pb2.SnapshotRequest(cohort=self.id, offset=len(data)))
            data += piece.data
            size = piece.size
        return bytes(data)

    def restore(self, snapshot: bytes) -> None:
        for offset in range(0, max(len(snapshot), 1), CHUNK_BYTES):
            piece = snapshot[offset : offset + CHUNK_BYTES]
            request = cohort_pb2.RestoreRequest(cohort=self.id, offset=offset, data=piece, size=len(snapshot))
            self.change(self._lifecycle.Restore, request)
        self._connect()

    def close(self) -> None:
        self._lifecycle.Close(cohort_pb2.CloseRequest(cohort=self.id))
        self._direct = None

    def _connect(self) -> None:
        """Called once the cohort is made or restored. Option sets are no part of a snapshot."""


class Environment(OpenCohort):
    """A copy of a task for each member."""

    _direct: DirectTask | None

    def __init__(
        self,
        connection: Connection,
        spec: TaskSpec,
        keys: Keys,
        cohort_id: str | None = None,
        options: OptionTable | None = None,
    ) -> None:
        """`options` shares the sets that another cohort of this task has already fetched."""
        super().__init__(connection, cohort_id)
        self.stub, self.size = connection.stub(EnvironmentServiceStub), len(keys)
        request = environment_pb2.CreateEnvironmentRequest(
            cohort=self.id, spec=spec.to_wire(), keys=keys.tobytes()
        )
        self.task = self.stub.CreateEnvironment(request).task
        self.options = OptionTable(self.task) if options is None else options
        self.packer = Packer(self.task, self.options, self.size)
        self._fetched_last = b""
        self._connect()

    def reset(self, members: Ints, episodes: int, cases: Ints | None = None) -> View:
        if self._direct:
            return self._direct.reset(members, episodes, cases)
        request = environment_pb2.ResetRequest(
            cohort=self.id, members=pack(members, np.int32), episodes=episodes
        )
        if cases is not None:
            request.cases = pack(cases, np.int32)
        return self.read_view(self.change(self.stub.Reset, request).situation)

    def act(self, members: Ints, choices: Ints) -> Answer:
        if self._direct:
            return self._direct.act(members, choices)
        reply = self.change(self.stub.Act, self.act_request(members, choices))
        self._fetch(reply.situation.option_sets + reply.feedback.final.option_sets)
        if not (feedback := self.packer.read_feedback(reply.feedback)):
            raise ServiceError("feedback.members: the task answered nobody")
        view = self.packer.read_view(reply.situation, "situation")
        return feedback, view, read_measures(reply.measures, feedback, len(self.task.measures))

    def act_request(self, members: Ints, choices: Ints) -> environment_pb2.ActRequest:
        packed = self.packer.pack_members(members)
        return environment_pb2.ActRequest(cohort=self.id, members=packed, choices=pack(choices, np.int32))

    def read_view(self, message: Situation) -> View:
        self._fetch(message.option_sets)
        return self.packer.read_view(message, "situation")

    def _fetch(self, packed_ids: bytes) -> None:
        if packed_ids == self._fetched_last:
            return
        ids = dict.fromkeys(np.frombuffer(packed_ids, np.uint64).tolist())
        unknown = [set_id for set_id in ids if set_id not in self.options]
        for start in range(0, len(unknown), _SETS_PER_CALL):
            request = environment_pb2.GetOptionSetsRequest(
                cohort=self.id, ids=unknown[start : start + _SETS_PER_CALL]
            )
            for option_set in self.stub.GetOptionSets(request).option_sets:
                self.options.receive(option_set)
        self._fetched_last = packed_ids

    def _connect(self) -> None:
        hosted = self.connection.hosted(self.id)
        self._direct = hosted and DirectTask(hosted, self.options)


class Agents(OpenCohort):
    """A learner for each member. It is told of every set in its environment's `options` before a call."""

    def __init__(
        self,
        connection: Connection,
        spec: AgentSpec,
        keys: Keys,
        environment: Environment,
        parameters: Mapping[str, Floats] | None = None,
        cohort_id: str | None = None,
        task: TaskInfo | None = None,
    ) -> None:
        """`task` is what they are told, if they will play more than this environment's."""
        super().__init__(connection, cohort_id)
        self.task = task or environment.task
        self.stub, self.size = connection.stub(AgentServiceStub), len(keys)
        self.options, self._sets_sent = environment.options, 0
        request = agent_pb2.CreateAgentRequest(
            cohort=self.id,
            spec=spec.to_wire(),
            keys=keys.tobytes(),
            parameters={name: pack(values, np.float64) for name, values in (parameters or {}).items()},
            task=self.task,
        )
        self.measures = list(self.stub.CreateAgent(request).measures)
        self.packer = Packer(self.task, self.options, self.size)
        self._connect()

    def step(self, feedback: Feedback | None, view: View) -> Reply:
        self.send_option_sets()
        if self._direct:
            return cast(Reply, self._direct.step(feedback, view))
        reply = self.change(self.stub.Step, self.step_request(feedback, view))
        choices = unpack_indices(reply.choices, "choices", len(view.members))
        return choices, read_measures(reply.measures, feedback, len(self.measures))

    def step_request(self, feedback: Feedback | None, view: View) -> agent_pb2.StepRequest:
        request = agent_pb2.StepRequest(cohort=self.id)
        if feedback:
            self.packer.write_feedback(feedback, request.feedback)
        self.packer.write_view(view, request.situation)
        return request

    def evaluate(self, view: View, keys: Keys) -> Ints:
        """Greedy choices. A member may have many rows, each with its own key."""
        self.send_option_sets()
        if self._direct:
            return cast(Ints, self._direct.evaluate(view, keys))
        request = agent_pb2.EvaluateRequest(cohort=self.id, keys=keys.tobytes())
        self.packer.write_view(view, request.situation)
        return unpack_indices(self.stub.Evaluate(request).choices, "choices", len(keys))

    def teach(self, members: Ints, **lesson: Any) -> None:
        """The keyword names one kind of `TeachRequest.lesson`."""
        self.send_option_sets()
        self.change(
            self.stub.Teach, agent_pb2.TeachRequest(cohort=self.id, members=pack(members, np.int32), **lesson)
        )

    def train(self) -> tuple[bool, dict[str, AnyArray]]:
        reply = self.change(self.stub.Train, agent_pb2.TrainRequest(cohort=self.id))
        return reply.done, {name: from_message(reply.curves[name], name) for name in sorted(reply.curves)}

    def train_to_the_end(self) -> Iterator[dict[str, AnyArray]]:
        """Yields the rows of the learning curves."""
        done = False
        while not done:
            done, curves = self.train()
            if curves:
                yield curves

    def measure(self, members: Ints) -> Floats:
        if not self.measures:
            return np.zeros((len(members), 0))
        reply = self.stub.Measure(agent_pb2.MeasureRequest(cohort=self.id, members=pack(members, np.int32)))
        return unpack(reply.measures, np.float64, "measures", len(members), len(self.measures))

    def send_option_sets(self) -> None:
        """In order, so that the agents number them as we do."""
        while self._sets_sent < len(self.options):
            request, sent = agent_pb2.AddOptionSetsRequest(cohort=self.id), self._sets_sent
            while sent < len(self.options) and request.ByteSize() < CHUNK_BYTES:
                request.option_sets.append(self.options.message(sent))
                sent += 1
            self.stub.AddOptionSets(request)
            self._sets_sent = sent
            assert not self._direct or len(self._direct.options) == sent, "a learner added an option set"

    def _connect(self) -> None:
        self._direct, self._sets_sent = self.connection.hosted(self.id), 0
