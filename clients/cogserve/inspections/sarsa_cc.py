"""What a cascade-correlation network has grown into."""

from typing import Any

from cogserve.playing.session import Session
from cogserve_api.v1.sarsa_cc_pb2 import GetCacheRequest, GetNetworkRequest
from cogserve_api.v1.sarsa_cc_pb2_grpc import SarsaCcServiceStub


def inspect(session: Session, member: int) -> Any:
    stub = session.agents.connection.stub(SarsaCcServiceStub)
    network = stub.GetNetwork(GetNetworkRequest(cohort=session.agents.id, member=member))
    cache = stub.GetCache(GetCacheRequest(cohort=session.agents.id, member=member))
    return {
        "inputs": len(network.inputs),
        "hidden units": len(network.hidden),
        "hidden layers": network.output.layer - 1,
        "weights": sum(len(unit.weights) for unit in (*network.hidden, network.output)),
        "patterns in its cache": len(cache.patterns),
    }
