"""The spec class of each `kind`: a line here, or an entry point of an installed package."""

from dataclasses import dataclass
from difflib import get_close_matches
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar

from pydantic import ValidationInfo

from cogserve_specs.base import AgentSpec, InputError, ServedSpec, TaskSpec

Served = TypeVar("Served", bound=ServedSpec)


@dataclass(frozen=True)
class Kinds(Generic[Served]):
    """Classes are named, not imported, so that checking a spec loads only the kinds it uses."""

    base: type[Served]
    entry_point_group: str
    built_in: dict[str, str]

    def names(self) -> dict[str, str]:
        from importlib.metadata import entry_points

        return self.built_in | {
            point.name: point.value
            for point in entry_points(group=self.entry_point_group)
            if point.name not in self.built_in
        }

    def spec_class(self, kind: str) -> type[Served]:
        known = self.built_in if kind in self.built_in else self.names()
        if kind not in known:
            nearest = get_close_matches(kind.lower(), known, n=1)
            hint = f"did you mean '{nearest[0]}'?" if nearest else f"the kinds are {', '.join(known)}"
            raise ValueError(f"unknown kind {kind[:60]!r}; {hint}")
        spec_class: type[Served] = resolve_name(known[kind])
        return spec_class

    def validate(self, given: Any, info: ValidationInfo) -> Served:
        if isinstance(given, self.base):
            return given
        if not isinstance(given, dict) or not isinstance(given.get("kind"), str):
            raise ValueError(f"needs a 'kind', one of {', '.join(self.names())}")
        return self.spec_class(given["kind"]).model_validate(given, context=info.context)


TASKS = Kinds(
    TaskSpec,
    "cogserve.tasks",
    {
        "balls": "cogserve_specs.tasks.balls:BallsSpec",
        "bandit": "cogserve_specs.tasks.bandit:BanditSpec",
        "boolean": "cogserve_specs.tasks.boolean:BooleanSpec",
        "cartpole": "cogserve_specs.tasks.cartpole:CartPoleSpec",
        "iowa": "cogserve_specs.tasks.iowa:IowaSpec",
        "gymnasium": "cogserve_specs.tasks.gymnasium:GymnasiumSpec",
        "external": "cogserve_specs.external:ExternalTask",
    },
)

AGENTS = Kinds(
    AgentSpec,
    "cogserve.agents",
    {
        "boolean_net": "cogserve_specs.agents.boolean_net:BooleanNetSpec",
        "dqn": "cogserve_specs.agents.dqn:DqnSpec",
        "ibl": "cogserve_specs.agents.ibl:IblSpec",
        "ibl_softmax": "cogserve_specs.agents.ibl_softmax:IblSoftmaxSpec",
        "wsls": "cogserve_specs.agents.baselines:WslsSpec",
        "q_learning": "cogserve_specs.agents.baselines:QLearningSpec",
        "pvl_delta": "cogserve_specs.agents.baselines:PvlDeltaSpec",
        "pvl_decay": "cogserve_specs.agents.baselines:PvlDecaySpec",
        "vpp": "cogserve_specs.agents.baselines:VppSpec",
        "orl": "cogserve_specs.agents.baselines:OrlSpec",
        "random": "cogserve_specs.agents.random:RandomSpec",
        "simulated_player": "cogserve_specs.agents.player:SimulatedPlayerSpec",
        "sarsa_cc": "cogserve_specs.agents.sarsa_cc:SarsaCcSpec",
        "vote": "cogserve_specs.agents.vote:VoteSpec",
        "external": "cogserve_specs.external:ExternalAgent",
    },
)

SERVICES = ("environment", "ibl", "sarsa_cc", "dqn", "boolean_net", "baselines")
"""In the order of their default ports."""


def check_service(name: str) -> None:
    """Refuse a name that is neither a service of ours nor a plug-in's."""
    others = (AGENTS.spec_class(kind).service for kind in AGENTS.names() if kind != "external")
    if name not in SERVICES and name not in others:
        raise InputError(f"there is no service called {name!r}; the services are {', '.join(SERVICES)}")
