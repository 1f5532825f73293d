"""The spec class of each `kind`: a line here, or an entry point of an installed package."""

from contextlib import suppress
from dataclasses import dataclass, field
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
    added: dict[str, Any] = field(default_factory=dict)
    """The classes that this process has defined or loaded as plug-ins."""

    def names(self) -> dict[str, Any]:
        """Each kind's class, or its `module:Class`."""
        from importlib.metadata import entry_points

        installed = {point.name: point.value for point in entry_points(group=self.entry_point_group)}
        return self.built_in | installed | self.added | self.built_in

    def spec_classes(self) -> list[type[Served]]:
        """Of every kind, but for unfinished models, such as the bases of others."""
        found = []
        for kind in self.names():
            with suppress(InputError):
                found.append(self.spec_class(kind))
        return found

    def spec_class(self, kind: str) -> type[Served]:
        known = self.built_in if kind in self.built_in else self.added if kind in self.added else self.names()
        if kind not in known:
            nearest = get_close_matches(kind.lower(), known, n=1)
            hint = f"did you mean '{nearest[0]}'?" if nearest else f"the kinds are {', '.join(known)}"
            raise ValueError(
                f"unknown kind {kind[:60]!r}; {hint} (a kind of your own needs --plugin FILE.py)"
            )
        found: Any = resolve_name(known[kind]) if isinstance(known[kind], str) else known[kind]
        spec_class: type[Served] = found if issubclass(found, self.base) else found.spec_class()  # a `Model`
        return spec_class

    def validate(self, given: Any, info: ValidationInfo) -> Served:
        if isinstance(given, type) and hasattr(given, "spec_class"):
            given = given()  # a `Model`, with its defaults
        if isinstance(given, self.base):
            # Results store only the fields that count as given, and need the kind among them.
            return given.model_copy(update={"kind": given.kind})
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
        "go_nogo": "cogserve_specs.tasks.go_nogo:GoNoGoSpec",
        "two_step": "cogserve_specs.tasks.two_step:TwoStepSpec",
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
        "wsls": "cogserve_specs.models.wsls:Wsls",
        "q_learning": "cogserve_specs.models.q_learning:QLearning",
        "pvl_delta": "cogserve_specs.models.pvl_delta:PvlDelta",
        "pvl_decay": "cogserve_specs.models.pvl_decay:PvlDecay",
        "vpp": "cogserve_specs.models.vpp:Vpp",
        "orl": "cogserve_specs.models.orl:Orl",
        "two_rates": "cogserve_specs.models.two_rates:TwoRates",
        "kalman": "cogserve_specs.models.kalman:Kalman",
        "two_step_hybrid": "cogserve_specs.models.two_step_hybrid:TwoStepHybrid",
        "pavlovian": "cogserve_specs.models.pavlovian:Pavlovian",
        "rlwm": "cogserve_specs.models.rlwm:Rlwm",
        "value_habit_curiosity": "cogserve_specs.models.value_habit_curiosity:ValueHabitCuriosity",
        "neural": "cogserve_specs.agents.neural:NeuralSpec",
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
    if name not in SERVICES and (
        name == "external_agent" or all(each.service != name for each in AGENTS.spec_classes())
    ):
        raise InputError(f"there is no service called {name!r}; the services are {', '.join(SERVICES)}")
