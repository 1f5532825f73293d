"""A cohort of IBL agents."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from cogserve_api.arrays import Floats, Ints, Keys
from cogserve_api.errors import FailedPrecondition, require
from cogserve_api.live import END_OF_TIME, Advance, Forget, MemoryEdit, Remember, later
from cogserve_api.sealed import nest, take_nested
from cogserve_api.v1.play_pb2 import Feature
from cogserve_services.ibl.encoding import Encoding, Options
from cogserve_services.ibl.explanation import Blend, explain
from cogserve_services.ibl.fast import deciding, storage
from cogserve_services.ibl.fast.blending import Parameters, Similarities, read_parameters, tabulate_powers
from cogserve_services.ibl.fast.storage import LATEST_TIME, Memory, Occurrences
from cogserve_services.ibl.untried import Untried
from cogserve_services.interfaces import Cohort, Learner, Situation, State, Transitions, overwrite
from cogserve_specs.agents.ibl import IblSpec

NOT_GREEDY, _NOTHING_FORGONE = np.zeros(0, np.uint64), np.zeros((0, 0))
_UNKNOWN = 1 << 62


class IblAgent(Learner[IblSpec]):
    _most_instances = _most_occurrences = _UNKNOWN  # no member holds more

    def __init__(self, spec: IblSpec, cohort: Cohort, room: tuple[int, int] = (1, 1)) -> None:
        """`room` is for a member's first instances and occurrences. Memory grows from there."""
        task, rules = cohort.task, spec.similarity
        self.spec, self.options = spec, cohort.options
        self.encoding = Encoding(task, rules if spec.mismatch_penalty is not None else ())
        self.similarities = self.encoding.read_similarities(rules)
        optimism = task.reward_high if task.HasField("reward_high") else math.nan
        self.parameters = read_parameters(spec, cohort.parameters, optimism)
        self.untried = Untried(cohort)
        self.clocks = deciding.new_clocks(cohort.keys)
        self.clocks.now[:] = cohort.start_time
        self.lapse = cohort.parameters["lapse"]
        self._lapses = self.lapse.any()
        self.decays = np.empty(len(self.parameters.powers))
        self.decays[self.parameters.decay_row] = self.parameters.decay
        self.memory = storage.empty_memory(cohort.size, len(self.encoding.partial_names), *room)
        if spec.instances:
            outcomes = [prior.outcome for prior in spec.instances]
            priors = _given(*self.encoding.encode_priors(spec.instances), outcomes)
            self.memory = storage.rewritten(self.memory, np.arange(cohort.size), priors)

    def choose(self, members: Ints, situation: Situation) -> Ints:
        values = self.values(members, situation)
        if self._lapses:
            deciding.blur_lapses(values, self.lapse, self.clocks.streams, members)
        return self._best(values, situation, self.clocks.streams, members)

    def evaluate(self, members: Ints, situation: Situation, streams: Keys) -> Ints:
        values = self.values(members, situation, streams)
        return self._best(values, situation, streams, np.arange(len(members)))

    def learn(self, members: Ints, transitions: Transitions) -> None:
        before, option, reward, _, _, forgone = transitions
        self._make_room(1 if forgone is None else self.options.largest)
        options = self.encoding.options(self.options)
        forgone = _NOTHING_FORGONE if forgone is None else forgone
        features = np.empty(self.memory.features.shape[2])
        deciding.learn(self.memory, options, self.clocks, members, *before, option, reward, forgone, features)

    def watch(self, members: Ints, demonstration: Transitions) -> None:
        """Demonstrated choices are remembered as priors are, at time 0."""
        self.watch_in_time(members, demonstration, np.zeros(len(demonstration.reward), np.int64))

    def watch_in_time(self, members: Ints, demonstration: Transitions, times: Ints) -> None:
        shown = _given(
            *self.encoding.chosen(self.options, demonstration), self._utilities(demonstration), times
        )
        for member in members:
            self._rewrite(member, self.occurrences(member).plus(shown))
        self.clocks.learned_at[members] = self.clocks.learned_at[members].clip(min=times.max())
        self.untried.note(members, shown.outcome)
        self.parameters = self.untried.applied(self.parameters)

    def explain(self, member: int, situation: Situation) -> list[Blend]:
        """How each option of the member's latest choice got its value."""
        if not self.clocks.stream_at_choice[member]:
            raise FailedPrecondition("the member's memory or clock has been edited since its latest choice")
        table = self.occurrences(member)
        return explain(table, *self._model(), self.clocks, member, situation, self.spec.store_default)

    def takes(self, feature: Feature, value: float | str) -> bool:
        rule = self.spec.similarity.get(feature.name)
        only_compared = rule is None or rule.kind == "equality"
        return super().takes(feature, value) or (only_compared and not feature.continuous)

    def expected_reward(self, member: int, situation: Situation, position: int) -> float:
        value = self.explain(member, situation)[position].value
        require(
            math.isfinite(value),
            "result.reward: to delay the reward of an untried option, set a default_utility",
        )
        return value

    def revise(self, member: int, choices_ago: int, reward: float) -> None:
        choice = int(self.clocks.choices[member]) - choices_ago
        self._make_room(1)
        found = choice > 0 and storage.revise(self.memory, choice, reward)
        require(found, "result.decision: it was skipped, or has been forgotten")
        self.clocks.stream_at_choice[member] = 0

    def edit(self, member: int, edit: MemoryEdit) -> None:
        match edit:
            case Remember(given):
                described = [(each.label, {**each.observation, **each.attributes}) for each in given]
                self.remember(
                    member, described, [each.outcome for each in given], [each.time for each in given]
                )
            case Advance(steps):
                self.advance(member, steps)
            case Forget(keep_priors):
                self.forget(member, keep_priors)

    def remember(
        self,
        member: int,
        described: Sequence[tuple[str, Mapping[str, float | str]]],
        outcomes: Sequence[float],
        times: Sequence[int | None],
    ) -> None:
        when = [int(self.clocks.now[member]) if time is None else time for time in times]
        require(max(when) < END_OF_TIME, f"occurrences.time: must be below {END_OF_TIME}")
        added = _given(*self.encoding.encode_named(described, "occurrences"), outcomes, when)
        self._rewrite(member, self.occurrences(member).plus(added))
        self.clocks.learned_at[member] = max(self.clocks.learned_at[member], *when)

    def advance(self, member: int, steps: int) -> None:
        self.clocks.now[member] = later(int(self.clocks.now[member]), steps)
        self.clocks.stream_at_choice[member] = 0

    def forget(self, member: int, keep_priors: bool) -> None:
        table = self.occurrences(member)
        self._rewrite(member, table.where((table.time == 0) & keep_priors))
        self.clocks.now[member] = self.clocks.learned_at[member] = 0

    def state(self) -> State:
        return self.clocks._asdict() | nest("memory", self.memory._asdict()) | self.untried.state()

    def restore(self, saved: State) -> None:
        stored = take_nested(saved, "memory")
        require(stored.keys() == set(Memory._fields), "snapshot: it holds no IBL memory")
        self.untried.restore(saved)
        self.parameters = self.untried.applied(self.parameters)
        overwrite(self.clocks._asdict(), saved)
        counters = np.array(self.clocks[:3])
        require(0 <= counters.min() <= counters.max() < LATEST_TIME, "snapshot: its clocks are damaged")
        self.memory = storage.checked(Memory(**stored), self.memory, self.clocks.learned_at)

    def values(self, members: Ints, situation: Situation, greedy_streams: Keys = NOT_GREEDY) -> Floats:
        """Start a decision, and give each member's blended values. Given streams, only look."""
        if greedy_streams is NOT_GREEDY:
            self._make_room(self.options.largest if self.spec.store_default else 0)
        self.tabulate_ages(self.memory.time.shape[1] + 2)
        return deciding.value_options(
            self.memory,
            *self._model(in_test=greedy_streams is not NOT_GREEDY),
            self.clocks,
            members,
            *situation,
            self.spec.store_default,
            greedy_streams,
            self.options.largest,
        )

    def occurrences(self, member: int) -> Occurrences:
        return storage.read(self.memory, member)

    def tabulate_ages(self, ages: int) -> None:
        if self.parameters.powers.shape[1] < ages:
            self.parameters = self.parameters._replace(powers=np.zeros((len(self.decays), ages)))
            tabulate_powers(self.decays, self.parameters.powers)

    def _model(self, in_test: bool = False) -> tuple[Parameters, Similarities, Options]:
        parameters = self.untried.applied(self.parameters, in_test) if in_test else self.parameters
        return parameters, self.similarities, self.encoding.options(self.options)

    def _best(self, values: Floats, situation: Situation, streams: Keys, stream_of_row: Ints) -> Ints:
        choices = np.empty(len(values), np.int64)
        deciding.pick_best(values, self.options.count, situation.option_set, streams, stream_of_row, choices)
        return choices

    def _make_room(self, more: int) -> None:
        """For any member to store this many more occurrences."""
        instances, occurrences = self._most_instances + more, self._most_occurrences + more
        if instances > self.memory.key.shape[1]:
            instances = int(self.memory.instances.max()) + more
        if occurrences > self.memory.time.shape[1]:
            occurrences = storage.most_occurrences(self.memory) + more
        if instances > self.memory.key.shape[1] or occurrences > self.memory.time.shape[1]:
            self.memory = storage.with_room(self.memory, instances, occurrences)
        self._most_instances, self._most_occurrences = instances, occurrences

    def _forget_sizes(self) -> None:
        self._most_instances = self._most_occurrences = _UNKNOWN

    def _utilities(self, demonstration: Transitions) -> Floats:
        return demonstration.reward

    def _rewrite(self, member: int, table: Occurrences) -> None:
        self.memory = storage.rewritten(self.memory, member, table)
        self._forget_sizes()
        self.clocks.stream_at_choice[member] = 0


def _given(keys: Keys, features: Floats, outcomes: ArrayLike, times: ArrayLike = 0) -> Occurrences:
    """Occurrences that came of none of the member's own choices."""
    time = np.full(len(keys), times, np.int32)
    none = np.zeros_like(time)
    return Occurrences(keys, features, np.array(outcomes, np.float64), none, time, none)
