"""`cogserve.Agent`: one agent that decides trial by trial, in this process or on a server."""

import json
import weakref
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias, TypeVar

import numpy as np

from cogserve.cohorts import Cohort
from cogserve.connections import Connection, Services, patiently
from cogserve_api.errors import InvalidArgument
from cogserve_api.sealed import take_blob, unseal
from cogserve_api.v1 import ibl_pb2, live_pb2
from cogserve_api.v1.ibl_pb2_grpc import IblServiceStub
from cogserve_api.v1.live_pb2_grpc import LiveServiceStub
from cogserve_specs.base import AgentSpec, InputError
from cogserve_specs.experiment import Experiment, OneAgent
from cogserve_specs.files import Source, content_of, load

if TYPE_CHECKING:
    import pandas as pd

Values: TypeAlias = Mapping[str, float | str]
Option = TypeVar("Option")
Reply = TypeVar("Reply")

PATIENCE_SECONDS = 30
"""How long a call is repeated while its server is away. A repeat is never applied twice."""


class Agent(Cohort):
    """A live agent.

    `spec` is an agent spec, or an experiment spec: then the agent knows its task and is primed as in a run.
    `connect` is the `HOST:PORT` of its service. An agent with a `name` stays there until it is closed, and
    the same arguments find it again; one without lasts as long as this object.
    """

    def __init__(
        self, spec: Source, *, name: str | None = None, seed: int | None = None, connect: str | None = None
    ) -> None:
        given = spec if isinstance(spec, AgentSpec) else content_of(spec)
        if isinstance(given, Mapping) and "task" in given:
            from cogserve.running.replay import primed

            with primed(load(spec, Experiment), name, seed, connect) as source:
                self._open(source.connection, name, copy_of=source.id)
            return
        agent = load({"agent": given}, OneAgent).agent
        if any(getattr(agent, field) for field in agent.client_side & agent.model_fields_set):
            raise InputError("to prime a live agent, give an experiment spec with both 'task' and 'agent'")
        self._open(
            Services.only(agent.service, connect)[agent.service],
            name,
            spec=json.loads(agent.to_wire()),
            seed=seed,
        )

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
        from cogserve.running.replay import replayed

        with replayed(Path(folder), condition, participant, choices, connect) as session:
            return cls._copy(session.agents, name)

    @classmethod
    def load(cls, path: str | Path, *, name: str | None = None, connect: str | None = None) -> Self:
        """The agent that `save` wrote."""
        try:
            snapshot = Path(path).read_bytes()
            spec = json.loads(take_blob(unseal(snapshot), "spec"))
        except (OSError, InvalidArgument, ValueError) as error:
            raise InputError(f"cannot load {path}: {getattr(error, 'strerror', error)}") from None
        with cls(spec, connect=connect) as scratch:  # so that a name in use is refused, and not overwritten
            scratch.restore(snapshot)
            return cls._copy(scratch, name)

    @classmethod
    def attach(cls, name: str, connect: str) -> Self:
        """The agent that a server has under this name."""
        agent = cls.__new__(cls)
        agent._open(Services({"agent": connect})["agent"], name)
        return agent

    @staticmethod
    def names(connect: str) -> list[str]:
        """The names of a server's live agents."""
        stub = Services({"agent": connect})["agent"].stub(LiveServiceStub)
        return list(stub.ListAgents(live_pb2.ListAgentsRequest()).names)

    @property
    def name(self) -> str:
        return self.id

    def choose(self, options: Sequence[Option] | None = None, observation: Values | None = None) -> Any:
        """One of the options, each a label or a mapping of attributes. By default the task's own actions."""
        if isinstance(options, str | Mapping):
            raise InputError("options: give a list of them")
        request = live_pb2.ChooseRequest(name=self.id)
        offered: list[Any] = [] if options is None else list(options)
        if options is not None and not offered:
            raise InputError("options: give one or more")
        for option in offered:
            if isinstance(option, Mapping):
                request.attributes.add().update(_plain(option))
            else:
                request.options.append(str(option))
        if observation:
            request.observation.update(_plain(observation))
        reply = self.change(self._live.Choose, request)
        self._offered, self.decision = offered, reply.decision
        return offered[reply.position] if offered else reply.choice

    def respond(
        self,
        reward: float | None = None,
        *,
        decision: int | None = None,
        choice: Any = None,
        terminated: bool = False,
        truncated: bool = False,
        final_observation: Values | None = None,
    ) -> int:
        """Say what came of the latest choice, and get that decision's id.

        With no `reward` the agent's own expectation stands in, until a call with that `decision` revises it.
        `choice` is the option that was really taken, if not the agent's.
        """
        result = live_pb2.Result(
            reward=reward, decision=decision or 0, terminated=terminated, truncated=truncated
        )
        if choice is not None:
            if choice not in self._offered:
                raise InputError(f"choice: {choice!r} was not among the options passed to choose")
            result.position = self._offered.index(choice)
        if final_observation:
            result.final_observation.update(_plain(final_observation))
        self.change(self._live.Respond, live_pb2.RespondRequest(name=self.id, result=result))
        return decision or self.decision

    def skip(self) -> None:
        """Drop the latest choice, as for a missed trial."""
        skipped = live_pb2.Result(skipped=True)
        self.change(self._live.Respond, live_pb2.RespondRequest(name=self.id, result=skipped))

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        from cogserve.folders import write_file

        if Path(path).exists() and not overwrite:
            raise InputError(f"{path} exists; pass overwrite=True to replace it")
        write_file(Path(path), self.snapshot())

    def clone(self, name: str | None = None) -> Self:
        """An independent copy, with the same memory and the same random stream."""
        return self._copy(self, name)

    def explain(self) -> "pd.DataFrame":
        """IBL: the instances, activations, probabilities and blended values behind the latest choice."""
        from cogserve.inspections.ibl import explanation

        return explanation(self, 0)

    def remember(
        self,
        option: str | Values,
        outcome: float,
        *,
        observation: Values | None = None,
        time: int | None = None,
    ) -> None:
        """IBL: store an occurrence, by default at the agent's present time."""
        label, attributes = ("", option) if isinstance(option, Mapping) else (str(option), {})
        occurrence = ibl_pb2.Occurrence(option=label, outcome=outcome, time=time)
        occurrence.attributes.update(_plain({**(observation or {}), **attributes}))
        self.change(self._ibl.Remember, ibl_pb2.RememberRequest(cohort=self.id, occurrences=[occurrence]))

    def advance(self, steps: int = 1) -> None:
        """IBL: let time pass."""
        self.change(self._ibl.Advance, ibl_pb2.AdvanceRequest(cohort=self.id, steps=steps))

    def forget(self, *, keep_priors: bool = False) -> None:
        """IBL: empty the memory, or all of it but what dates from time 0, and set the clock to 0."""
        self.change(self._ibl.Forget, ibl_pb2.ForgetRequest(cohort=self.id, keep_priors=keep_priors))

    def change(self, method: Callable[[Any], Reply], request: Any) -> Reply:
        return super().change(_patient(method), request)

    def __exit__(self, *error: object) -> None:
        if self._release:
            self._release()

    @property
    def _ibl(self) -> IblServiceStub:
        return self.connection.stub(IblServiceStub)

    @classmethod
    def _copy(cls, source: Cohort, name: str | None) -> Self:
        agent = cls.__new__(cls)
        agent._open(source.connection, name, copy_of=source.id)
        return agent

    def _open(self, connection: Connection, name: str | None, **origin: Any) -> None:
        super().__init__(connection, name)
        self._live = connection.stub(LiveServiceStub)
        opened = _patient(self._live.Open)(live_pb2.OpenRequest(name=self.id, **origin))
        self.sequence, self.decision = opened.sequence, opened.decisions
        self._offered = []
        self._release = None if name else weakref.finalize(self, Cohort(connection, self.id).__exit__)


def _patient(method: Callable[[Any], Reply]) -> Callable[[Any], Reply]:
    return lambda request: patiently(lambda: method(request), PATIENCE_SECONDS)


def _plain(values: Mapping[Any, Any]) -> dict[str, Any]:
    return {
        str(name): value.item() if isinstance(value, np.generic) else value for name, value in values.items()
    }
