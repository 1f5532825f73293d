"""Ways to combine players: which of the recorded steps each member is shown."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cogserve.priming.informed import Informed
from cogserve.priming.reading import Reader, Recordings
from cogserve.priming.reflection import with_reflections
from cogserve.priming.steps import IDLE, RecordedSteps
from cogserve_api.arrays import Bools, Floats, Ints, Keys
from cogserve_specs.agents.priming import Priming
from cogserve_specs.base import InputError


@dataclass(frozen=True)
class Selection:
    reader: Reader
    recordings: Recordings
    priming: Priming
    discount: float = 0
    """If not 0, steps are shown with their returns, which a sample would not let the agent add up."""

    def lessons(self, participant: Ints, keys: Keys) -> Iterator[tuple[Ints, RecordedSteps]]:
        """Groups of members, each with what it is shown. That depends on no member but itself."""
        for team, members in self._teams(participant, keys).items():
            usable, weight = self._usable(self.recordings.of(team))
            if draws := self._draws(usable, weight):
                for member in members:
                    chance = np.random.default_rng(int(keys[member]))
                    rows = [chance.choice(pool, count, replace=False, p=odds) for pool, count, odds in draws]
                    yield np.array([member]), self._mirrored(usable[np.sort(np.concatenate(rows))])
            else:
                yield np.array(members), self._mirrored(usable)

    @cached_property
    def players(self) -> list[int]:
        """Those in use."""
        names, wanted = self.recordings.players, self.priming.players
        if absent := sorted(set(wanted or ()) - set(names)):
            known = ", ".join(list(dict.fromkeys(names))[:20])
            raise InputError(f"priming.players: the demonstrations have no {absent[0]!r}; they have {known}")
        return [player for player, name in enumerate(names) if not wanted or name in wanted]

    @cached_property
    def informed(self) -> Informed | None:
        """On independent trials a bad outcome teaches as much as a good one, so nothing is left out."""
        wanted = self.priming.combine in ("informed", "one_informed") and self.reader.task.sequential
        return Informed(self.reader, self.recordings, self._mirrored) if wanted else None

    def _teams(self, participant: Ints, keys: Keys) -> dict[tuple[int, ...], list[int]]:
        """The members who learn from each set of players."""
        players, size = self.players, self.priming.teachers
        if size and size > len(players):
            raise InputError(f"priming.teachers: there are only {len(players)} players to draw {size} from")
        if self.priming.combine in ("one", "one_informed"):
            teams = [(players[(number - 1) % len(players)],) for number in participant]
        elif size:
            drawn = (
                np.random.default_rng([int(key), size]).choice(players, size, replace=False) for key in keys
            )
            teams = [tuple(sorted(team.tolist())) for team in drawn]
        else:
            return {tuple(players): list(range(len(keys)))}
        members: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for member, team in enumerate(teams):
            members[team].append(member)
        return members

    def _usable(self, steps: RecordedSteps) -> tuple[RecordedSteps, Floats]:
        """The steps that may be shown, and the weight of each in a sample."""
        self._check_some(steps, steps.choice != IDLE, "no key is ever held")
        early = ~steps.near_a_fall(self.priming.drop_last)
        self._check_some(steps, early & (steps.choice != IDLE), "priming.drop_last leaves none")
        weight = np.ones(len(steps))
        if self.informed:
            prompt, evidence = self.informed.weighed(steps)
            if (early & (prompt.choice != IDLE) & (evidence > 0)).any():  # or else all is shown as recorded
                steps, weight = prompt, evidence
        kept = early & (steps.choice != IDLE) & (weight > 0)
        return (steps.as_returns(self.discount) if self.discount else steps)[kept], weight[kept]

    def _check_some(self, steps: RecordedSteps, kept: Bools, why: str) -> None:
        if not kept.any():
            player = self.recordings.players[steps.player[0]]
            raise InputError(f"the demonstrations of {player!r} have no step to show: {why}")

    def _draws(self, steps: RecordedSteps, weight: Floats) -> list[tuple[Ints, int, Floats | None]]:
        """Pools of rows, each with how many a member draws and by what odds; none where all are shown."""
        if self.priming.combine == "share":
            pools = [np.flatnonzero(steps.player == player) for player in np.unique(steps.player)]
            return [(pool, math.ceil(len(pool) / len(pools)), None) for pool in pools]
        if self.informed and len(steps) > self.priming.steps:
            return [(np.arange(len(steps)), self.priming.steps, weight / weight.sum())]
        return []

    def _mirrored(self, steps: RecordedSteps) -> RecordedSteps:
        mirror = self.reader.conventions.mirror
        return (
            with_reflections(steps, mirror, self.reader.options) if mirror and self.priming.mirror else steps
        )
