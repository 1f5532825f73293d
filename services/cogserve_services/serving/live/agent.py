"""What a live agent holds. It is a cohort of one that speaks in labels and named values."""

import copy
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple, Protocol, Self, TypeAlias

import numpy as np

from cogserve_api.arrays import Floats
from cogserve_api.errors import FailedPrecondition, InvalidArgument, require
from cogserve_api.features import STIMULUS
from cogserve_api.live import Comparison, Offer, Status, Values
from cogserve_api.options import as_number
from cogserve_api.sealed import blob, nest, parse, take_blob, take_nested
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_api.v1.stored_pb2 import LiveLedger
from cogserve_services.interfaces import Situation, State
from cogserve_services.serving.agent_cohort import AgentCohort
from cogserve_services.serving.hosted_learner import HostedLearner
from cogserve_services.serving.live.vocabulary import Options, Vocabulary, infer_task
from cogserve_specs.base import AgentSpec

Step: TypeAlias = Callable[[], Any]
"""Makes a change that has been checked. Checking never touches the agent."""

_OPTION_SETS_KEPT, _OPTIONS_KEPT = 1000, 200_000


class Asking(Protocol):
    """A learner with similarities that its caller computes."""

    def wanted(
        self,
        observation: Floats,
        attributes: Floats,
        answers: Sequence[Comparison],
        words: Callable[[], dict[float, str]],
    ) -> list[Comparison]:
        """Take the answers that fit, and say what it still lacks for a choice among these values."""


class Question(NamedTuple):
    """What a decision was about."""

    options: Options
    situation: Situation


class LiveAgent(HostedLearner):
    size = 1

    def __init__(self, spec: AgentSpec, key: int = 0) -> None:
        self.spec, self.keys = spec, np.array([key], np.uint64)
        self.ledger = LiveLedger()
        self.question: Question | None = None  # the latest, which enters the ledger only in a snapshot
        self.familiar: dict[Hashable, Question] = {}  # by offer, so that each is read only once

    @classmethod
    def restored(cls, spec: AgentSpec, saved: State) -> Self:
        """It shares no array with `saved`."""
        agent = cls(spec)
        agent.adopt({name: values.copy() for name, values in saved.items()})
        return agent

    @classmethod
    def copy_of(cls, source: HostedLearner, task_spec: str) -> Self:
        if isinstance(source, LiveAgent):
            return cls.restored(source.spec, source.arrays())
        if not isinstance(source, AgentCohort) or source.size != 1:
            raise InvalidArgument("copy_of: must be a cohort of one")
        own = {
            name: float(value) for name, (value,) in source.cohort.parameters.items() if not np.isnan(value)
        }
        spec = type(source.spec).model_validate(source.spec.model_dump() | own)
        ledger = LiveLedger(task=source.cohort.task, task_spec=task_spec)
        if (latest := source.decisions.state())["option_set_id"][0]:
            observation, (option_set,) = source.latest(0)
            ledger.options.CopyFrom(source.options.message(option_set))
            ledger.offered[:], ledger.observation[:] = ledger.options.labels, observation[0]
            ledger.decisions, ledger.position = 1, latest["choice"][0]
            ledger.awaits_result = bool(latest["awaits_feedback"][0])
        learned = nest("learner", source.learner.state())
        return cls.restored(spec, {"keys": source.cohort.keys, "ledger": blob(ledger), **learned})

    def begin_with(self, offer: Offer, observation: Values) -> None:
        self.begin(infer_task(offer, observation, self.ledger.actions, self.spec))
        self.ledger.ClearField("actions")

    def begin(self, task: TaskInfo) -> None:
        """Make the learner, now that its task is known."""
        ignored = [feature.name for feature in task.observation if self.spec.ignores(feature.name)]
        if ignored and not task.max_steps:  # a declared task may show more than a model uses
            remedy = "keep an agent for each situation"
            if not self.spec.ignores(STIMULUS):
                remedy = f"it learns apart for each {{'{STIMULUS}': LABEL}}"
            raise InvalidArgument(f"observation: {self.spec.kind} cannot learn from {ignored[0]}; {remedy}")
        self._make_learner(task)
        self.ledger.task.CopyFrom(task)
        self.ledger.task.SetInParent()

    def check_labels(self, labels: Sequence[str], field: str) -> None:
        try:
            super().check_labels(labels, field)
        except InvalidArgument as refusal:
            remedy = (
                "" if self.vocabulary.is_declared else "; to offer others, make it with all its `options`"
            )
            raise InvalidArgument(f"{refusal}{remedy}") from None

    def latest(self, member: int) -> Situation:
        if not self.question:
            raise FailedPrecondition("the agent has not chosen yet")
        return self.question.situation

    def status(self) -> Status:
        if not (self.question and self.ledger.awaits_result):
            return Status(self.ledger.decisions, None)
        options = self.question.options
        pending = options.decision(self.ledger.decisions, self.ledger.position)
        if not options.names:
            words, numbers = self.words(), options.attributes[pending.position].tolist()
            described = zip(self.vocabulary.described, numbers, strict=True)
            pending = pending._replace(
                attributes={each.name: words.get(code, code) for each, code in described}
            )
        return Status(self.ledger.decisions, pending)

    def words(self) -> dict[float, str]:
        return {code: word for word, code in self.ledger.words.items()}

    def note_words(self, rows: Iterable[Values]) -> None:
        words = self.ledger.words
        for row in rows:
            for value in row.values():
                if isinstance(value, str) and value not in words:
                    words[value] = as_number(value)

    def number_of(self, options: Options) -> int:
        """Their set's number in the learner's table, which would grow for ever if it were not renewed."""
        table = self.cohort.options
        if max(len(table), len(self.familiar)) > _OPTION_SETS_KEPT or len(table.labels) > _OPTIONS_KEPT:
            self.adopt(self.arrays())
        return self.cohort.options.add(options.labels, options.attributes)

    def arrays(self) -> State:
        ledger = copy.deepcopy(self.ledger)
        if self.question:
            options, ((observation,), (option_set,)) = self.question
            ledger.options.CopyFrom(self.cohort.options.message(option_set))
            ledger.observation[:], ledger.literal[:] = observation, options.literal
            ledger.offered[:] = () if list(options.names) == _usual_names(ledger) else options.names
        learned = self.learner.state() if self.started else {}
        return {"keys": self.keys, "ledger": blob(ledger), **nest("learner", learned)}

    def weight(self) -> int:
        return self.ledger.ByteSize() + (self.learner.weight() if self.started else 0)

    def adopt(self, saved: State) -> None:
        ledger, keys = parse(LiveLedger, take_blob(saved, "ledger")), take_blob(saved, "keys")
        require(len(keys) == 8, "snapshot: its key is damaged")
        self.keys, self.ledger = np.frombuffer(keys, np.uint64), ledger
        self.started, self.question, self.familiar = False, None, {}
        if ledger.HasField("task"):
            self._make_learner(ledger.task, awaits_state=True)
            self.learner.restore(take_nested(saved, "learner"))
        if ledger.decisions or ledger.awaits_result or ledger.HasField("held_reward"):
            self.question = self._read_question(ledger)

    def _make_learner(self, task: TaskInfo, awaits_state: bool = False) -> None:
        self.start(task, self.keys, {}, start_time=self.ledger.start_time, awaits_state=awaits_state)
        self.vocabulary = Vocabulary(self.cohort.task, self.learner, self.ledger.task_spec)
        self.asks: Asking | None = getattr(self.learner, "asks", None)

    def _read_question(self, ledger: LiveLedger) -> Question:
        labels = ledger.options.labels[:]
        require(
            self.started
            and len(ledger.observation) == len(ledger.task.observation)
            and ledger.position < len(labels)
            and len(ledger.held_forgone) in (0, len(ledger.task.actions))
            and {len(ledger.offered), len(ledger.literal)} <= {0, len(labels)},
            "snapshot: its last decision is damaged",
        )
        self.check_labels(labels, "snapshot")
        table = self.cohort.options
        option_set = table.receive(ledger.options)
        names = ledger.offered[:] or _usual_names(ledger)
        options = Options(labels, table.attributes[table.rows(option_set)], names, ledger.literal[:])
        situation = Situation(np.array([ledger.observation[:]], np.float64), np.array([option_set]))
        return Question(options, situation)


def _usual_names(ledger: LiveLedger) -> list[str]:
    """A caller knows options by their attributes if they have any, and otherwise by the learner's labels."""
    return [] if ledger.task.attributes else ledger.options.labels[:]
