"""The Iowa Gambling Task (Bechara et al. 1994)."""

import numpy as np

from cogserve_api.arrays import TERMINATED, Floats, Ints, Keys
from cogserve_api.errors import require
from cogserve_api.options import OptionTable
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_services.interfaces import Outcome, Situation, State, Task
from cogserve_services.streams import open_streams, uniforms
from cogserve_specs.tasks.iowa import IowaSpec

BLOCK = 10


class Iowa(Task[IowaSpec]):
    def __init__(self, spec: IowaSpec, keys: Keys) -> None:
        decks = spec.cards()
        self.labels = list(decks)
        self.shuffle, self.run_out = spec.shuffle, spec.closes_empty_decks()
        self.length = np.array([len(cards) for cards in decks.values()])
        self.cards = np.zeros((len(decks), self.length.max(), 2))  # a win and a loss each
        for deck, cards in enumerate(decks.values()):
            self.cards[deck, : len(cards)] = [(win, 0.0 - abs(loss)) for win, loss in cards]
        self.advantageous = self.cards.sum(axis=(1, 2)) > 0
        nets = [win - abs(loss) for cards in decks.values() for win, loss in cards]
        self.info = TaskInfo(
            actions=self.labels,
            outcomes=["win", "loss"],
            measures=["advantageous", *(f"share_{label}" for label in self.labels)],
            max_steps=spec.trials,
            reward_low=min(nets),
            reward_high=max(nets),
            reward_unit=100,
        )
        self.options = OptionTable(self.info)
        self.options.add(self.labels)
        self.streams = open_streams(keys, "shuffle")
        self.drawn = np.zeros((len(keys), len(decks)), np.int64)
        self.order = np.tile(np.arange(self.length.max(), dtype=np.int16), (len(keys), len(decks), 1))

    def reset(self, members: Ints, cases: Ints | None) -> None:
        self.drawn[members] = 0
        for deck in range(len(self.labels)):
            self._shuffle(members, deck)

    def observe(self, members: Ints) -> Situation:
        option_set = np.zeros(len(members), np.int64)
        if self.run_out:
            has_cards = self.drawn[members] < self.length
            short = np.flatnonzero(~has_cards.all(axis=1))
            patterns, pattern_of = np.unique(has_cards[short], axis=0, return_inverse=True)
            sets = [self.options.add([self.labels[deck] for deck in np.flatnonzero(row)]) for row in patterns]
            option_set[short] = np.array(sets, np.int64)[pattern_of]
        return Situation(np.empty((len(members), 0)), option_set)

    def step(self, members: Ints, option: Ints) -> Outcome:
        deck = self.options.action[option]
        place = self.drawn[members, deck] % self.length[deck]
        win_and_loss = self.cards[deck, self.order[members, deck, place]]
        self.drawn[members, deck] += 1
        emptied = place == self.length[deck] - 1
        for empty in np.unique(deck[emptied]):
            self._shuffle(members[emptied & (deck == empty)], empty)
        over = self.drawn[members].sum(axis=1) >= self.info.max_steps
        return Outcome(win_and_loss.sum(axis=1), over * np.uint8(TERMINATED), outcomes=win_and_loss)

    def measure(self, members: Ints) -> Floats:
        drawn = self.drawn[members]
        return np.column_stack([drawn[:, self.advantageous].sum(axis=1), drawn]) / self.info.max_steps

    def state(self) -> State:
        return {"streams": self.streams, "drawn": self.drawn, "order": self.order}

    def restore(self, saved: State) -> None:
        super().restore(saved)
        require(
            0 <= self.order.min() <= self.order.max() < self.length.max(), "snapshot: it names unknown cards"
        )

    def _shuffle(self, members: Ints, deck: int) -> None:
        if self.shuffle != "none":
            length = self.length[deck]
            block = np.arange(length) // BLOCK if self.shuffle == "blocks" else 0
            self.order[members, deck, :length] = np.argsort(block + uniforms(self.streams, members, length))
