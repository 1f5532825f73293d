from typing import Literal

from cogserve_specs.base import AgentSpec


class RandomSpec(AgentSpec):
    """Picks uniformly among the open options: the floor that a learner must beat."""

    kind: Literal["random"] = "random"

    service = "baselines"
    implementation = "cogserve_services.baselines.random:RandomAgent"
