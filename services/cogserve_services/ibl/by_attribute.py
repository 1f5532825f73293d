"""The standard IBL memory: an instance must match an option in each attribute, exactly or partially."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cogserve_api.arrays import Bools, Floats, Ints, Keys
from cogserve_api.errors import require
from cogserve_api.live import END_OF_TIME, later
from cogserve_api.sealed import nest, take_nested
from cogserve_services.ibl.encoding import Encoding
from cogserve_services.ibl.fast import deciding, storage
from cogserve_services.ibl.fast.blending import tabulate_powers
from cogserve_services.ibl.fast.storage import LATEST_TIME, Occurrences, Storage
from cogserve_services.ibl.memory import NOT_GREEDY, Experience, Memory, Recalled
from cogserve_services.ibl.similarities import Comparer
from cogserve_services.interfaces import Cohort, Situation, State, Transitions
from cogserve_specs.agents.ibl import IblSpec

_NOTHING_FORGONE = np.zeros((0, 0))
_UNKNOWN = 1 << 62
_FEW, _ROOM_FOR_FEW = 100, (32, 128)
"""The instances and occurrences that a small cohort has room for at first. Growing is slow beside it."""


class AttributeMemory(Memory):
    _most_instances = _most_occurrences = _UNKNOWN  # no member holds more
    _in_bundle: tuple[object, ...] = (None,) * 5

    def __init__(self, spec: IblSpec, cohort: Cohort) -> None:
        encoding = Encoding.by_attribute(spec, cohort.task)
        super().__init__(spec, cohort, encoding, spec.hope(cohort.task))
        self.comparer, self.store_default = Comparer(spec, encoding), spec.store_default
        if self.comparer.names:
            self.parameters = self.parameters._replace(weights=self.comparer.weights(cohort.parameters))
        self.clocks.now[:] = cohort.start_time
        self.decays = np.empty(len(self.parameters.powers))
        self.decays[self.parameters.decay_row] = self.parameters.decay
        room = _ROOM_FOR_FEW if cohort.size <= _FEW else (1, 1)
        self.storage = storage.empty_storage(cohort.size, len(encoding.partial_names), *room)
        if spec.instances and not cohort.awaits_state:
            priors = given(*encoding.encode_priors(spec.instances), [each.outcome for each in spec.instances])
            self.comparer.check_stored(priors.features)
            self.storage = storage.rewritten(self.storage, np.arange(cohort.size), priors)

    def values(self, members: Ints, situation: Situation, greedy_streams: Keys = NOT_GREEDY) -> Floats:
        self.check(situation)
        if greedy_streams is NOT_GREEDY:
            self.make_room(self.options.largest if self.store_default else 0)
            bundle = self.bundle()
        else:
            bundle = self._bundled(greedy_streams)
        return deciding.value_options(bundle, members, *situation, greedy_streams, self.options.largest)

    def check(self, situation: Situation) -> None:
        if self.comparer.looks_up:
            self.comparer.check_offered(self.encoding.compared(self.options, situation))

    def store_rewards(self, members: Ints, transitions: Transitions) -> None:
        """Forgone payoffs are stored too."""
        before, option, reward, _, _, forgone = transitions
        self.make_room(1 if forgone is None else max(self.options.largest, 1 + forgone.shape[1]))
        forgone = _NOTHING_FORGONE if forgone is None else forgone
        deciding.learn(self.bundle(), members, *before, option, reward, forgone)

    def store_others(self, member: int, others: Situation, payoffs: Floats) -> None:
        """Forgone payoffs, for the options of this situation's set. They need not be among the actions."""
        keys, features = self.encoding.offered(self.options, others)
        now = self.clocks.now[member]
        self.comparer.check_stored(features)
        self.make_room(len(keys))
        shown = Experience(keys, features, payoffs, np.full(len(keys), now))
        deciding.store_all(self.storage, np.full(len(keys), member), shown)
        self.clocks.learned_at[member] = max(self.clocks.learned_at[member], now)

    def experience(self, members: Ints, transitions: Transitions) -> tuple[Bools, Experience]:
        clocks = self.clocks
        clocks.learned_at[members] = np.maximum(clocks.learned_at[members], clocks.now[members])
        return np.ones(len(members), np.bool_), self.latest(members, transitions)

    def store(self, owners: Ints, due: Experience) -> None:
        self.make_room(int(np.bincount(owners).max()))
        deciding.store_all(self.storage, owners, due)
        self.clocks.stream_at_choice[owners] = 0

    def show(self, members: Ints, shown: Experience) -> None:
        self.comparer.check_stored(shown.features)
        for member in members:
            self.rewrite(member, self.occurrences(member).plus(given(*shown)))
        self.clocks.learned_at[members] = self.clocks.learned_at[members].clip(min=shown.time.max())
        super().show(members, shown)

    def recall(self, member: int, situation: Situation) -> list[Recalled]:
        table, default = self.occurrences(member), self.parameters.default_utility[member]
        now, choice = self.clocks.now[member], self.clocks.choices[member]
        weights = self.parameters.weights[member] if self.comparer.names else np.zeros(0)
        table, recalled = table.where((table.time < now) & (table.defaulted != choice)), []
        for key, features in zip(*self.encoding.offered(self.options, situation), strict=True):
            own, firsts = table.where(table.key == key).by_instance()
            stored, counts = own.features[firsts], np.diff(firsts, append=len(own.key))
            compared = self.comparer.between(features, stored), weights
            recalled.append(Recalled(stored, own.outcome[firsts], counts, own.time.astype(int), *compared))
            if not len(firsts) and self.store_default and not math.isnan(default):
                # It was stored there and then, so a later option may have matched it.
                table = table.plus(given(np.array([key]), features[None], [default]))
        return recalled

    def latest_times(self) -> Ints:
        return self.clocks.learned_at

    def revise(self, member: int, choices_ago: int, reward: float) -> None:
        choice = int(self.clocks.choices[member]) - choices_ago
        self.make_room(1)
        found = choice > 0 and storage.revise(self.storage, choice, reward)
        require(found, "result.decision: it was skipped or withheld, or has been forgotten")
        self.clocks.stream_at_choice[member] = 0

    def remember(
        self,
        member: int,
        described: Sequence[tuple[str, Mapping[str, float | str]]],
        outcomes: Sequence[float],
        times: Sequence[int | None],
    ) -> None:
        when = [int(self.clocks.now[member]) if time is None else time for time in times]
        require(max(when) < END_OF_TIME, f"occurrences.time: must be below {END_OF_TIME}")
        added = given(*self.encoding.encode_named(described, "occurrences"), outcomes, when)
        self.comparer.check_stored(added.features)
        self.rewrite(member, self.occurrences(member).plus(added))
        self.clocks.learned_at[member] = max(self.clocks.learned_at[member], *when)

    def advance(self, member: int, steps: int) -> None:
        self.clocks.now[member] = later(int(self.clocks.now[member]), steps)
        self.clocks.stream_at_choice[member] = 0

    def forget(self, member: int, keep_priors: bool) -> None:
        table = self.occurrences(member)
        self.rewrite(member, table.where((table.time == 0) & keep_priors))
        self.clocks.now[member] = self.clocks.learned_at[member] = 0

    def state(self) -> State:
        return (
            super().state()
            | nest("memory", self.storage._asdict())
            | nest("similarities", self.comparer.state())
        )

    def restore(self, saved: State) -> None:
        stored = take_nested(saved, "memory")
        require(stored.keys() == set(Storage._fields), "snapshot: it holds no IBL memory")
        self.comparer.restore(take_nested(saved, "similarities"))
        super().restore(saved)
        counters = np.array(self.clocks[:3])
        require(0 <= counters.min() <= counters.max() < LATEST_TIME, "snapshot: its clocks are damaged")
        self.storage = storage.checked(Storage(**stored), self.storage, self.clocks.learned_at)

    def occurrences(self, member: int) -> Occurrences:
        return storage.read(self.storage, member)

    def rewrite(self, member: int, table: Occurrences) -> None:
        self.storage = storage.rewritten(self.storage, member, table)
        self._most_instances = self._most_occurrences = _UNKNOWN
        self.clocks.stream_at_choice[member] = 0

    def bundle(self) -> Any:
        """What the kernels read. It is made anew when any of its arrays has been replaced."""
        (held, parameters, similarities, first, action), options = self._in_bundle, self.options
        if not (
            held is self.storage
            and parameters is self.parameters
            and similarities is self.comparer.arrays
            and first is options.first
            and action is options.action
        ):
            self._bundle = self._bundled()
            self._in_bundle = (
                self.storage,
                self.parameters,
                self.comparer.arrays,
                options.first,
                options.action,
            )
        return self._bundle

    def _bundled(self, greedy_streams: Keys = NOT_GREEDY) -> Any:
        self.tabulate_ages(self.storage.time.shape[1] + 2)
        read = self.parameters_for(greedy_streams), self.comparer.arrays, self.encoded_options()
        return deciding.bundled(deciding.Minds(self.storage, *read, self.clocks, self.store_default))

    def tabulate_ages(self, ages: int) -> None:
        if self.parameters.powers.shape[1] < ages:
            self.parameters = self.parameters._replace(powers=np.zeros((len(self.decays), ages)))
            tabulate_powers(self.decays, self.parameters.powers)

    def make_room(self, more: int) -> None:
        """For any member to store this many more occurrences."""
        if len(self.storage.instances) == 1:  # `Alone` stores without counting
            self._most_instances = self._most_occurrences = _UNKNOWN
        instances, occurrences = self._most_instances + more, self._most_occurrences + more
        if instances > self.storage.key.shape[1]:
            instances = int(self.storage.instances.max()) + more
        if occurrences > self.storage.time.shape[1]:
            occurrences = storage.most_occurrences(self.storage) + more
        if instances > self.storage.key.shape[1] or occurrences > self.storage.time.shape[1]:
            self.storage = storage.with_room(self.storage, instances, occurrences)
        self._most_instances, self._most_occurrences = instances, occurrences


def given(keys: Keys, features: Floats, outcomes: ArrayLike, times: ArrayLike = 0) -> Occurrences:
    """Occurrences that came of none of the member's own choices."""
    time = np.full(len(keys), times, np.int32)
    none = np.zeros_like(time)
    return Occurrences(keys, features, np.array(outcomes, np.float64), none, time, none)
