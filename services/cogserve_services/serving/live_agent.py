"""A cohort of one that speaks in labels and named values."""

import copy
from collections.abc import Iterable
from typing import Self

import numpy as np

from cogserve_api.arrays import GOES_ON, LARGEST_NUMBER, TERMINATED, TRUNCATED, Floats
from cogserve_api.errors import FailedPrecondition, InvalidArgument, require
from cogserve_api.options import as_number
from cogserve_api.sealed import blob, nest, parse, take_blob, take_nested
from cogserve_api.v1 import live_pb2 as pb
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_api.v1.stored_pb2 import LiveLedger
from cogserve_services.interfaces import Situation, State, Transitions
from cogserve_services.serving.agent_cohort import AgentCohort
from cogserve_services.serving.hosted_learner import HostedLearner
from cogserve_services.serving.named_values import Values, infer_task, named_values, read_values
from cogserve_specs.base import AgentSpec

ONLY = np.zeros(1, np.int64)
MOST_OPTIONS = 10_000
_OPTION_SETS_KEPT = 1000


class LiveAgent(HostedLearner):
    size = 1

    def __init__(self, spec: AgentSpec, key: int, task: TaskInfo | None) -> None:
        self.spec, self.keys = spec, np.array([key], np.uint64)
        self.ledger = LiveLedger()
        if task is not None:
            self.begin(task)

    @classmethod
    def copy_of(cls, source: HostedLearner) -> Self:
        if isinstance(source, LiveAgent):
            agent = cls(source.spec, int(source.keys[0]), None)
            agent.adopt(copy.deepcopy(source.arrays()))
            return agent
        require(isinstance(source, AgentCohort) and source.size == 1, "copy_of: must be a cohort of one")
        assert isinstance(source, AgentCohort)
        own = {
            name: float(value) for name, (value,) in source.cohort.parameters.items() if not np.isnan(value)
        }
        spec = type(source.spec).model_validate(source.spec.model_dump() | own)
        agent = cls(spec, int(source.cohort.keys[0]), source.cohort.task)
        agent.learner.restore(copy.deepcopy(source.learner.state()))
        if source.option_set_id[0]:
            observation, option_set = source.latest(0)
            agent.ledger.options.CopyFrom(source.options.message(option_set[0]))
            agent._note(observation[0], int(source.choice[0]))
            agent.ledger.awaits_result = bool(source.awaits_feedback[0])
        return agent

    def begin(self, task: TaskInfo) -> None:
        self.start(task, self.keys, {}, start_time=self.ledger.start_time)
        self.ledger.task.CopyFrom(task)
        self.ledger.task.SetInParent()

    def choose(self, request: pb.ChooseRequest) -> pb.ChooseResponse:
        ledger, has_result = self.ledger, request.HasField("result")
        observed = named_values(request.observation)
        described = [named_values(each) for each in request.attributes]
        labels = (
            list(request.options)
            or [str(place) for place in range(len(described))]
            or list(ledger.task.actions)
        )
        require(0 < len(labels) <= MOST_OPTIONS, f"options: give 1 to {MOST_OPTIONS:,}")
        require(len(described) in (0, len(labels)), "attributes: give one set for each option")
        task = ledger.task if self.started else infer_task(labels, observed, described)
        observation = read_values(task.observation, [observed], "observation")
        attributes = read_values(task.attributes, described or [{}] * len(labels), "attributes")
        if ledger.awaits_result and not (has_result and request.result.decision in (0, ledger.decisions)):
            raise FailedPrecondition(f"decision {ledger.decisions} awaits its result; respond to it first")
        if self.started:
            self.check_labels(labels, "options")
        if has_result:
            self._take(request.result)
        if not self.started:
            self.begin(task)
        if len(self.cohort.options) > _OPTION_SETS_KEPT:
            self.adopt(self.arrays())  # a new learner, with an empty table of options

        options = self.cohort.options
        as_before = not described and ledger.options.labels == labels and not ledger.options.attributes
        option_set = options.receive(ledger.options) if as_before else options.add(labels, attributes)
        situation = Situation(observation, np.array([option_set]))
        if ledger.HasField("held_reward"):
            self._learn(ledger.held_reward, GOES_ON, situation)
            ledger.ClearField("held_reward")
        position = int(self.learner.choose(ONLY, situation)[0])
        if not as_before:
            ledger.options.CopyFrom(options.message(option_set))
        self._note(observation[0], position)
        self.note_words([observed, *described])
        return pb.ChooseResponse(choice=labels[position], position=position, decision=ledger.decisions)

    def respond(self, request: pb.RespondRequest) -> pb.RespondResponse:
        self._take(request.result)
        return pb.RespondResponse()

    def latest(self, member: int) -> Situation:
        if not self.ledger.decisions:
            raise FailedPrecondition("the agent has not chosen yet")
        option_set = self.cohort.options.receive(self.ledger.options)
        return Situation(np.array([self.ledger.observation[:]], np.float64), np.array([option_set]))

    def note_words(self, rows: Iterable[Values]) -> None:
        for word in (value for row in rows for value in row.values() if isinstance(value, str)):
            self.ledger.words[word] = as_number(word)

    def arrays(self) -> State:
        learned = self.learner.state() if self.started else {}
        return {"keys": self.keys, "ledger": blob(self.ledger), **nest("learner", learned)}

    def weight(self) -> int:
        return self.ledger.ByteSize() + (self.learner.weight() if self.started else 0)

    def adopt(self, saved: State) -> None:
        ledger, keys = parse(LiveLedger, take_blob(saved, "ledger")), take_blob(saved, "keys")
        require(len(keys) == 8, "snapshot: its key is damaged")
        self.keys, self.started = np.frombuffer(keys, np.uint64), False
        if ledger.HasField("task"):
            self.begin(ledger.task)
            self.learner.restore(take_nested(saved, "learner"))
        if ledger.decisions or ledger.awaits_result or ledger.HasField("held_reward"):
            fits = self.started and len(ledger.observation) == len(ledger.task.observation)
            require(
                fits and ledger.position < len(ledger.options.labels),
                "snapshot: its last decision is damaged",
            )
            self.check_labels(ledger.options.labels, "snapshot")
            self.cohort.options.receive(ledger.options)
        self.ledger.CopyFrom(ledger)

    def _note(self, observation: Floats, position: int) -> None:
        self.ledger.observation[:] = observation.tolist()
        self.ledger.position, self.ledger.awaits_result = position, True
        self.ledger.decisions += 1

    def _take(self, result: pb.Result) -> None:
        ledger = self.ledger
        require(abs(result.reward) <= LARGEST_NUMBER, "result.reward: must be a finite number")
        require(result.decision <= ledger.decisions, f"result.decision: the latest is {ledger.decisions}")
        if ledger.awaits_result and result.decision in (0, ledger.decisions):
            self._settle(result)
        elif not result.decision:
            raise FailedPrecondition("no decision awaits a result; to revise an earlier one, name it")
        elif not result.HasField("reward"):
            raise InvalidArgument("result.reward: a revision needs one")
        elif result.decision == ledger.decisions and ledger.HasField("held_reward"):
            ledger.held_reward = result.reward
        else:
            self.learner.revise(0, ledger.decisions - result.decision, result.reward)

    def _settle(self, result: pb.Result) -> None:
        ledger, final = self.ledger, None
        require(result.position < len(ledger.options.labels), "result.position: there is no such option")
        if result.HasField("final_observation"):
            values = read_values(
                ledger.task.observation, [named_values(result.final_observation)], "final_observation"
            )
            final = Situation(values, self.latest(0).option_set)
        position = result.position if result.HasField("position") else ledger.position
        if not result.skipped:
            reward = (
                result.reward
                if result.HasField("reward")
                else self.learner.expected_reward(0, self.latest(0), position)
            )
            ending = TERMINATED if result.terminated else TRUNCATED if result.truncated else GOES_ON
            ledger.position = position
            if ledger.task.sequential and ending == GOES_ON:
                ledger.held_reward = reward
            else:
                self._learn(reward, ending, final)
        ledger.awaits_result = False

    def _learn(self, reward: float, ending: int, after: Situation | None) -> None:
        before = self.latest(0)
        option = self.cohort.options.first[before.option_set] + self.ledger.position
        endings = np.array([ending], np.uint8)
        self.learner.learn(ONLY, Transitions(before, option, np.array([reward]), endings, after or before))
