"""Ways to combine players: which of the recorded steps each member is shown."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cogserve.demonstrations import review
from cogserve.demonstrations.reading import Reader, Recordings
from cogserve.demonstrations.steps import IDLE, Steps
from cogserve_api.arrays import GOES_ON, TERMINATED, Bools, Ints, Keys
from cogserve_specs.agents.priming import Priming
from cogserve_specs.base import InputError


@dataclass(frozen=True)
class Selection:
    reader: Reader
    recordings: Recordings
    priming: Priming
    discount: float = 0
    """If not 0, steps are shown with their returns, which a sample would not let the agent add up."""

    def lessons(self, participant: Ints, keys: Keys) -> Iterator[tuple[Ints, Steps]]:
        """Groups of members, each with what it is shown. That depends on no member but itself."""
        steps, everyone = self._of_named_players(), np.arange(len(keys))
        teams = [(everyone, steps)]
        if self.priming.combine in ("one", "one_informed"):
            players = np.unique(steps.player)
            teacher = players[(participant - 1) % len(players)]
            teams = [(everyone[teacher == each], steps[steps.player == each]) for each in np.unique(teacher)]
        for members, recorded in teams:
            usable = self._usable(recorded)
            if draws := self._draws(usable):
                for member in members:
                    chance = np.random.default_rng(int(keys[member]))
                    rows = np.concatenate(
                        [chance.choice(pool, count, replace=False) for pool, count in draws]
                    )
                    yield everyone[[member]], self._mirrored(usable[np.sort(rows)])
            else:
                yield members, self._mirrored(usable)

    @property
    def _is_informed(self) -> bool:
        """On independent trials a bad outcome teaches as much as a good one, so nothing is left out."""
        return self.priming.combine in ("informed", "one_informed") and self.reader.task.sequential

    def _of_named_players(self) -> Steps:
        steps, names, wanted = self.recordings.steps, self.recordings.players, self.priming.players
        if absent := sorted(set(wanted or ()) - set(names)):
            known = ", ".join(list(dict.fromkeys(names))[:20])
            raise InputError(f"priming.players: the demonstrations have no {absent[0]!r}; they have {known}")
        return steps[np.isin(names, wanted)[steps.player]] if wanted else steps

    def _usable(self, steps: Steps) -> Steps:
        ends = steps.episode_ends()
        last = np.repeat(ends - 1, np.diff(ends, prepend=0))
        near_a_fall = (steps.ending[last] == TERMINATED) & (
            last - np.arange(len(steps)) < self.priming.drop_last
        )
        kept = (steps.choice != IDLE) & ~near_a_fall
        if not kept.any():
            why = "priming.drop_last leaves none" if (steps.choice != IDLE).any() else "no key is ever held"
            player = self.recordings.players[steps.player[0]]
            raise InputError(f"the demonstrations of {player!r} have no step to show: {why}")
        if self._is_informed and (informed := kept & self._informed(steps)).any():
            kept = informed
        return (steps.as_returns(self.discount) if self.discount else steps)[kept]

    def _draws(self, steps: Steps) -> list[tuple[Ints, int]]:
        """Pools of rows, each with how many a member draws from it; none where all are shown."""
        if self.priming.combine == "share":
            pools = [np.flatnonzero(steps.player == player) for player in np.unique(steps.player)]
            return [(pool, math.ceil(len(pool) / len(pools))) for pool in pools]
        if self._is_informed and len(steps) > self.priming.steps:
            return [(np.arange(len(steps)), self.priming.steps)]
        return []

    def _informed(self, steps: Steps) -> Bools:
        """The steps that pass the review or, where it does not apply, the better half of the episodes."""
        if self._is_endurance(steps):
            seen, offered = self._mirrored(steps), len(self.reader.task.actions)
            options = self.reader.options
            action = np.where(
                seen.choice == IDLE, offered, options.action[options.first[seen.before_set] + seen.choice]
            )
            trusted = self.reader.conventions.balancing
            helpful = review.helpful(seen.before, action, seen.after, seen.after_known, offered, trusted)
            if helpful is not None:
                return helpful[: len(steps)]
        episode = np.unique(steps.episode, return_inverse=True)[1]
        returns = np.bincount(episode, steps.reward)
        better: Bools = (returns >= np.median(returns))[episode]
        return better

    def _is_endurance(self, steps: Steps) -> bool:
        """Whether the state is continuous, and every step pays the same for as long as the episode lasts."""
        task = self.reader.task
        continuous = all(feature.continuous for feature in task.observation)
        if not (task.actions and continuous and 0 < len(task.observation) <= review.MOST_FEATURES):
            return False
        pay = np.unique(steps.reward[steps.ending == GOES_ON])
        return self.reader.conventions.balancing or bool(len(pay) == 1 and steps.reward.max() == pay[0] > 0)

    def _mirrored(self, steps: Steps) -> Steps:
        """The steps followed by their reflections, if the task has any and they are wanted."""
        opposites, options = self.reader.conventions.opposites, self.reader.options
        if not (opposites and self.priming.mirror):
            return steps
        choice = steps.choice.copy()
        for number in np.unique(steps.before_set):
            labels = options.labels[options.rows(number)]
            for position, label in enumerate(labels):
                opposite = opposites.get(label, label)
                if opposite not in labels:
                    return steps
                choice[(steps.before_set == number) & (steps.choice == position)] = labels.index(opposite)
        return Steps.joined([steps, replace(steps, before=-steps.before, choice=choice, after=-steps.after)])
