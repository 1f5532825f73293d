"""Q-learning with a neural network: epsilon-greedy play, replay, and priming from demonstrations."""

from collections.abc import Iterator

import numpy as np

from cogserve_api.arrays import AnyArray, Floats, Ints, Keys
from cogserve_api.errors import ResourceExhausted, require
from cogserve_api.sealed import nest, take_nested
from cogserve_services.dqn import losses
from cogserve_services.dqn.catalogue import Catalogue
from cogserve_services.dqn.devices import device_named
from cogserve_services.dqn.inputs import InputCoding
from cogserve_services.dqn.network import Dropout, Networks
from cogserve_services.dqn.replay import Batch, Replay, StoredSteps
from cogserve_services.dqn.values import ActionValues, Estimate, PairValues, Question, Values
from cogserve_services.interfaces import Cohort, Learner, Situation, State, Transitions, overwrite
from cogserve_services.numerics import scaling
from cogserve_services.numerics.compiled import kernel
from cogserve_services.streams import below, best, open_streams, uniform, uniforms
from cogserve_specs.agents.dqn import DqnSpec

MOST_DEMONSTRATED = 1_000_000
CURVE_EVERY = 50
WORK_PER_CALL = 2e10  # weights times rows: a few seconds


class Dqn(Learner[DqnSpec]):
    measures = ("updates",)

    def __init__(self, spec: DqnSpec, cohort: Cohort) -> None:
        task, size, self.device = cohort.task, cohort.size, device_named(spec.device)
        self.spec, self.cohort, self.task, self.options = spec, cohort, task, cohort.options
        self._scale_of = scaling.unscaled if spec.scaling == "none" else scaling.by_range
        # A task without a length was inferred from a live agent's first choice, and may offer more later.
        self.fixed_actions = bool(task.actions and task.max_steps and not task.attributes)
        self._build_networks(spells_text=True)
        self.learning_rate, self.epsilon = cohort.parameters["learning_rate"], cohort.parameters["epsilon"]
        self.discount = cohort.parameters["discount"] * task.sequential
        usual_steps = spec.usual_on(task)["exploration_steps"]
        self.exploration_steps = usual_steps if spec.exploration_steps is None else spec.exploration_steps
        self.centre, self.spread = (np.tile(part, (size, 1)) for part in self._scale_of(task.observation))
        self.largest_reward = np.full(size, max(abs(task.reward_low), abs(task.reward_high)))
        self.catalogue = Catalogue(self.options)
        self.played = Replay(size, len(task.observation), spec.replay, self.catalogue)
        self.shown = Replay(size, len(task.observation), MOST_DEMONSTRATED, self.catalogue)
        self.updates_owed = np.zeros(size, np.int64)
        self.choice_streams = open_streams(cohort.keys, "choice")
        self.training_streams = open_streams(cohort.keys, "training")

    def choose(self, members: Ints, situation: Situation) -> Ints:
        steps_left = (self.exploration_steps - self.played.added[members]) * (self.shown.added[members] == 0)
        epsilon = np.maximum(self.epsilon[members], steps_left / max(1, self.exploration_steps))
        epsilon *= self.spec.online
        return self._act(members, situation, epsilon, self.choice_streams, members)

    def evaluate(self, members: Ints, situation: Situation, streams: Keys) -> Ints:
        return self._act(members, situation, np.zeros(len(members)), streams, np.arange(len(members)))

    def learn(self, members: Ints, transitions: Transitions) -> None:
        self._check_options()
        if self.spec.online:
            self.played.add(members, transitions)
            self.largest_reward[members] = self.largest_reward[members].clip(min=np.abs(transitions.reward))
            self._update(members)

    def watch(self, members: Ints, demonstration: Transitions) -> None:
        if self.shown.added[members].max(initial=0) + len(demonstration.reward) > MOST_DEMONSTRATED:
            raise ResourceExhausted(f"a dqn agent can be shown at most {MOST_DEMONSTRATED:,} steps")
        self._check_options()
        self.shown.extend(members, demonstration)
        largest = np.abs(demonstration.reward).max(initial=0)
        self.largest_reward[members] = np.maximum(self.largest_reward[members], largest)
        self.updates_owed[members] = self._priming_budget(members)

    def train(self) -> tuple[bool, State]:
        if self.spec.scaling == "standardised":
            for member in np.flatnonzero((self.updates_owed > 0) & (self.networks.updates == 0)):
                seen = self.shown.steps.before[member, : self.shown.added[member]]
                self.centre[member], self.spread[member] = scaling.standardised(self.task.observation, seen)
        curves = []
        options = 1 if self.fixed_actions else self.catalogue.count.max(initial=1)
        work, work_each = 0.0, self.networks.weights.shape[1] * self.spec.batch_size * options
        while work < WORK_PER_CALL and len(members := np.flatnonzero(self.updates_owed > 0)):
            loss = self._update(members)
            self.updates_owed[members] -= 1
            if (due := self.networks.updates[members] % CURVE_EVERY == 0).any():
                curves.append((members[due], self.networks.updates[members[due]], loss[due]))
            work += len(members) * work_each + WORK_PER_CALL / 5000
        columns = map(np.concatenate, zip(*curves, strict=True))
        done = not (self.updates_owed > 0).any()
        return done, dict(zip(("member", "iteration", "loss"), columns, strict=False))

    def measure(self, members: Ints) -> Floats:
        return self.networks.updates[members, None].astype(np.float64)

    def state(self) -> State:
        stored = nest("played", self.played.state()) | nest("shown", self.shown.state())
        return self._arrays() | stored | nest("catalogue", self.catalogue.state())

    def restore(self, saved: State) -> None:
        if "weights" in saved and saved["weights"].shape != self.networks.weights.shape:
            self._build_networks(spells_text=False)  # release 0.1.0 stored networks with one input for text
        actions = len(self.task.actions) if self.fixed_actions else None
        self.catalogue.restore(take_nested(saved, "catalogue"), actions)
        self.played.restore(take_nested(saved, "played"))
        self.shown.restore(take_nested(saved, "shown"))
        overwrite(self._arrays(), saved)
        with self.device.working():
            self.networks.load(saved)
        within_budget = self.updates_owed <= self._priming_budget(np.arange(len(self.updates_owed)))
        sound = within_budget.all() and (self.networks.updates >= 0).all() and (self.spread > 0).all()
        require(sound, "snapshot: its counts of updates or its input scales are impossible")

    def option_values(self, members: Ints, situation: Situation) -> Floats:
        """Q of each position, in scaled rewards, for at most `values.together` members."""
        inputs = self._inputs(members, situation.observation[:, None])
        asked = Question(inputs, situation.option_set[:, None], self.options)
        with self.device.working():
            values = self.values.of_every(self.networks.weights[members], asked).values
        return values[:, :, 0].astype(np.float64)

    def _build_networks(self, spells_text: bool) -> None:
        task, self.coding = self.task, InputCoding(self.task.observation, spells_text)
        common = self.cohort, self.spec, self.device, self.coding.width
        with self.device.working():
            if self.fixed_actions:
                self.values: Values = ActionValues(*common)
            else:
                described = InputCoding(task.attributes, spells_text), self._scale_of(task.attributes)
                self.values = PairValues(*common, *described)
        self.networks: Networks = self.values.networks

    def _check_options(self) -> None:
        if self.options.largest > (most := self.values.most_options):
            raise ResourceExhausted(f"options: a dqn of this size and batch_size can score {most:,} at once")

    def _arrays(self) -> State:
        own = ("centre", "spread", "largest_reward", "updates_owed", "choice_streams", "training_streams")
        return {name: getattr(self, name) for name in own} | self.networks.state()

    def _act(self, members: Ints, situation: Situation, epsilon: Floats, streams: Keys, stream: Ints) -> Ints:
        self._check_options()
        choices = np.zeros(len(members), np.int64)
        for part in self._parts(members):
            seen = Situation(situation.observation[part], situation.option_set[part])
            values, counts = self.option_values(members[part], seen), self.options.count[seen.option_set]
            choices[part] = _epsilon_greedy(values, counts, epsilon[part], streams, stream[part])
        return choices

    def _update(self, members: Ints) -> Floats:
        """One gradient step for each member. Returns their losses."""
        networks, member_loss = self.networks, np.zeros(len(members))
        with self.device.working():
            for part in self._parts(members):
                group = members[part]
                estimate, loss = self._loss(group)
                gradient = estimate.gradient(loss.slopes / self.spec.batch_size)
                networks.descend(group, gradient, self.learning_rate[group])
                networks.copy_to_target(group[networks.updates[group] % self.spec.target_every == 0])
                member_loss[part] = loss.size.sum(axis=1) / self.spec.batch_size
        return member_loss

    def _loss(self, members: Ints) -> tuple[Estimate, losses.Loss]:
        spec, weights = self.spec, self.networks.weights[self.networks.rows(members)]
        batch, demonstrated = self._draw(members)
        before = Question(self._inputs(members, batch.steps.before), batch.steps.before_set, self.catalogue)
        chosen, target = batch.steps.position, self._target(members, batch)
        if spec.loss == "td" or not demonstrated.any():
            estimate = self.values.of_one(weights, before, chosen, self._dropout(members))
            return estimate, losses.bellman(estimate.values, np.zeros_like(chosen), target)
        values, _ = estimate = self.values.of_every(weights, before, self._dropout(members))
        is_shown = (np.arange(spec.batch_size) < demonstrated[:, None]).astype(np.float32)
        error = losses.bellman(values, chosen, target)
        if spec.loss == "margin":
            imitation = losses.large_margin(values, chosen, spec.margin)
        else:
            imitation = losses.conservative(values, chosen)
        if spec.loss == "cloning":
            return estimate, error * (1 - is_shown) + imitation * is_shown
        return estimate, error + imitation * (spec.imitation_weight * is_shown)

    def _target(self, members: Ints, batch: Batch) -> AnyArray:
        """r + gamma V(s'), where V is the target network's value of the best next option."""
        networks, rows = self.networks, self.networks.rows(members)
        largest = self.largest_reward[members, None] * (self.spec.scaling != "none")
        target = batch.steps.reward / np.where(largest > 0, largest, 1)
        if self.task.sequential:
            after = Question(self._inputs(members, batch.steps.after), batch.steps.after_set, self.catalogue)
            if self.spec.double:
                favourite = self.values.of_every(networks.weights[rows], after).values.argmax(axis=1)
                later = self.values.of_one(networks.target[rows], after, favourite)
            else:
                later = self.values.of_every(networks.target[rows], after)
            target += batch.carry * later.values.max(axis=1)
        return target.astype(np.float32)

    def _draw(self, members: Ints) -> tuple[Batch, Ints]:
        """A batch, and how many of each member's first rows are demonstrated: half, if it has played too."""
        size = np.full(len(members), self.spec.batch_size)
        has_played, was_shown = self.played.added[members] > 0, self.shown.added[members] > 0
        demonstrated = np.where(has_played, size // 2, size) * was_shown
        steps = StoredSteps.blank(len(members), self.spec.batch_size, len(self.task.observation))
        batch, streams = Batch(steps, np.zeros_like(steps.reward)), self.training_streams
        # Demonstrated steps may be a sample, so that one does not lead to the next.
        self.shown.draw(members, streams, (0 * size, demonstrated), self.discount, 1, batch)
        self.played.draw(members, streams, (demonstrated, size), self.discount, self.spec.lookahead, batch)
        return batch, demonstrated

    def _dropout(self, members: Ints) -> Dropout:
        rate, hidden = self.spec.dropout, self.spec.hidden
        if not rate:
            return None
        draws = uniforms(self.training_streams, members, self.spec.batch_size * sum(hidden))
        factors = (draws >= rate).reshape(len(members), self.spec.batch_size, -1).mT / np.float32(1 - rate)
        return np.split(factors, np.cumsum(hidden[:-1]), axis=1)

    def _inputs(self, members: Ints, observations: Floats) -> Floats:
        return self.coding.inputs(observations, self.centre[members, None], self.spread[members, None])

    def _parts(self, members: Ints) -> Iterator[slice]:
        together = self.values.together
        return (slice(start, start + together) for start in range(0, len(members), together))

    def _priming_budget(self, members: Ints) -> Ints:
        shown = self.shown.added[members]
        if self.spec.priming_epochs is None:
            return self.spec.priming_updates * (shown > 0)
        return self.spec.priming_epochs * -(-shown // self.spec.batch_size)


@kernel
def _epsilon_greedy(values: Floats, counts: Ints, epsilon: Floats, streams: Keys, stream: Ints) -> Ints:
    choices = np.empty(len(counts), np.int64)
    for row, count in enumerate(counts):
        if uniform(streams, stream[row]) < epsilon[row]:
            choices[row] = below(streams, stream[row], count)
        else:
            choices[row] = best(values[row, :count], streams, stream[row])
    return choices
