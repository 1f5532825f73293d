"""SarsaCcService."""

from cogserve_api.errors import FailedPrecondition, require
from cogserve_api.v1 import sarsa_cc_pb2 as pb
from cogserve_api.v1.sarsa_cc_pb2_grpc import add_SarsaCcServiceServicer_to_server
from cogserve_services.sarsa_cc.learner import SarsaCc
from cogserve_services.sarsa_cc.network import predict
from cogserve_services.serving.agent_cohort import HostedLearner
from cogserve_services.serving.host import Host


class SarsaCcService:
    def __init__(self, host: Host) -> None:
        self.cohorts = host.cohorts

    def GetNetwork(self, request: pb.GetNetworkRequest, _: object) -> pb.GetNetworkResponse:
        with self.cohorts.reading(request.cohort, HostedLearner) as hosted:
            learner, member = _learner(hosted, request.member), request.member
            networks, _cache, parameters = learner.minds
            sources, layers = 1 + learner.coding.inputs, networks.layer[member, : networks.recruits[member]]
            return pb.GetNetworkResponse(
                inputs=learner.coding.names,
                hidden=[
                    pb.Unit(weights=networks.hidden[member, unit, : sources + unit], layer=layer)
                    for unit, layer in enumerate(layers)
                ],
                output=pb.Unit(
                    weights=networks.output[member, : sources + len(layers)], layer=layers.max(initial=0) + 1
                ),
                low=parameters.middle[member] - parameters.span[member] / 2,
                high=parameters.middle[member] + parameters.span[member] / 2,
            )

    def GetCache(self, request: pb.GetCacheRequest, _: object) -> pb.GetCacheResponse:
        with self.cohorts.reading(request.cohort, HostedLearner) as hosted:
            (networks, cache, parameters), member = _learner(hosted, request.member).minds, request.member
            patterns = cache.patterns[member, : cache.used[member]]
            believed = parameters.middle[member] + parameters.span[member] * predict(
                networks, member, patterns
            )
            return pb.GetCacheResponse(
                patterns=[
                    pb.Pattern(
                        inputs=inputs, value=cache.values[member, entry], network_value=believed[entry]
                    )
                    for entry, inputs in enumerate(patterns)
                ]
            )


def _learner(hosted: HostedLearner, member: int) -> SarsaCc:
    require(member < hosted.size, f"member: must be below {hosted.size}")
    learner = getattr(hosted, "learner", None)
    if not isinstance(learner, SarsaCc):
        raise FailedPrecondition("cohort: the agent has no network until it has chosen, or been given a task")
    return learner


def register(host: Host) -> None:
    host.add(add_SarsaCcServiceServicer_to_server, SarsaCcService(host))
