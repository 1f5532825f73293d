"""The learner: it chooses and learns through the cache, and trains its networks as each batch ends."""

import numpy as np

from cogserve_api.arrays import GOES_ON, TERMINATED, Bools, Floats, Ints, Keys
from cogserve_api.errors import require
from cogserve_api.options import digest
from cogserve_api.sealed import nest, take_nested
from cogserve_api.v1.model_pb2 import PairPage, StatePage
from cogserve_services.compiled import kernel
from cogserve_services.interfaces import Cohort, Learner, Situation, State, Transitions, overwrite
from cogserve_services.sarsa_cc import cache, cascade, look_ahead, model, network, sarsa, snapshots
from cogserve_services.sarsa_cc.coding import Coding
from cogserve_services.sarsa_cc.mirror import Mirror
from cogserve_services.sarsa_cc.parameters import Scale, default_batch_episodes
from cogserve_services.sarsa_cc.pretraining import Pretraining
from cogserve_services.sarsa_cc.values import Menu, Minds, new_menu
from cogserve_services.streams import open_streams
from cogserve_specs.agents.sarsa_cc import SarsaCcSpec


class SarsaCc(Learner[SarsaCcSpec]):
    measures = ("recruits",)

    def __init__(self, spec: SarsaCcSpec, cohort: Cohort) -> None:
        self.spec, self.cohort, size = spec, cohort, cohort.size
        self.coding = Coding(cohort.task, cohort.options)
        self.choice_streams = open_streams(cohort.keys, "choices")
        self.weight_streams = open_streams(cohort.keys, "weights")
        networks = network.new_networks(self.coding.inputs, spec.network.weight_range, self.weight_streams)
        networks.output[:, 0] += spec.optimism
        self.scale = Scale(spec, cohort)
        self.minds = Minds(networks, cache.new_cache(size, self.coding.inputs), self.scale.parameters())
        self.waiting = sarsa.new_waiting(size, self.coding.inputs)
        self.batch = np.zeros((size, 2), np.int64)  # its steps and episodes so far
        self.pretraining = Pretraining(spec.pretraining, networks) if spec.pretraining else None
        self._batch_episodes = spec.batch_episodes or default_batch_episodes(cohort.task) or spec.batch_steps
        self._menu = new_menu(size, cohort.options.first, cohort.options.count, *self.coding.options())
        self._use(model.blank_model(len(cohort.task.observation)))
        self.mirror = None
        if cohort.store:
            identity = spec.to_wire().encode() + cohort.task.SerializeToString() + cohort.keys.tobytes()
            self.mirror = Mirror(cohort.store, digest(identity), self.coding.inputs)
            self.minds = self.minds._replace(cache=self.mirror.read(self.minds.cache))

    def choose(self, members: Ints, situation: Situation) -> Ints:
        return self._choose(members, situation, greedy=False)

    def evaluate(self, members: Ints, situation: Situation, streams: Keys) -> Ints:
        return self._choose(members, situation, greedy=True)

    def _choose(self, members: Ints, situation: Situation, greedy: bool) -> Ints:
        now, streams = self._seen(situation), self.choice_streams
        if not self.search:
            return sarsa.choose(self.minds, self.menu(), members, now, streams, greedy)
        (states, places), choices = self.search.locate(now), np.empty(len(members), np.int64)
        known = states >= 0
        offers = states[known], self.cohort.options.count[now.option_set[known]], places
        choices[known] = look_ahead.choose(
            self.minds, self.search.leaves, self.model, members[known], offers, streams, greedy
        )
        if not known.all():
            choices[~known] = sarsa.choose(
                self.minds, self.menu(), members[~known], now.rows(~known), streams, greedy
            )
        return choices

    def learn(self, members: Ints, transitions: Transitions) -> None:
        before, after = self._seen(transitions.before), self._seen(transitions.after)
        step = sarsa.Step(before, transitions.option, transitions.reward, transitions.ending, after)
        if self.scale.note_rewards(members, step.reward):
            self.minds = self.minds._replace(parameters=self.scale.parameters())
        if (roomy := cache.with_room(self.minds.cache, 2)) is not self.minds.cache:
            self.minds = self.minds._replace(cache=roomy)
        if self.search:
            reached, searched = self.search.states(after), self.search.locate(before)[0] >= 0
            leaf = searched & (reached >= 0) & (step.ending != TERMINATED)
            look_ahead.learn(self.minds, self.search.leaves, self.model, members[leaf], reached[leaf])
            if not searched.all():
                self._sarsa(members[~searched], step.rows(~searched))
        else:
            self._sarsa(members, step)
        due = _count(self.batch, members, step.ending != GOES_ON, self.spec.batch_steps, self._batch_episodes)
        if len(due):
            self._end_batch(due)
        if self.mirror:
            self.mirror.write(self.minds.cache, members)

    def _sarsa(self, members: Ints, step: sarsa.Step) -> None:
        sarsa.learn(self.minds, self.menu(), self.waiting, members, step, self.cohort.task.sequential)

    def _end_batch(self, members: Ints) -> None:
        spec, recipe = self.spec, cascade.recipe_of(self.spec.network)
        if self.search:
            recipe = recipe._replace(score_threshold=spec.look_ahead_threshold)
        if self.scale.note_values(members, self.minds.cache, self.minds.parameters):
            self.minds = self.minds._replace(parameters=self.scale.parameters())
        played = self.minds.networks.recruits - (self.pretraining.recruits if self.pretraining else 0)
        allowed = (spec.max_recruits - played[members]).clip(0, spec.network.recruits_per_batch)
        self._make_room(int(allowed.max()))
        _train_on_cache(self.minds, members, recipe, allowed, self.weight_streams)
        self._forget_outputs(members)

    def measure(self, members: Ints) -> Floats:
        return self.minds.networks.recruits[members, None].astype(np.float64)

    def learn_model(self, page: StatePage | PairPage) -> None:
        if isinstance(page, StatePage):
            require(self.spec.wants_model(), "states: this agent's spec does not look ahead")
            self._use(model.with_page(self.model, page, self.coding))
        else:
            require(self.pretraining, "pairs: this agent's spec has no pretraining")
            assert self.pretraining
            self.pretraining.add(page, self.cohort.task, self.coding)

    def train(self) -> tuple[bool, State]:
        if not self.pretraining or not len(self.pretraining.patterns):
            return True, {}
        self._make_room(self.pretraining.spec.recruits_per_batch)
        curves = self.pretraining.train_next(self.minds, self.weight_streams)
        self._forget_outputs(curves["member"])
        return not len(self.pretraining.patterns), curves

    def state(self) -> State:
        own = ("choice_streams", "weight_streams", "batch")
        return {
            **{name: getattr(self, name) for name in own},
            **nest("scale", self.scale.state()),
            **nest("networks", self.minds.networks._asdict()),
            **nest("cache", self.minds.cache._asdict()),
            **nest("waiting", self.waiting._asdict()),
            **nest("model", self.model._asdict()),
            **nest("pretraining", self.pretraining.state() if self.pretraining else {}),
        }

    def restore(self, saved: State) -> None:
        snapshots.check(saved, self.state(), self.spec)
        parts = {name: take_nested(saved, name) for name in ("networks", "cache", "model")}
        taught = model.Model(**parts["model"])
        model.check(taught, "snapshot")
        if self.pretraining:
            self.pretraining.patterns = saved["pretraining/patterns"]
            self.pretraining.complexity = saved["pretraining/complexity"]
        overwrite({name: values for name, values in self.state().items() if name in saved}, saved)
        parameters = self.scale.parameters()
        self.minds = Minds(network.Networks(**parts["networks"]), cache.Cache(**parts["cache"]), parameters)
        self._use(taught)
        if self.mirror:
            self.mirror.write(self.minds.cache, np.arange(self.cohort.size))

    def menu(self) -> Menu:
        table, (inputs, keys) = self.cohort.options, self.coding.options()
        if self._menu.inputs is not inputs or self._menu.first is not table.first:  # they have grown
            self._menu = new_menu(self.cohort.size, table.first, table.count, inputs, keys)
        return self._menu

    def _use(self, taught: model.Model) -> None:
        self.model, whole = taught, model.is_whole(taught)
        self.search = (
            look_ahead.LookAhead(taught, self.coding, self.cohort.options, self.cohort.size)
            if whole
            else None
        )

    def _seen(self, situation: Situation) -> sarsa.Seen:
        return sarsa.Seen(*self.coding.observations(situation.observation), situation.option_set)

    def _make_room(self, recruits: int) -> None:
        self.minds = self.minds._replace(networks=network.with_room(self.minds.networks, recruits))

    def _forget_outputs(self, members: Ints) -> None:
        self._menu.seen[members] = 0
        if self.search:
            self.search.leaves.seen[members] = 0


@kernel
def _count(batch: Ints, members: Ints, ended: Bools, steps: int, episodes: int) -> Ints:
    """The members whose batch this step completes."""
    due, count = np.empty_like(members), 0
    for row, member in enumerate(members):
        batch[member, 0] += 1
        batch[member, 1] += ended[row]
        if batch[member, 0] >= steps or batch[member, 1] >= episodes:
            batch[member, 0] = batch[member, 1] = 0
            due[count] = member
            count += 1
    return due[:count]


@kernel
def _train_on_cache(
    minds: Minds, members: Ints, recipe: cascade.Recipe, recruits: Ints, streams: Keys
) -> None:
    """Each member's network learns its cache, which is then emptied."""
    middle, span = minds.parameters.middle, minds.parameters.span
    for row, member in enumerate(members):
        targets = np.empty(minds.cache.used[member], np.float32)
        for entry in range(len(targets)):
            targets[entry] = min(
                max((minds.cache.values[member, entry] - middle[member]) / span[member], -0.5), 0.5
            )
        patterns = minds.cache.patterns[member, : len(targets)]
        cascade.train(minds.networks, member, patterns, targets, recipe, recruits[row], streams)
        cache.empty(minds.cache, member)
