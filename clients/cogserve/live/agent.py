"""`cogserve.Agent`: one agent that decides trial by trial, in this process or on a server."""

import json
import operator
import secrets
import weakref
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self, cast

from cogserve.data.similarities import Function, evaluated, with_functions_replaced, with_tables_read
from cogserve.live.handles import open_handle
from cogserve.live.hints import Hints, check_arguments
from cogserve.live.offers import described_offer, offer_of, option_of
from cogserve.transport.cohorts import OpenCohort
from cogserve.transport.connections import Connection, Services
from cogserve_api.errors import InvalidArgument, NotFound, Unimplemented
from cogserve_api.live import (
    NO_VALUES,
    Advance,
    Choose,
    Comparison,
    Decision,
    Forget,
    Forgone,
    Occurrence,
    Offer,
    Opening,
    Remember,
    Result,
    finite,
    named_values,
)
from cogserve_api.sealed import take_blob, unseal
from cogserve_api.v1.live_pb2 import ExplainModelRequest, ListAgentsRequest
from cogserve_api.v1.live_pb2_grpc import LiveServiceStub
from cogserve_specs.base import AgentSpec, InputError
from cogserve_specs.experiment import Experiment, OneAgent
from cogserve_specs.files import Source, content_of, load

if TYPE_CHECKING:
    import pandas as pd

    from cogserve_specs.model import Model


class Agent(Hints):
    """A live agent.

    `spec` is an agent spec or a `Model`, or an experiment spec: then the agent knows its task and is
    primed as in a run.
    `connect` is the `HOST:PORT` of its service. An agent with a `name` stays there until it is closed, and
    the same arguments find it again; one without lasts as long as this object.
    `options` lists all the labels, for an agent without a task whose first choice will offer only some.

    Any number of these may share one named agent. After a call that fails, the agent is as it was before the
    call or as it would be after it, and `pending` tells which.
    """

    _latest: tuple[int, Sequence[Any]] = (0, ())  # this object's latest decision, and its options
    _options: Sequence[Any] | None = None
    _functions: Mapping[str, Function] = MappingProxyType({})

    def __init__(
        self,
        spec: "Source | type[Model] | None" = None,
        *,
        name: str | None = None,
        seed: int | None = None,
        connect: str | None = None,
        options: Iterable[Any] | None = None,
        **settings: Any,
    ) -> None:
        check_arguments(spec, settings)
        seed = None if seed is None else _whole_number(seed, "seed", bits=64)
        given: Any = spec if isinstance(spec, AgentSpec | type) else content_of(cast(Source, spec))
        folder = Path(spec).parent if isinstance(spec, str | Path) else Path()
        if isinstance(spec, Mapping):
            spec = given = self._without_functions(spec)
        if isinstance(given, Mapping) and "task" in given:
            if options is not None:
                raise InputError("options: an agent that knows its task has that task's")
            self._open_primed(load(cast(Source, spec), Experiment), name, seed, connect)
            return
        agent = load({"agent": given}, OneAgent, folder).agent
        if any(getattr(agent, field) for field in agent.client_side & agent.model_fields_set):
            raise InputError("to prime a live agent, give an experiment spec with both 'task' and 'agent'")
        labels: Sequence[str] = ()
        if options is not None:
            self._options = _listed(options)
            if not (labels := offer_of(self._options).labels):
                raise InputError("options: give their labels")
        connection = Services.only(agent.service, connect)[agent.service]
        self._open(connection, name, spec=with_tables_read(agent), seed=seed, options=labels)

    @classmethod
    def from_run(
        cls,
        folder: str | Path,
        participant: int,
        condition: int = 1,
        *,
        choices: int | None = None,
        name: str | None = None,
        connect: str | None = None,
    ) -> Self:
        """A participant of a finished run: fully trained, or just after it made that many `choices`."""
        from cogserve.running.replay import replayed, task_spec_of

        with replayed(Path(folder), condition, participant, choices, connect) as session:
            return cls._copy(session.agents, name, task_spec_of(session.job))

    @classmethod
    def load(
        cls,
        path: str | Path,
        *,
        name: str | None = None,
        connect: str | None = None,
        similarity: Mapping[str, Function] | None = None,
    ) -> Self:
        """The agent that `save` wrote. To meet new values, it needs its `similarity` functions again."""
        try:
            snapshot = Path(path).read_bytes()
            spec = json.loads(take_blob(unseal(snapshot), "spec"))
        except (OSError, InvalidArgument, ValueError) as error:
            raise InputError(f"cannot load {path}: {getattr(error, 'strerror', error)}") from None
        with cls(spec, connect=connect) as scratch:  # so that a name in use is refused, and not overwritten
            scratch._handle.restore(snapshot)
            scratch._functions = dict(similarity or {})
            return scratch.clone(name)

    @classmethod
    def attach(cls, name: str, connect: str, *, similarity: Mapping[str, Function] | None = None) -> Self:
        """The agent that a server has under this name. `similarity` is as for `load`."""
        agent = cls.__new__(cls)
        agent._functions = dict(similarity or {})
        agent._open(Services({"agent": connect})["agent"], name)
        return agent

    @staticmethod
    def names(connect: str) -> list[str]:
        """The names of a server's live agents."""
        stub = Services({"agent": connect})["agent"].patient().stub(LiveServiceStub)
        return list(stub.ListAgents(ListAgentsRequest()).names)

    @property
    def name(self) -> str:
        return self.id

    @property
    def key(self) -> str:
        """For a web page, in place of the server's token: over HTTP it plays this agent, and no other."""
        return self._handle.key()

    @property
    def decision(self) -> int:
        """The id of the latest decision, which is also how many it has made."""
        return self._handle.status().decisions

    @property
    def pending(self) -> Any:
        """The choice that awaits its result, or None."""
        pending = self._handle.status().pending
        if pending is None:
            return None
        number, offered = self._latest
        return offered[pending.position] if offered and number == pending.number else option_of(pending)

    def choose(self, options: Iterable[Any] | None = None, observation: Any = None) -> Any:
        """One of the options, each a label or a mapping of attributes. By default the task's own.

        A mapping from labels to attributes gives both. A forced choice has one option.
        An observation is a mapping of names to numbers or text, or whatever a Gymnasium environment shows.
        """
        if type(options) is list:
            offer = offer_of(offered := list(options))
        elif isinstance(options, Mapping):
            offer, offered = described_offer(options), list(options)
        elif options is None and not self._options:
            offer, offered = Offer(), []
        else:
            offer = offer_of(offered := _listed(self._options if options is None else options))
        observed = NO_VALUES if observation is None else named_values(observation, "observation")
        decision: Decision = self._handle.apply(Choose(offer, observed))
        while decision.wanted:
            decision = self._handle.apply(
                Choose(offer, observed, None, tuple(map(self._compared, decision.wanted)))
            )
        self._latest = decision.number, offered
        return offered[decision.position] if offered else option_of(decision)

    def respond(
        self,
        reward: float | None = None,
        *,
        decision: int | None = None,
        choice: Any = None,
        forgone: Mapping[Any, float | None] | Sequence[float | None] | None = None,
        withheld: bool = False,
        terminated: bool = False,
        truncated: bool = False,
        final_observation: Any = None,
    ) -> int:
        """Say what came of the latest choice, and get that decision's id.

        With no `reward` the agent's own expectation stands in, until a call with that `decision` revises it.
        `choice` is the option that was really taken, if not the agent's. `forgone` is what the others would
        have paid, by label or in the order offered. A `withheld` reward is one that the agent is never shown.
        """
        result = Result(
            None if reward is None or withheld else finite(reward, "result.reward"),
            0 if decision is None else _whole_number(decision, "decision", bits=64),
            None if choice is None else self._taken(choice),
            bool(terminated),
            bool(truncated),
            None if final_observation is None else named_values(final_observation, "final_observation"),
            False,
            bool(withheld),
            () if forgone is None else self._forgone(forgone),
        )
        number: int = self._handle.apply(result)
        return number

    def skip(self) -> None:
        """Drop the latest choice, as for a missed trial."""
        self._handle.apply(Result(skipped=True))

    def snapshot(self) -> bytes:
        """What `save` writes."""
        snapshot = self._handle.snapshot()
        unseal(snapshot)  # its pieces do not fit if another handle took one meanwhile
        return snapshot

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        from cogserve.storage.folders import write_file

        if Path(path).exists() and not overwrite:
            raise InputError(f"{path} exists; pass overwrite=True to replace it")
        write_file(Path(path), self.snapshot())

    def clone(self, name: str | None = None) -> Self:
        """An independent copy, with the same memory and the same random stream. The name must be free."""
        twin = self._copy(self._handle, name)
        twin._latest, twin._options, twin._functions = self._latest, self._options, self._functions
        return twin

    def explain(self) -> "pd.DataFrame":
        """What lay behind the latest choice.

        For a `Model`, each option's preference, probability and tracked values. For IBL, its instances too.
        """
        import pandas as pd

        from cogserve.inspections.ibl import explanation

        with suppress(Unimplemented):
            return explanation(self._handle, 0)
        reply = self.connection.stub(LiveServiceStub).ExplainModel(ExplainModelRequest(name=self.id))
        rows = [[option.label, *(number.value for number in option.numbers)] for option in reply.options]
        return pd.DataFrame(rows, columns=["option", *(number.name for number in reply.options[0].numbers)])

    def remember(
        self, option: Any, outcome: float, *, observation: Any = None, time: int | None = None
    ) -> None:
        """IBL: store an occurrence, by default at the agent's present time."""
        offer = offer_of([option])
        occurrence = Occurrence(
            offer.labels[0] if offer.labels else "",
            offer.attributes[0] if offer.attributes else NO_VALUES,
            NO_VALUES if observation is None else named_values(observation, "observation"),
            finite(outcome, "outcome"),
            None if time is None else _whole_number(time, "time", bits=32),
        )
        self._handle.apply(Remember((occurrence,)))

    def advance(self, steps: int = 1) -> None:
        """IBL: let time pass."""
        self._handle.apply(Advance(_whole_number(steps, "steps", bits=32)))

    def forget(self, *, keep_priors: bool = False) -> None:
        """IBL: empty the memory, or all of it but what dates from time 0, and set the clock to 0."""
        self._handle.apply(Forget(bool(keep_priors)))

    def close(self) -> None:
        """Delete the agent, for every handle on it."""
        self._handle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._release:
            self._release()

    def _without_functions(self, spec: Mapping[str, Any]) -> Any:
        functions = self._functions = {}

        def keep(name: str, rule: dict[str, Any], function: Function, _: object) -> dict[str, Any]:
            functions[name] = function
            return rule

        return with_functions_replaced(spec, keep)

    def _compared(self, wanted: Comparison) -> Comparison:
        name, values, known, _ = wanted
        if name not in self._functions:
            raise InputError(
                f"similarity.{name}: to meet {values[known]!r:.40} it needs its function; "
                f"load it or attach to it with similarity={{{name!r}: FUNCTION}}"
            )
        return wanted._replace(similarities=[*chain(*evaluated(name, self._functions[name], values, known))])

    def _forgone(self, given: Any) -> tuple[Forgone, ...]:
        """None or NaN stands for a payoff that was not shown."""
        pairs: list[tuple[Offer | int, Any]]
        if hasattr(given, "items"):
            pairs = [(self._taken(option), payoff) for option, payoff in given.items()]
        elif isinstance(given, Iterable) and not isinstance(given, str):
            pairs, (number, offered) = list(enumerate(given)), self._latest
            if offered and len(pairs) != len(offered) and number == self.decision:
                raise InputError(f"forgone: give a payoff or None for each of the {len(offered)} options")
        else:
            raise InputError("forgone: give a mapping from options to payoffs, or a payoff for each in order")
        shown = ((option, payoff) for option, payoff in pairs if payoff is not None and payoff == payoff)
        return tuple(Forgone(option, finite(payoff, "result.forgone")) for option, payoff in shown)

    def _taken(self, choice: Any) -> Offer:
        _, offered = self._latest
        with suppress(ValueError):  # what equals an option, as 1.0 does 1, may have another label
            choice = offered[offered.index(choice)]
        return offer_of([choice])

    @classmethod
    def _copy(cls, source: OpenCohort, name: str | None, task_spec: str = "") -> Self:
        agent = cls.__new__(cls)
        # No earlier call has this fingerprint, so an agent that has the name is never taken for the copy.
        agent._open(source.connection, name, copy_of=source.id, task_spec=task_spec, fingerprint=_unique())
        return agent

    def _open_primed(
        self, experiment: Experiment, name: str | None, seed: int | None, connect: str | None
    ) -> None:
        from cogserve.running.replay import fingerprint_of, lone_job, primed, task_spec_of

        job = lone_job(experiment, name, seed)
        services, fingerprint = Services.only(job.agent.service, connect), fingerprint_of(job)
        connection = services[job.agent.service]
        if name:
            with suppress(NotFound):
                return self._open(connection, name, spec=job.agent, fingerprint=fingerprint)
        with primed(job, services) as source:
            return self._open(
                connection, name, copy_of=source.id, task_spec=task_spec_of(job), fingerprint=fingerprint
            )

    def _open(self, connection: Connection, name: str | None, **origin: Any) -> None:
        opening = Opening(
            _unique() if name is None else _checked_name(name), temporary=name is None, **origin
        )
        self._handle = open_handle(connection, opening)
        self.connection, self.id = self._handle.connection, self._handle.id
        self._release = weakref.finalize(self, self._handle.release) if opening.temporary else None


def _listed(options: Any) -> list[Any]:
    if isinstance(options, str | Mapping):
        raise InputError("options: give a list of them")
    return list(options)


def _unique() -> str:
    return secrets.token_hex(16)


def _checked_name(name: Any) -> str:
    if not isinstance(name, str) or not name:
        raise InputError(f"name: give some text, not {name!r:.40}")
    return name


def _whole_number(value: Any, field: str, bits: int) -> int:
    with suppress(TypeError):
        if 0 <= (number := operator.index(value)) < 1 << bits:
            return number
    raise InputError(f"{field}: must be a whole number from 0 to 2^{bits} - 1, not {value!r:.40}")
