"""An agent server that uses only the generated protocol code, as one in any language would.

Each member stays with an option while it pays at least `aspiration`, and otherwise moves to the next.

    python satisficer.py 50060
    cogserve conform spec.yaml --connect external_agent=127.0.0.1:50060
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import grpc
import numpy as np
from grpc import StatusCode as Status
from grpc_health.v1 import health, health_pb2_grpc

from cogserve_api.v1 import agent_pb2, agent_pb2_grpc, cohort_pb2, cohort_pb2_grpc


@dataclass
class Cohort:
    origin: Any
    aspiration: float
    state: dict[str, list[int]]  # for each member: its `place` among the options, and whether it is `waiting`
    set_sizes: dict[int, int] = field(default_factory=dict)
    sequence: int = 0
    latest: tuple[Any, Any] = (None, None)  # the latest change, and its answer


class Satisficer(agent_pb2_grpc.AgentServiceServicer):
    def __init__(self) -> None:
        self.cohorts: dict[str, Cohort] = {}

    def CreateAgent(self, request: Any, context: Any) -> Any:
        if not request.keys:
            context.abort(Status.INVALID_ARGUMENT, "keys: there are none")
        places = (np.frombuffer(request.keys, np.uint64) % 1000).tolist()
        new = Cohort(
            request, json.loads(request.spec)["aspiration"], {"place": places, "waiting": [0] * len(places)}
        )
        if self.cohorts.setdefault(request.cohort, new).origin != request:
            context.abort(Status.ALREADY_EXISTS, "cohort: the id is taken")
        return agent_pb2.CreateAgentResponse()

    def AddOptionSets(self, request: Any, context: Any) -> Any:
        self.find(request, context).set_sizes |= {each.id: len(each.labels) for each in request.option_sets}
        return agent_pb2.AddOptionSetsResponse()

    def Step(self, request: Any, context: Any) -> Any:
        def step(cohort: Cohort) -> Any:
            place, waiting = cohort.state["place"], cohort.state["waiting"]
            answered = np.frombuffer(request.feedback.members, np.int32)
            rewards = np.frombuffer(request.feedback.reward)
            if len(rewards) != len(answered) or not np.isfinite(rewards).all():
                context.abort(
                    Status.INVALID_ARGUMENT, "feedback.reward: give a finite number for each member"
                )
            if not all(waiting[member] for member in answered):
                context.abort(Status.FAILED_PRECONDITION, "feedback.members: some have not chosen")
            self.choices(cohort, request.situation, context)  # to refuse before anything changes
            for member, reward in zip(answered, rewards, strict=True):
                place[member] += int(reward < cohort.aspiration)
                waiting[member] = 0
            for member in np.frombuffer(request.situation.members, np.int32):
                waiting[member] = 1
            return agent_pb2.StepResponse(choices=self.choices(cohort, request.situation, context))

        return self.once(request, context, step)

    def Evaluate(self, request: Any, context: Any) -> Any:
        return agent_pb2.EvaluateResponse(
            choices=self.choices(self.find(request, context), request.situation, context)
        )

    def Train(self, request: Any, context: Any) -> Any:
        return self.once(request, context, lambda _: agent_pb2.TrainResponse(done=True))

    def Snapshot(self, request: Any, context: Any) -> Any:
        data = json.dumps(self.find(request, context).state).encode()
        return cohort_pb2.SnapshotResponse(data=data, size=len(data))

    def Restore(self, request: Any, context: Any) -> Any:
        def restore(cohort: Cohort) -> Any:
            try:
                cohort.state = json.loads(request.data)  # small enough to come in one piece
            except ValueError:
                context.abort(Status.INVALID_ARGUMENT, "snapshot: it is damaged")
            return cohort_pb2.RestoreResponse()

        return self.once(request, context, restore)

    def Close(self, request: Any, context: Any) -> Any:
        self.cohorts.pop(request.cohort, None)
        return cohort_pb2.CloseResponse()

    def find(self, request: Any, context: Any) -> Cohort:
        return self.cohorts.get(request.cohort) or context.abort(Status.NOT_FOUND, "cohort: there is none")

    def once(self, request: Any, context: Any, change: Any) -> Any:
        cohort = self.find(request, context)
        if request != cohort.latest[0]:
            if request.sequence != cohort.sequence + 1:
                context.abort(Status.FAILED_PRECONDITION, f"sequence: the next is {cohort.sequence + 1}")
            cohort.latest, cohort.sequence = (request, change(cohort)), request.sequence
        return cohort.latest[1]

    def choices(self, cohort: Cohort, situation: Any, context: Any) -> bytes:
        ids = np.frombuffer(situation.option_sets, np.uint64)  # one for each member, or one for all
        sizes = [cohort.set_sizes.get(each) for each in ids.tolist()]
        if not all(sizes):
            context.abort(Status.INVALID_ARGUMENT, "situation.option_sets: one is unknown")
        places = np.take(cohort.state["place"], np.frombuffer(situation.members, np.int32))
        return (places % sizes).astype(np.int32).tobytes()


if __name__ == "__main__":
    server, servicer = grpc.server(ThreadPoolExecutor(1)), Satisficer()  # one thread, so no locks
    agent_pb2_grpc.add_AgentServiceServicer_to_server(servicer, server)
    cohort_pb2_grpc.add_CohortServiceServicer_to_server(servicer, server)
    health_pb2_grpc.add_HealthServicer_to_server(health.HealthServicer(), server)
    server.add_insecure_port(f"127.0.0.1:{sys.argv[1]}")
    server.start()
    print("listening", flush=True)
    server.wait_for_termination()
