"""AgentService, which is the same for every learner."""

import numpy as np

from cogserve_api.arrays import pack, unpack, unpack_indices
from cogserve_api.errors import require
from cogserve_api.play_messages import pack_measures
from cogserve_api.v1 import agent_pb2 as pb
from cogserve_services.serving.agent_cohort import AgentCohort
from cogserve_services.serving.host import Host
from cogserve_services.serving.hosted import read_keys, read_spec


class AgentService:
    def __init__(self, host: Host) -> None:
        self.host, self.cohorts = host, host.cohorts

    def CreateAgent(self, request: pb.CreateAgentRequest, _: object) -> pb.CreateAgentResponse:
        spec, keys = read_spec(request.spec, "agent", self.host.name), read_keys(request.keys)
        store = self.host.redis.store(request.cohort) if self.host.redis else None
        self.cohorts.make_room(8 * len(keys) * len(request.task.observation))
        self.cohorts.create(
            request.cohort, request, spec, len(keys), lambda: AgentCohort(spec, keys, request, store)
        )
        with self.cohorts.reading(request.cohort, AgentCohort) as cohort:
            return pb.CreateAgentResponse(measures=cohort.learner.measures)

    def AddOptionSets(self, request: pb.AddOptionSetsRequest, _: object) -> pb.AddOptionSetsResponse:
        self.cohorts.make_room(request.ByteSize())
        with self.cohorts.reading(request.cohort, AgentCohort) as cohort:
            cohort.add_option_sets(request)
        return pb.AddOptionSetsResponse()

    def Step(self, request: pb.StepRequest, _: object) -> pb.StepResponse:
        return self.cohorts.change(request.cohort, request, AgentCohort, _step)

    def Evaluate(self, request: pb.EvaluateRequest, _: object) -> pb.EvaluateResponse:
        with self.cohorts.reading(request.cohort, AgentCohort) as cohort:
            return _evaluate(cohort, request)

    def Teach(self, request: pb.TeachRequest, _: object) -> pb.TeachResponse:
        with self.cohorts.reading(request.cohort, AgentCohort) as cohort:
            wanted = request.ByteSize() * cohort.size  # arrays grow for every member, whoever is taught
        self.cohorts.make_room(wanted)
        reply = self.cohorts.change(request.cohort, request, AgentCohort, AgentCohort.teach)
        with self.cohorts.entry(request.cohort) as entry:
            self.cohorts.weigh(entry)
        return reply

    def Train(self, request: pb.TrainRequest, _: object) -> pb.TrainResponse:
        return self.cohorts.change(request.cohort, request, AgentCohort, AgentCohort.train)

    def Measure(self, request: pb.MeasureRequest, _: object) -> pb.MeasureResponse:
        with self.cohorts.reading(request.cohort, AgentCohort) as cohort:
            measures = cohort.learner.measure(cohort.packer.read_members(request.members))
            return pb.MeasureResponse(measures=pack(measures, np.float64))


def _step(cohort: AgentCohort, request: pb.StepRequest) -> pb.StepResponse:
    feedback = cohort.packer.read_feedback(request.feedback)
    choices, measures = cohort.step(feedback, cohort.packer.read_view(request.situation, "situation"))
    return pb.StepResponse(choices=pack(choices, np.int32), measures=pack_measures(measures))


def _evaluate(cohort: AgentCohort, request: pb.EvaluateRequest) -> pb.EvaluateResponse:
    members = unpack_indices(request.situation.members, "situation.members")
    in_range = len(members) and 0 <= members.min() <= members.max() < cohort.size
    require(in_range, f"situation.members: give one or more, from 0 to {cohort.size - 1}")
    view = cohort.packer.read_view(request.situation, "situation", members)
    choices = cohort.evaluate(view, unpack(request.keys, np.uint64, "keys", len(members)))
    return pb.EvaluateResponse(choices=pack(choices, np.int32))
