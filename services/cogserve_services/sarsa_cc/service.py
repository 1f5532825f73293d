"""SarsaCcService."""

from cogserve_api.v1 import sarsa_cc_pb2 as pb
from cogserve_api.v1.sarsa_cc_pb2_grpc import add_SarsaCcServiceServicer_to_server
from cogserve_services.sarsa_cc.learner import SarsaCc
from cogserve_services.sarsa_cc.network import predict
from cogserve_services.serving.host import Host
from cogserve_services.serving.hosted_learner import HostedLearner


class SarsaCcService:
    def __init__(self, host: Host) -> None:
        self.cohorts = host.cohorts

    def GetNetwork(self, request: pb.GetNetworkRequest, _: object) -> pb.GetNetworkResponse:
        with self.cohorts.reading(request.cohort, HostedLearner) as hosted:
            learner, member = hosted.learner_of(request.member, SarsaCc), request.member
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
            member = request.member
            networks, cache, parameters = hosted.learner_of(member, SarsaCc).minds
            patterns = cache.patterns[member, : cache.used[member]]
            outputs = predict(networks, member, patterns)
            believed = parameters.middle[member] + parameters.span[member] * outputs
            return pb.GetCacheResponse(
                patterns=[
                    pb.Pattern(
                        inputs=inputs, value=cache.values[member, entry], network_value=believed[entry]
                    )
                    for entry, inputs in enumerate(patterns)
                ]
            )


def register(host: Host) -> None:
    host.add(add_SarsaCcServiceServicer_to_server, SarsaCcService(host))
