"""One person's way through a study's episodes."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cogserve.browser.people import Person, Row
from cogserve.browser.shown import ShownTask
from cogserve.playing.loop import Turn
from cogserve.running.trial_log import TrialLog
from cogserve.running.trial_table import set_named
from cogserve.transport.cohorts import Environment
from cogserve.transport.connections import Services
from cogserve_api.features import Words
from cogserve_api.options import digest
from cogserve_specs.base import InputError
from cogserve_specs.recording import RecordingSpec, StudyCondition

_ONLY = _FIRST = np.zeros(1, np.int64)
_PICTURES = 312  # that the page can draw


class Game(NamedTuple):
    """Episodes on one copy of the task. Where it has cases to deal, a whole phase is one game."""

    phase: str
    first: int  # its first episode's number in the phase
    episodes: int
    before: int  # the episodes of all earlier games


class Choice(NamedTuple):
    label: str
    seconds: float | None  # None where the choice was not to respond


class Course:
    """What the people of one condition play. They share its option sets."""

    def __init__(self, spec: RecordingSpec, condition: StudyCondition, services: Services) -> None:
        self.condition, self.tasks = condition, services[condition.task.service]
        with Environment(self.tasks, condition.task, np.zeros(1, np.uint64)) as rehearsal:
            first, log = rehearsal.reset(_ONLY, 1), TrialLog(rehearsal, _ONLY, _ONLY)
            log.add(Turn(first, _FIRST, rehearsal.act(_ONLY, _FIRST)[0]))
            log.rows()  # so that all is compiled and loaded before anyone waits
        self.task, self.options = rehearsal.task, rehearsal.options
        self.shown, self.phases = ShownTask(condition.task, self.task), spec.phases(self.task.cases)
        self.words = {each.name: Words.of(each.labels) for each in self.task.observation if each.labels}
        self.games: list[Game] = []
        played = 0
        for phase, count in self.phases.items():
            length = count if self.task.cases else 1
            for first_episode in range(1, count + 1, max(length, 1)):
                self.games.append(Game(phase, first_episode, length, played))
                played += length

    def game_after(self, episodes: int) -> Game | None:
        return next((game for game in self.games if episodes < game.before + game.episodes), None)

    def rows_of_set(self, name: str) -> list[Row]:
        """Its rows of `option_sets.parquet`."""
        labels, attributes = set_named(self.options, name)
        described = [feature.name for feature in self.task.attributes]
        options = zip(labels, attributes.tolist(), strict=True)
        return [
            {"options": name, "choice": label, **dict(zip(described, values, strict=True))}
            for label, values in options
        ]


class Sitting:
    """It starts where the person left off: the same draws come again, so saved choices can be replayed."""

    def __init__(self, course: Course, person: Person) -> None:
        self.course, self.person = course, person
        self._environment: Environment | None = None
        self._log: TrialLog | None = None  # of the trial that is under way
        self._timing: list[Row] = []
        self._start_game(person.episodes_played)
        if self.game:
            try:
                for episode in person.choices[self.game.before :]:
                    for label in episode:
                        self._step(label)
            except BaseException:
                self.close()
                raise

    @property
    def place(self) -> tuple[int, int]:
        """The episodes that have ended, and the steps of the next."""
        return self._episodes, self._steps

    def view(self) -> dict[str, Any] | None:
        """What the page shows before the next choice, or None once all is played."""
        if not self.game:
            return None
        course, values, seen = self.course, self._view.observation[0], {}
        for feature, value in zip(course.task.observation, values, strict=True):
            words = course.words.get(feature.name)
            seen[feature.name] = feature.labels[words.places(value[None])[0]] if words else float(value)
        rows = course.options.offered(self._view)
        offered = (course.options.labels[rows], course.options.attributes[rows])
        return course.shown.view(seen, *offered, self._pictures) | {
            "place": self.place,
            "game": self.game.before,
            "phase": self.game.phase,
            "episode": self._episode_in_phase(),
            "episodes": course.phases[self.game.phase],
            "steps": self._steps,
            "points": self._points,
        }

    def act(self, choices: Sequence[Choice], speed: float) -> list[Row]:
        """The rows of the trial that these choices finish, if they do. In real time a trial is an episode."""
        is_real_time, episodes = self.course.shown.is_real_time, self._episodes
        if not self._environment or (len(choices) > 1 and not is_real_time):
            raise InputError("That choice is not open.")
        for label, seconds in choices:
            self._log = self._log or TrialLog(
                self._environment, np.array([self._episode_in_phase()]), np.array([self._steps])
            )
            self._log.add(self._step(label))
            self._timing.append({"response_time": seconds} | ({"speed": speed} if is_real_time else {}))
            if not is_real_time or self._episodes > episodes:
                return self._finish_trial()
        return []

    def close(self) -> None:
        if self._environment:
            self._environment.__exit__()
        self._environment = None

    def _finish_trial(self) -> list[Row]:
        assert self.game and self._log
        who = {"condition": self.person.condition, "participant": self.person.code, "phase": self.game.phase}
        rows = [
            who | without_nan(row) | timing
            for row, timing in zip(self._log.rows(), self._timing, strict=True)
        ]
        if self._episodes == self.game.before + self.game.episodes:
            self._start_game(self._episodes)
        self._log, self._timing = None, []
        return rows

    def _start_game(self, episodes_played: int) -> None:
        """Go to the beginning of the game that holds the next episode."""
        self.close()
        course, person = self.course, self.person
        self.game = game = course.game_after(episodes_played)
        self._episodes, self._steps, self._points = game.before if game else episodes_played, 0, 0.0
        if game:
            key = digest(repr((person.seed, person.code, game.phase, game.first)).encode())
            keys = np.array([key], np.uint64)
            self._environment = Environment(course.tasks, course.condition.task, keys, options=course.options)
            self._view = self._environment.reset(_ONLY, game.episodes)
            self._pictures = self._deal_pictures(game)

    def _deal_pictures(self, game: Game) -> dict[str, int]:
        """Neighbouring numbers look most unlike, and each game goes on to new ones."""
        if not (stimuli := self.course.shown.pictured):
            return {}
        key = digest(repr((self.person.seed, self.person.code, "pictures")).encode())
        first = key % _PICTURES + game.before * len(stimuli)
        if self.course.condition.task.kind == "go_nogo":  # other tasks shuffle the payoffs themselves
            stimuli = sorted(stimuli, key=lambda name: digest(repr((key, game.before, name)).encode()))
        return {name: (first + place) % _PICTURES for place, name in enumerate(stimuli)}

    def _episode_in_phase(self) -> int:
        assert self.game
        return self.game.first + self._episodes - self.game.before

    def _step(self, label: str) -> Turn:
        assert self._environment
        labels = self.course.options.labels[self.course.options.offered(self._view)]
        if label not in labels:
            raise InputError("That choice is not open.")
        before, position = self._view, np.array([labels.index(label)])
        feedback, self._view, _ = self._environment.act(_ONLY, position)
        if feedback.withheld is None or not feedback.withheld[0]:
            self._points += feedback.reward.item()
        self._steps += 1
        if feedback.final:
            self._episodes, self._steps = self._episodes + 1, 0
        return Turn(before, position, feedback)


def without_nan(row: Row) -> Row:
    """JSON has no NaN."""
    return {
        name: None if isinstance(value, float) and math.isnan(value) else value for name, value in row.items()
    }
