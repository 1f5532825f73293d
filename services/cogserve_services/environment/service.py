"""EnvironmentService."""

import numpy as np

from cogserve_api.arrays import unpack_indices
from cogserve_api.play_messages import pack_measures
from cogserve_api.v1 import environment_pb2 as pb
from cogserve_api.v1.environment_pb2_grpc import add_EnvironmentServiceServicer_to_server
from cogserve_services.environment.cohort import EnvironmentCohort
from cogserve_services.serving.host import Host
from cogserve_services.serving.hosted import read_keys, read_spec


class EnvironmentService:
    def __init__(self, host: Host) -> None:
        self.name, self.cohorts = host.name, host.cohorts

    def CreateEnvironment(
        self, request: pb.CreateEnvironmentRequest, _: object
    ) -> pb.CreateEnvironmentResponse:
        spec, keys = read_spec(request.spec, "task", self.name), read_keys(request.keys)
        self.cohorts.create(request.cohort, request, spec, len(keys), lambda: EnvironmentCohort(spec, keys))
        with self.cohorts.reading(request.cohort, EnvironmentCohort) as cohort:
            return pb.CreateEnvironmentResponse(task=cohort.task.info)

    def Reset(self, request: pb.ResetRequest, _: object) -> pb.ResetResponse:
        return self.cohorts.change(request.cohort, request, EnvironmentCohort, _reset)

    def Act(self, request: pb.ActRequest, _: object) -> pb.ActResponse:
        return self.cohorts.change(request.cohort, request, EnvironmentCohort, _act)

    def GetOptionSets(self, request: pb.GetOptionSetsRequest, _: object) -> pb.GetOptionSetsResponse:
        with self.cohorts.reading(request.cohort, EnvironmentCohort) as cohort:
            options = cohort.task.options
            numbers = options.find(np.array(list(dict.fromkeys(request.ids)), np.uint64))
            return pb.GetOptionSetsResponse(option_sets=map(options.message, numbers))

    def Enumerate(self, request: pb.EnumerateRequest, _: object) -> pb.EnumerateResponse:
        with self.cohorts.reading(request.cohort, EnvironmentCohort) as cohort:
            pairs, next_page_token = cohort.task.pairs(request.page_token)
            return pb.EnumerateResponse(pairs=pairs, next_page_token=next_page_token)

    def Successors(self, request: pb.SuccessorsRequest, _: object) -> pb.SuccessorsResponse:
        with self.cohorts.reading(request.cohort, EnvironmentCohort) as cohort:
            return pb.SuccessorsResponse(states=cohort.task.successors(request.first))


def _reset(cohort: EnvironmentCohort, request: pb.ResetRequest) -> pb.ResetResponse:
    members, reply = cohort.packer.read_members(request.members), pb.ResetResponse()
    cases = unpack_indices(request.cases, "cases", len(members)) if request.cases else None
    cohort.packer.write_view(cohort.reset(members, request.episodes, cases), reply.situation)
    return reply


def _act(cohort: EnvironmentCohort, request: pb.ActRequest) -> pb.ActResponse:
    members = cohort.packer.read_members(request.members)
    feedback, view, measures = cohort.act(members, unpack_indices(request.choices, "choices", len(members)))
    reply = pb.ActResponse(measures=pack_measures(measures))
    cohort.packer.write_feedback(feedback, reply.feedback)
    cohort.packer.write_view(view, reply.situation)
    return reply


def register(host: Host) -> None:
    host.add(add_EnvironmentServiceServicer_to_server, EnvironmentService(host))
