"""A cohort's learner in play: it checks what it is told, and makes whole transitions of it."""

import numpy as np

from cogserve_api import arrays
from cogserve_api.arrays import (
    Floats,
    Ints,
    Keys,
    checked_numbers,
    checked_payoffs,
    every,
    unpack_endings,
    unpack_indices,
    unpack_numbers,
    unpack_payoffs,
)
from cogserve_api.errors import InvalidArgument, require
from cogserve_api.play import Feedback, Reply, View
from cogserve_api.play_messages import Packer
from cogserve_api.sealed import nest, take_nested
from cogserve_api.v1 import agent_pb2 as pb
from cogserve_api.v1 import play_pb2
from cogserve_services.interfaces import Situation, State, Store, Transitions, overwrite
from cogserve_services.serving.decisions import Decisions
from cogserve_services.serving.hosted import own_copy
from cogserve_services.serving.hosted_learner import HostedLearner
from cogserve_services.streams import open_streams
from cogserve_specs.base import AgentSpec

_LATEST_SHOWN = 1_000_000_000


class AgentCohort(HostedLearner):
    def __init__(
        self, spec: AgentSpec, keys: Keys, request: pb.CreateAgentRequest, store: Store | None
    ) -> None:
        self.spec, self.size = spec, len(keys)
        self.start(request.task, keys, request.parameters, store)
        self.options, self.features = self.cohort.options, len(request.task.observation)
        self.packer = Packer(request.task, self.options, self.size)
        self.decisions = Decisions(self.size, self.features, self.options)

    def add_option_sets(self, request: pb.AddOptionSetsRequest) -> None:
        for option_set in request.option_sets:
            self.check_labels(option_set.labels, "option_sets.labels")
            self.options.receive(option_set)

    def step(self, feedback: Feedback | None, view: View) -> Reply:
        members, situation = view.members, self._choosable(view)
        measures = self._learn(feedback, members, situation) if feedback else None
        if not len(members):
            return np.zeros(0, np.int64), measures
        choices = self.learner.choose(members, situation)
        choices = own_copy(choices, np.int64, members.shape, "agent's choices")
        self.decisions.note(members, situation, choices)
        return choices, measures

    def evaluate(self, view: View, keys: Keys) -> Ints:
        choices = self.learner.evaluate(view.members, self._choosable(view), open_streams(keys, "evaluation"))
        return own_copy(choices, np.int64, keys.shape, "agent's choices")

    def teach(self, request: pb.TeachRequest) -> pb.TeachResponse:
        members = self.packer.read_members(request.members)
        require(len(members), "members: name one or more")
        match request.WhichOneof("lesson"):
            case "demonstration":
                self._demonstrate(members, request.demonstration)
            case "examples":
                inputs = arrays.from_message(request.examples.inputs, "examples.inputs")
                targets = arrays.from_message(request.examples.targets, "examples.targets")
                self.learner.study(members, inputs, targets)
            case "states" | "pairs" as lesson:
                require(len(members) == self.size, "members: the task's model is taught to all of them")
                self.learner.learn_model(getattr(request, lesson))
            case _:
                raise InvalidArgument("lesson: there is none")
        return pb.TeachResponse()

    def train(self, request: pb.TrainRequest) -> pb.TrainResponse:
        done, curves = self.learner.train()
        return pb.TrainResponse(done=done, curves={name: arrays.to_message(curves[name]) for name in curves})

    def latest(self, member: int) -> Situation:
        return self.decisions.seen_by(np.array([member]))

    def arrays(self) -> State:
        return (
            self.decisions.state()
            | nest("parameters", self.cohort.parameters)
            | nest("learner", self.learner.state())
        )

    def weight(self) -> int:
        parameters = sum(values.nbytes for values in self.cohort.parameters.values())
        return self.decisions.weight() + parameters + self.learner.weight()

    def adopt(self, saved: State) -> None:
        theirs, ours = take_nested(saved, "parameters"), self.cohort.parameters
        same = all(
            name in ours and values.tobytes() == ours[name].tobytes() for name, values in theirs.items()
        )
        require(same, "snapshot: it was taken from members with other parameters")
        self.learner.restore(take_nested(saved, "learner"))
        overwrite(self.decisions.state(), saved)

    def _demonstrate(self, members: Ints, message: pb.Demonstration) -> None:
        steps = self._read_demonstration(message)
        kept = ~np.isnan(steps.reward) | self.learner.learns_without_feedback
        if message.times:
            times = unpack_indices(message.times, "demonstration.times", len(steps.reward))
            require(
                0 < times.min() <= times.max() <= _LATEST_SHOWN,
                f"demonstration.times: must be from 1 to {_LATEST_SHOWN:,}",
            )
        if kept.any() and message.times:
            self.learner.watch_in_time(members, steps.rows(kept), times[kept])
        elif kept.any():
            self.learner.watch(members, steps.rows(kept))

    def _choosable(self, view: View) -> Situation:
        """A learner gets copies, so that whatever it does to them leaves the results alone."""
        if self.options.has_empty_set:
            require(every(self.options.count[view.option_set]), "situation.option_sets: one of them is empty")
        return Situation(checked_numbers(view.observation, "situation.observation"), view.option_set.copy())

    def _learn(self, feedback: Feedback, shown: Ints, situation: Situation) -> Floats | None:
        """Returns the learner's measures where episodes ended."""
        members, learner = feedback.members, self.learner
        transitions = self._transitions(feedback, shown, situation)
        if feedback.withheld is None or learner.learns_without_feedback:
            learner.learn(members, transitions)
        elif (told := ~feedback.withheld).any():
            learner.learn(members[told], transitions.rows(told))
        self.decisions.answer(members)
        if not feedback.final:
            return None
        shape = len(ended := feedback.final.members), len(learner.measures)
        return own_copy(learner.measure(ended), np.float64, shape, "agent's measures")

    def _transitions(self, feedback: Feedback, shown: Ints, situation: Situation) -> Transitions:
        members, reward, ending, final, _, bonus, forgone, withheld = feedback
        before, option = self.decisions.awaiting(members)
        reward = checked_numbers(reward, "feedback.reward")
        if bonus is not None:
            reward += checked_numbers(bonus, "feedback.bonus")
        if withheld is not None:
            reward[withheld] = np.nan
        if forgone is not None:
            forgone = checked_payoffs(forgone, "feedback.forgone")
        after = situation if members is shown else _rows_of(situation, shown, members, needed=ending == 0)
        if final:
            after, ended = Situation(after.observation.copy(), after.option_set.copy()), ending.nonzero()
            after.observation[ended] = checked_numbers(final.observation, "feedback.final.observation")
            after.option_set[ended] = final.option_set
        return Transitions(before, option, reward, ending.copy(), after, forgone)

    def _read_situation(self, message: play_pb2.Situation, rows: int, field: str) -> Situation:
        observation = unpack_numbers(message.observation, f"{field}.observation", rows, self.features)
        return Situation(observation, self.options.unpack(message.option_sets, rows, f"{field}.option_sets"))

    def _read_demonstration(self, message: pb.Demonstration) -> Transitions:
        choices = unpack_indices(message.choices, "demonstration.choices")
        rows = len(choices)
        require(rows, "demonstration.choices: there are none")
        read_rewards = unpack_payoffs if self.cohort.task.withheld else unpack_numbers
        before = self._read_situation(message.before, rows, "demonstration.before")
        return Transitions(
            before,
            self.options.chosen(before.option_set, choices),
            read_rewards(message.reward, "demonstration.reward", rows),
            unpack_endings(message.ending, "demonstration.ending", rows),
            self._read_situation(message.after, rows, "demonstration.after"),
        )


def _rows_of(situation: Situation, shown: Ints, members: Ints, needed: arrays.Bools) -> Situation:
    """Each member's row of a situation that was shown to others too. Rows that are not needed are blank."""
    places = shown.searchsorted(members[needed])
    found = not len(places) or (places[-1] < len(shown) and every(shown[places] == members[needed]))
    require(found, "situation.members: must include all whose episode goes on")
    rows = Situation(np.zeros((len(members), situation.observation.shape[1])), np.zeros_like(members))
    rows.observation[needed] = situation.observation[places]
    rows.option_set[needed] = situation.option_set[places]
    return rows
