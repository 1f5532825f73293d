"""Any `Model` as agents that play."""

import numpy as np

from cogserve_api.arrays import Floats, Ints, Keys
from cogserve_api.errors import require
from cogserve_services.engine.loops import Trials
from cogserve_services.engine.people import People
from cogserve_services.engine.running import engine_for
from cogserve_services.interfaces import Cohort, Learner, Situation, State, Transitions
from cogserve_services.scoring import Regressors, by_option
from cogserve_services.streams import open_streams
from cogserve_specs.model_spec import ModelSpec

_NO_REWARDS = np.zeros(0)
_FORMAT_1_ROWS = ("value", "frequency", "perseveration")


class ModelLearner(Learner[ModelSpec]):
    fixed_actions = True

    def __init__(self, spec: ModelSpec, cohort: Cohort) -> None:
        require(cohort.task.actions, f"task.actions: {spec.kind} needs one fixed list of options")
        self.engine, self.options = engine_for(type(spec)), cohort.options
        self.people = self.engine.layout.people(
            spec, cohort.task, cohort.parameters, cohort.size, cohort.size
        )
        self.streams = open_streams(cohort.keys, "choice")
        self.trials_learned = np.zeros(cohort.size, np.int64)
        self._labels = list(cohort.task.actions)
        self._room = np.empty(len(cohort.task.actions))
        self._not_shown = np.full((1, len(cohort.task.actions)), np.nan)
        self.engine.run("start", cohort.size, self.people)
        self._at_choice = self.people.tracked[: int(cohort.size == 1)].copy()  # for a live agent to explain
        views = self.engine.layout.views(self.people.tracked, self.people.sizes)
        self._tracked = {f"tracked/{name}": values for name, values in views.items()}

    def choose(self, members: Ints, situation: Situation) -> Ints:
        self._at_choice[:] = self.people.tracked[: len(self._at_choice)]
        return self._choose(self.people, members, situation, self.streams, greedy=False)

    def evaluate(self, members: Ints, situation: Situation, streams: Keys) -> Ints:
        return self._choose(self.people, members, situation, streams, greedy=True)

    def learn(self, members: Ints, transitions: Transitions) -> None:
        choice, forgone = self.options.action[transitions.option], transitions.forgone
        shown = self._not_shown if forgone is None or not forgone.size else np.array(forgone, order="C")
        trials = self._trials(transitions.before, choice, np.array(transitions.reward), shown)
        self.engine.run("learn", len(members), self.people, members, self.trials_learned, trials)

    def watch(self, members: Ints, demonstration: Transitions) -> None:
        for member in members:
            self.learn(np.full(len(demonstration.option), member), demonstration)

    def reasons(self, situation: Situation) -> Regressors:
        then, layout = self.people._replace(tracked=self._at_choice), self.engine.layout
        self._choose(then, np.zeros(1, np.int64), situation, self.streams.copy(), greedy=True)
        offered = self.options.action[self.options.rows(situation.option_set[0])]
        preferences = self._room[: len(offered)].copy()
        odds = np.exp(preferences - preferences.max())
        found = [("preference", preferences), ("probability", odds / odds.sum())]
        for name, labels in layout.shown(self._labels).items():
            values = layout.views(then.tracked, then.sizes)[name].reshape(tuple(map(len, labels)))
            if labels and labels[0] is self._labels:
                found += by_option(name, values[offered], *labels[1:])
            else:
                found += by_option(name, np.broadcast_to(values, (len(offered), *values.shape)), *labels)
        return found

    def state(self) -> State:
        return {
            "streams": self.streams,
            "trials_learned": self.trials_learned,
            "at_choice": self._at_choice,
            **self._tracked,
        }

    def restore(self, saved: State) -> None:
        is_format_1 = "minds" in saved
        super().restore(self._from_format_1(saved) if is_format_1 else saved)
        if is_format_1:
            self._at_choice[:] = self.people.tracked[: len(self._at_choice)]

    def _choose(
        self, people: People, members: Ints, situation: Situation, streams: Keys, greedy: bool
    ) -> Ints:
        trials = self._trials(situation, np.empty(len(members), np.int64), _NO_REWARDS, self._not_shown)
        self.engine.run(
            "choose",
            len(members),
            people,
            members,
            self.trials_learned,
            trials,
            streams,
            greedy,
            self._room,
        )
        return trials.choice

    def _trials(self, situation: Situation, choice: Ints, reward: Floats, forgone: Floats) -> Trials:
        first, count = self.options.first[situation.option_set], self.options.count[situation.option_set]
        return Trials(first, first + count, self.options.action, choice, reward, forgone)

    def _from_format_1(self, saved: State) -> State:
        """It held the built-in models as three rows each, and they never found out that they could lose."""
        rows = saved.pop("minds")
        require(
            rows.shape[1:2] == (len(_FORMAT_1_ROWS),) and np.isfinite(rows).all(),
            "snapshot: the array minds is damaged",
        )
        known = {f"tracked/{name}": rows[:, row] for row, name in enumerate(_FORMAT_1_ROWS)}
        return {name: known.get(name, np.nan_to_num(start)) for name, start in self.state().items()} | saved
