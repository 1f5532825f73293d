"""A cohort of IBL agents that match whole situations."""

import math

import numpy as np

from cogserve_api.arrays import Ints, Keys, grown
from cogserve_api.errors import FailedPrecondition, ResourceExhausted, require
from cogserve_api.sealed import nest, take_nested
from cogserve_services import scaling
from cogserve_services.ibl.credit import Credit, Experience, demonstrated_returns
from cogserve_services.ibl.encoding import Encoding
from cogserve_services.ibl.explanation import Blend
from cogserve_services.ibl.fast import matching
from cogserve_services.ibl.fast.blending import read_parameters
from cogserve_services.ibl.fast.deciding import new_clocks
from cogserve_services.ibl.fast.matching import FREQUENCY, PER_ACTION, POOLED, Instances, Method
from cogserve_services.ibl.matching_explanation import explain
from cogserve_services.ibl.untried import Untried
from cogserve_services.interfaces import (
    Cohort,
    Learner,
    Situation,
    State,
    Transitions,
    grown_length,
    overwrite,
    take,
)
from cogserve_specs.agents.ibl import IblSpec, Matching

MOST_GIVEN = 1_000_000
COSINE_WEIGHT, DISTANCE_WEIGHT = 14.0, 8.0
_RETRIEVALS = {"per_action": PER_ACTION, "pooled": POOLED, "frequency": FREQUENCY}
_NOT_GREEDY = np.zeros(0, np.uint64)


class MatchingIbl(Learner[IblSpec]):
    """A member's given instances come first and are kept. Its own follow, in a ring."""

    def __init__(self, spec: IblSpec, cohort: Cohort) -> None:
        task, size = cohort.task, cohort.size
        self.spec, self.settings, self.options = spec, spec.matching or Matching(), cohort.options
        numeric = [each for each in (*task.observation, *task.attributes) if not each.text]
        self.features = [each for each in numeric if each.continuous] or numeric
        self.encoding = Encoding(task, [each.name for each in self.features])
        self.parameters = read_parameters(spec, cohort.parameters, math.nan)
        self.untried = Untried(cohort)
        self.clocks = new_clocks(cohort.keys)
        self.credit = Credit(size, len(self.features), spec.credit_discount(task.sequential))
        self.given, self.learned = np.zeros((2, size), np.int64)
        self.primed = np.zeros(size, np.bool_)
        self.instances = Instances(
            held=np.zeros(size, np.int64),
            key=np.zeros((size, 1), np.uint64),
            features=np.zeros((size, len(self.features), 1)),
            utility=np.zeros((size, 1)),
            time=np.zeros((size, 1), np.int64),
        )
        scale = scaling.unscaled if self.settings.scaling == "none" else scaling.by_range
        self.centre, self.spread = (np.tile(part, (size, 1)) for part in scale(self.features))
        self.method = self._method()
        if spec.instances:
            keys, features = self.encoding.encode_priors(spec.instances)
            outcomes = np.array([prior.outcome for prior in spec.instances])
            self._give(np.arange(size), Experience(keys, features, outcomes, np.zeros(len(keys), np.int64)))

    def choose(self, members: Ints, situation: Situation) -> Ints:
        return self._choose(members, situation, _NOT_GREEDY)

    def evaluate(self, members: Ints, situation: Situation, streams: Keys) -> Ints:
        return self._choose(members, situation, streams)

    def learn(self, members: Ints, transitions: Transitions) -> None:
        # To count its own choices would only teach an agent to repeat them.
        learns = (self.method.retrieval[members] != FREQUENCY) & self.settings.online
        if not learns.any():
            return
        members = members[learns]
        keys, features = (column[learns] for column in self.encoding.chosen(self.options, transitions))
        latest = Experience(keys, features, transitions.reward[learns], self.clocks.now[members])
        owners, due = self.credit.settle(members, latest, transitions.ending[learns])
        if len(owners):
            turn = self.learned[owners] + np.arange(len(owners)) - owners.searchsorted(owners)
            np.add.at(self.learned, owners, 1)
            kept = turn >= self.learned[owners] - self.settings.capacity
            places = self.given[owners] + turn % self.settings.capacity
            self._write(owners[kept], places[kept], Experience._make(column[kept] for column in due))

    def watch(self, members: Ints, demonstration: Transitions) -> None:
        self.watch_in_time(members, demonstration, np.zeros(len(demonstration.reward), np.int64))

    def watch_in_time(self, members: Ints, demonstration: Transitions, times: Ints) -> None:
        utilities = demonstrated_returns(demonstration.reward, demonstration.ending, self.credit.discount)
        self._give(members, Experience(*self.encoding.chosen(self.options, demonstration), utilities, times))
        self.clocks.now[members] = self.clocks.now[members].clip(min=times.max())
        self.untried.note(members, utilities)
        self.parameters = self.untried.applied(self.parameters)
        self.primed[members] = True
        self.method = self._method()
        for member in members if self.settings.scaling == "standardised" else ():
            seen = self.instances.features[member, :, : self.given[member]].T
            self.centre[member], self.spread[member] = scaling.standardised(self.features, seen)

    def explain(self, member: int, situation: Situation) -> list[Blend]:
        """How each option of the member's latest choice got its value."""
        if not self.clocks.stream_at_choice[member]:
            raise FailedPrecondition("the member's memory has changed since its latest choice")
        model = (self.instances, self.method, self.parameters, self.encoding.options(self.options))
        return explain(*model, self.clocks, member, situation)

    def state(self) -> State:
        memory = nest("instances", self.instances._asdict())
        return self._arrays() | memory | nest("credit", self.credit.state()) | self.untried.state()

    def restore(self, saved: State) -> None:
        damaged = "snapshot: its IBL memory is damaged"
        stored, uncredited = take_nested(saved, "instances"), take_nested(saved, "credit")
        self.untried.restore(saved)
        self.parameters = self.untried.applied(self.parameters)
        overwrite(self._arrays(), saved)
        held, own = self.instances.held, self.instances._asdict()
        overwrite(take(own, "held"), take(stored, "held"))
        room, now = grown_length(own, stored, damaged, axis=-1), self.clocks.now
        self.instances = Instances(held, **stored)
        counters = np.array([self.given, self.learned, now])
        require(0 <= counters.min() <= counters.max() < 1 << 62 and (self.spread > 0).all(), damaged)
        require((self.instances.held == self._held()).all() and self.instances.held.max() <= room, damaged)
        require(((self.instances.time >= 0) & (self.instances.time <= now[:, None])).all(), damaged)
        self.credit.restore(uncredited, now)
        self.method = self._method()

    def _arrays(self) -> State:
        own = {name: getattr(self, name) for name in ("given", "learned", "primed", "centre", "spread")}
        return own | self.clocks._asdict()

    def _method(self) -> Method:
        """Unless told otherwise, a primed member counts choices in situations that point the same way."""
        settings = self.settings
        cosine = self.primed & (len(self.features) > 1)
        retrieval = np.where(self.primed, FREQUENCY, PER_ACTION)
        if settings.similarity:
            cosine[:] = settings.similarity == "cosine"
        if settings.retrieval:
            retrieval[:] = _RETRIEVALS[settings.retrieval]
        weight = np.where(cosine, COSINE_WEIGHT, DISTANCE_WEIGHT)
        if settings.weight is not None:
            weight[:] = settings.weight
        threshold = math.nan if settings.threshold is None else settings.threshold
        return Method(self.centre, self.spread, cosine, weight, retrieval, threshold)

    def _choose(self, members: Ints, situation: Situation, greedy_streams: Keys) -> Ints:
        parameters = (
            self.untried.applied(self.parameters, in_test=True) if len(greedy_streams) else self.parameters
        )
        model = (self.instances, self.method, parameters, self.encoding.options(self.options))
        values = np.empty(self.options.largest)
        return matching.choose(*model, self.clocks, members, *situation, greedy_streams, values)

    def _give(self, members: Ints, added: Experience) -> None:
        """Add instances for good, moving the member's own up to make way."""
        count = len(added.key)
        if self.given[members].max() + count > MOST_GIVEN:
            raise ResourceExhausted(f"an ibl agent can be shown at most {MOST_GIVEN:,} steps")
        self._make_room(self.instances.held[members].max() + count)
        for member in members:
            given, held = self.given[member], self.instances.held[member]
            for column in self.instances[1:]:
                column[member, ..., given + count : held + count] = column[member, ..., given:held]
            self.given[member] += count
            self._write(np.full(count, member), given + np.arange(count), added)

    def _write(self, owners: Ints, places: Ints, added: Experience) -> None:
        self._make_room(places.max() + 1)
        for column, values in zip(self.instances[1:], added, strict=True):
            column[owners, ..., places] = values
        self.instances.held[:] = self._held()
        self.clocks.stream_at_choice[owners] = 0

    def _held(self) -> Ints:
        return self.given + np.minimum(self.learned, self.settings.capacity)

    def _make_room(self, needed: int) -> None:
        held, *columns = self.instances
        self.instances = Instances._make(
            [held, *(grown(each, needed, axis=each.ndim - 1) for each in columns)]
        )
