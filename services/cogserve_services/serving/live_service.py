"""LiveService, which is the same for every learner."""

import json
from functools import partial

from google.protobuf.json_format import MessageToDict

from cogserve_api.errors import AlreadyExists, require
from cogserve_api.options import digest
from cogserve_api.v1 import live_pb2 as pb
from cogserve_services.serving.host import Host
from cogserve_services.serving.hosted import read_spec
from cogserve_services.serving.hosted_learner import HostedLearner
from cogserve_services.serving.live_agent import LiveAgent


class LiveService:
    def __init__(self, host: Host) -> None:
        self.host, self.cohorts = host, host.cohorts

    def Open(self, request: pb.OpenRequest, _: object) -> pb.OpenResponse:
        creates = request.HasField("spec") or request.copy_of
        if creates and not self.cohorts.exists(request.name, request):
            agent = self._copy(request) if request.copy_of else self._new(request)
            blank = partial(LiveAgent, agent.spec, 0, None)
            self.cohorts.create(
                request.name, request, agent.spec, 1, blank, start=lambda: agent, durable=True
            )
        with self.cohorts.entry(request.name) as entry:
            if not isinstance(entry.hosted, LiveAgent):
                raise AlreadyExists("name: a cohort has it")
            return pb.OpenResponse(sequence=entry.sequence, decisions=entry.hosted.ledger.decisions)

    def Choose(self, request: pb.ChooseRequest, _: object) -> pb.ChooseResponse:
        return self.cohorts.change(request.name, request, LiveAgent, LiveAgent.choose)

    def Respond(self, request: pb.RespondRequest, _: object) -> pb.RespondResponse:
        return self.cohorts.change(request.name, request, LiveAgent, LiveAgent.respond)

    def ListAgents(self, request: pb.ListAgentsRequest, _: object) -> pb.ListAgentsResponse:
        stored = self.host.redis.names() if self.host.redis else []
        return pb.ListAgentsResponse(names=sorted({*stored, *self.cohorts.ids(LiveAgent)}))

    def _new(self, request: pb.OpenRequest) -> LiveAgent:
        try:
            text = json.dumps(MessageToDict(request.spec))
        except ValueError:
            text = ""
        require(text, "spec: every number must be finite")
        spec = read_spec(text, "agent", self.host.name)
        self.cohorts.make_room(spec.member_bytes())
        key = digest(
            (f"seed {request.seed}" if request.HasField("seed") else f"name {request.name}").encode()
        )
        return LiveAgent(spec, key, request.task if request.HasField("task") else None)

    def _copy(self, request: pb.OpenRequest) -> LiveAgent:
        alone = not any(request.HasField(field) for field in ("spec", "seed", "task"))
        require(alone, "copy_of: a copy takes its spec, seed and task from the original")
        with self.cohorts.reading(request.copy_of, HostedLearner) as source:
            return LiveAgent.copy_of(source)
