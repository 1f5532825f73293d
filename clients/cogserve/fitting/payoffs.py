"""The task that each person faced, rebuilt from the data, since a file seldom says which schedule it used."""

import math
from collections import defaultdict
from typing import TypeAlias

import numpy as np

from cogserve.data.choice_data import ChoiceData
from cogserve_api.arrays import TERMINATED, Floats, Ints, pack
from cogserve_api.options import OptionTable
from cogserve_api.v1.environment_pb2 import ActResponse
from cogserve_api.v1.play_pb2 import Feedback, Situation, TaskInfo
from cogserve_specs.tasks.iowa import IowaSpec

Piles: TypeAlias = list[list[float]]
"""What each option paid in one session, in order."""

_DONORS = 300
_ALIKE = 0.8


def rebuild_cards(data: ChoiceData, sessions: Ints) -> Floats:
    """For each of the sessions, what each option pays at its first pick, its second, and so on.

    A session's own payoffs come first. Later ones come from sessions that met the same payoffs and went
    further, or from a published deck that did; after that, the pile starts again.
    """
    starts = data.session_starts()
    action = data.trials.action.to_numpy()
    reward = data.trials.reward.to_numpy()
    spans = [slice(starts[session], starts[session + 1]) for session in sessions]
    cards = np.zeros((len(spans), len(data.labels), np.diff(starts)[sessions].max()))
    if data.forgone is not None:  # all is known, trial by trial
        for row, span in enumerate(spans):
            cards[row, :, : span.stop - span.start] = data.forgone[span].T
        return cards
    own = [
        [reward[span][action[span] == option].tolist() for option in range(len(data.labels))]
        for span in spans
    ]
    donors = own[:: math.ceil(len(own) / _DONORS)] + _published(data)
    donated = [_payoffs(piles) for piles in donors]
    for row, piles in enumerate(own):
        met = _payoffs(piles)
        shared = np.array([len(met & theirs) for theirs in donated])
        likeness = shared / len(met) + 0.1 * shared / np.array([len(theirs) for theirs in donated])
        order = np.argsort(-likeness, kind="stable")
        for option, pile in enumerate(piles):
            for rank, donor in enumerate(order):
                if pile and (rank >= 30 or likeness[donor] < _ALIKE):
                    break
                pile = pile + donors[donor][option][len(pile) :]
            cards[row, option] = np.resize(pile or [reward.mean()], cards.shape[2])
    return cards


def _payoffs(piles: Piles) -> set[tuple[int, float]]:
    return {(option, payoff) for option, pile in enumerate(piles) for payoff in pile}


def _published(data: ChoiceData) -> list[Piles]:
    if data.task != "iowa":
        return []
    schedules = [defaultdict(list, IowaSpec(decks=name).cards()) for name in ("bechara1994", "bechara2000")]
    piles = [
        [[win - abs(loss) for win, loss in decks[label]] for label in data.labels] for decks in schedules
    ]
    return [each for each in piles if any(each)]


class RebuiltTask:
    """Stands in for an environment service in the episode loop. Each lane replays one row of `cards`."""

    def __init__(self, task: TaskInfo, cards: Floats, row: Ints, lengths: Ints) -> None:
        self.task, self.size, self.options = task, len(row), OptionTable(task)
        self.cards, self.row, self.lengths = cards, row, lengths
        self.options.add(task.actions)
        self.picks = np.zeros((self.size, len(task.actions)), np.int64)

    def reset(self, members: Ints, episodes: int, cases: Ints | None = None) -> Situation:
        self.picks[members] = 0
        return self._situation(members)

    def act(self, members: bytes, choices: bytes) -> ActResponse:
        lane, action = np.frombuffer(members, np.int32).astype(np.int64), np.frombuffer(choices, np.int32)
        trial = self.picks[lane].sum(axis=1)
        card = trial if self.task.forgone else self.picks[lane, action]
        self.picks[lane, action] += 1
        over = trial + 1 >= self.lengths[lane]
        feedback = Feedback(
            members=members,
            reward=pack(self.cards[self.row[lane], action, card], np.float64),
            ending=pack(over * TERMINATED, np.uint8),
            forgone=pack(self.cards[self.row[lane], :, trial], np.float64) if self.task.forgone else b"",
            final=self._situation(lane[over]),
        )
        return ActResponse(feedback=feedback, situation=self._situation(lane[~over]))

    def _situation(self, lanes: Ints) -> Situation:
        return Situation(members=pack(lanes, np.int32), option_sets=self.options.pack(np.zeros_like(lanes)))
