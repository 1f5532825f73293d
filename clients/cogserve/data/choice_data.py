"""Recorded choices and payoffs, in one shape whatever the files were like."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cogserve.data.codes import natural_order
from cogserve_api.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class ChoiceData:
    task: str
    labels: list[str]
    trials: pd.DataFrame
    """`participant`, `session`, `action` (a position in `labels`) and `reward`, then the `file_row` and the
    `file_trial` that each came from. A session's rows are together and in order, and so are a participant's
    sessions."""
    open: Bools | None = None  # a column for each label, where the files say what could be chosen
    forgone: Floats | None = None  # likewise, where they say what every option paid
    missed: int = 0
    columns: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    doubt: str | None = None  # why one person's options cannot be told without guessing from another's

    def rows(self, kept: Bools | slice) -> "ChoiceData":
        is_open = None if self.open is None else self.open[kept]
        forgone = None if self.forgone is None else self.forgone[kept]
        return replace(self, trials=self.trials.iloc[kept], open=is_open, forgone=forgone)

    def person_numbers(self) -> Ints:
        """For each trial, counting participants from 0."""
        return pd.factorize(self.trials.participant)[0]

    def person_starts(self) -> Ints:
        """The first trial of each participant, and then the number of trials."""
        return self._starts(self.person_numbers())

    def own_options(self) -> Bools:
        """For each participant and label, whether it was ever open."""
        starts = self.person_starts()[:-1]
        if self.open is None:
            return np.ones((len(starts), len(self.labels)), np.bool_)
        return np.logical_or.reduceat(self.open, starts)

    def by_options(self) -> Iterator["ChoiceData"]:
        """Groups who had the same options, with only those, in an order that no other rows affect."""
        patterns, pattern_of = np.unique(self.own_options(), axis=0, return_inverse=True)
        pattern_of = pattern_of[self.person_numbers()]
        for number, pattern in enumerate(patterns):
            own = self.rows(pattern_of == number)
            labels = sorted(sorted(compress(self.labels, pattern)), key=natural_order)
            kept = pd.Index(self.labels).get_indexer(pd.Index(labels))
            yield replace(
                own,
                labels=labels,
                trials=own.trials.assign(action=pd.Index(kept).get_indexer(pd.Index(own.trials.action))),
                open=None if own.open is None else own.open[:, kept],
                forgone=None if own.forgone is None else own.forgone[:, kept],
            )

    def session_starts(self) -> Ints:
        """The first trial of each session, and then the number of trials."""
        return self._starts(self.person_numbers(), pd.factorize(self.trials.session)[0])

    def _starts(self, *columns: Ints) -> Ints:
        changes = np.diff(columns).any(axis=0)
        return np.concatenate([[0], np.flatnonzero(changes) + 1, [len(self.trials)]])

    def chance_nll(self) -> Floats:
        """For each trial."""
        options = np.full(len(self.trials), len(self.labels)) if self.open is None else self.open.sum(axis=1)
        return np.asarray(np.log(options))

    def describe(self) -> str:
        totals, lengths = self.totals(), np.bincount(self.person_numbers())
        each = f"{lengths.min():,}" + f" to {lengths.max():,}" * bool(lengths.max() > lengths.min())
        lines = {
            "participants": f"{len(lengths):,} ({some_of(self.trials.participant.unique().tolist(), 4)})",
            "trials": f"{totals['trials']:,} ({each} each)",
            "choices": some_of([f"{label} {count:,}" for label, count in totals["choices"].items()]),
            "net": f"{totals['net']:,}",
            "columns": "; ".join(f"{role}: {header}" for role, header in self.columns.items()),
        }
        return "\n".join(
            [*(f"{name:<14}{text}" for name, text in lines.items()), *self.notes, *filter(None, [self.doubt])]
        )

    def totals(self) -> dict[str, Any]:
        picks = np.bincount(self.trials.action, minlength=len(self.labels))
        net = round(float(self.trials.reward.sum()), 6)
        return {
            "participants": self.trials.participant.nunique(),
            "trials": len(self.trials),
            "choices": dict(zip(self.labels, picks.tolist(), strict=True)),
            "net": int(net) if net.is_integer() else net,
            "missed": self.missed,
        }


def some_of(names: list[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
