"""BooleanNetService."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from cogserve_api.errors import FailedPrecondition, require
from cogserve_api.v1 import boolean_net_pb2 as pb
from cogserve_api.v1.boolean_net_pb2_grpc import add_BooleanNetServiceServicer_to_server
from cogserve_services.boolean_net.attractors import MOST_FREE_NEURONS, attractors
from cogserve_services.boolean_net.network import Bits, Network, pack_bits, settle, trajectory, weights
from cogserve_services.boolean_net.networks import INITIAL, NetworkLearner
from cogserve_services.serving.host import Host
from cogserve_services.serving.hosted_learner import HostedLearner

MOST_STEPS = 10_000


class BooleanNetService:
    def __init__(self, host: Host) -> None:
        self.cohorts = host.cohorts

    def GetWiring(self, request: pb.GetWiringRequest, _: object) -> pb.GetWiringResponse:
        with self._reading(request.network) as (learner, network):
            neurons = [
                pb.Neuron(name=name, threshold=threshold, weights=incoming)
                for name, threshold, incoming in zip(
                    learner.names, network.thresholds, weights(network).tolist(), strict=True
                )
            ]
            return pb.GetWiringResponse(
                neurons=neurons, inputs=learner.rules.inputs, outputs=learner.rules.outputs
            )

    def RunDynamics(self, request: pb.RunDynamicsRequest, _: object) -> pb.RunDynamicsResponse:
        require(request.steps <= MOST_STEPS, f"steps: at most {MOST_STEPS:,}")
        with self._reading(request.network) as (learner, network):
            inputs, start = learner.rules.inputs, _pattern(learner, request.inputs)
            states = trajectory(network, inputs, start, request.steps).tolist()
            transient, period = settle(network, inputs, start, np.empty(MOST_STEPS, np.uint64))
            return pb.RunDynamicsResponse(
                states=_spelled(learner, states), transient=transient if period else 0, period=period
            )

    def FindAttractors(self, request: pb.FindAttractorsRequest, _: object) -> pb.FindAttractorsResponse:
        with self._reading(request.network) as (learner, network):
            if len(learner.names) - learner.rules.inputs > MOST_FREE_NEURONS:
                raise FailedPrecondition(
                    f"network: attractors are listed for at most {MOST_FREE_NEURONS} neurons besides inputs"
                )
            found = attractors(network, learner.rules.inputs, _pattern(learner, request.inputs))
            return pb.FindAttractorsResponse(
                attractors=[
                    pb.Attractor(states=_spelled(learner, orbit), basin=basin) for orbit, basin in found
                ]
            )

    @contextmanager
    def _reading(self, which: pb.WhichNetwork) -> Iterator[tuple[NetworkLearner, Network]]:
        with self.cohorts.reading(which.cohort, HostedLearner) as hosted:
            learner = hosted.learner_of(which.member, NetworkLearner, "network.member")
            yield learner, learner.network(which.member, INITIAL if which.initial else learner.acting)


def _pattern(learner: NetworkLearner, inputs: Sequence[bool]) -> Bits:
    require(len(inputs) == learner.rules.inputs, f"inputs: this network has {learner.rules.inputs}")
    return np.uint64(pack_bits(np.array(inputs)))


def _spelled(learner: NetworkLearner, states: Sequence[int]) -> list[str]:
    size = len(learner.names)
    return [f"{state:0{size}b}"[::-1] for state in states]


def register(host: Host) -> None:
    host.add(add_BooleanNetServiceServicer_to_server, BooleanNetService(host))
