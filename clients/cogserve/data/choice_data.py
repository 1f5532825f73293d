"""The record of recorded trials, in one shape whatever the files and the task were like."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cogserve.data.codes import naturally_sorted
from cogserve.wording import some_of
from cogserve_api.arrays import AnyArray, Bools, Floats, Ints
from cogserve_api.features import STIMULUS, Words, worded
from cogserve_api.v1.play_pb2 import Feature, TaskInfo

BY_OPTION = ("open", "forgone", "payoffs", "means", "best")


@dataclass(frozen=True)
class ChoiceData:
    """A row for each decision. The arrays have a column for each label, or are None if files are silent."""

    task: str
    labels: list[str]
    trials: pd.DataFrame
    """`participant`, `session`, `action` (a position in `labels`) and `reward`, then the `file_row` and the
    `file_trial` that each came from. A session's rows are together and in order, and so are a participant's
    sessions. With `feedback`, a reward was shown only where that is true, and elsewhere may be NaN. With
    `ended`, a choice leads on to the next row wherever that is false. A `condition` divides each person's
    sessions, and a `payoff_unit` takes the place of the task's own."""
    open: Bools | None = None  # what could be chosen; on a forced trial, only one option
    forgone: Floats | None = None  # the payoffs that were shown, chosen or not, and NaN for the others
    missed: int = 0
    columns: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    doubt: str | None = None  # why one person's options cannot be told without guessing from another's
    observation: pd.DataFrame | None = None
    """What was shown, such as `stimulus` and `set_size`. Words are categorical, in the order of numbering."""
    attributes: Mapping[str, Floats] = field(default_factory=dict)  # numbers shown for each option, by name
    people: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Indexed by participant, the files' other columns that are constant within each, such as `group`."""
    id_type: str | None = None  # of a DataFrame's ids, if they were numbers

    # The design, which people did not see. Only predictive checks use it.
    payoffs: Floats | None = None  # what each option would have paid
    means: Floats | None = None  # what each pays on average
    best: Bools | None = None  # the right choices
    outcomes: Sequence[str] = ()  # if these are named, `payoffs` and `means` have a column for each of them

    def rows(self, kept: Bools | Ints | slice) -> "ChoiceData":
        observation = None if self.observation is None else self.observation.iloc[kept]
        return self._with_arrays(
            lambda each: each[kept], trials=self.trials.iloc[kept], observation=observation
        )

    def _with_arrays(self, change: Callable[[AnyArray], AnyArray], **others: Any) -> "ChoiceData":
        arrays: dict[str, Any] = {
            name: change(each) for name in BY_OPTION if (each := getattr(self, name)) is not None
        }
        attributes = {name: change(values) for name, values in self.attributes.items()}
        return replace(self, attributes=attributes, **arrays, **others)

    def observed(self) -> dict[str, pd.Series]:
        return (
            {}
            if self.observation is None
            else {str(name): self.observation[name] for name in self.observation}
        )

    def stimuli(self) -> list[str]:
        return list(self.observed()[STIMULUS].cat.categories) if STIMULUS in self.observed() else []

    def stimulus_numbers(self) -> Ints:
        """For each trial, a position in `stimuli`, or 0 where there are none."""
        if not self.stimuli():
            return np.zeros(len(self.trials), np.int64)
        return np.asarray(self.observed()[STIMULUS].cat.codes, np.int64)

    def offered(self) -> Bools:
        return np.broadcast_to(True, (len(self.trials), len(self.labels))) if self.open is None else self.open

    def is_free(self) -> Bools:
        """For each trial, whether there was a choice to make."""
        return np.asarray(self.offered().sum(axis=1) > 1)

    def shown_rewards(self) -> Floats:
        """NaN where feedback was withheld."""
        return np.where(self.trials.get("feedback", True), self.trials.reward, np.nan)

    def shown_whatever_the_choice(self) -> Floats | None:
        """`forgone`, without the trials that showed only the chosen option's payoff."""
        if self.forgone is None:
            return None
        is_other = np.arange(len(self.labels)) != self.trials.action.to_numpy()[:, None]
        return np.where((is_other & ~np.isnan(self.forgone)).any(axis=1, keepdims=True), self.forgone, np.nan)

    def task_info(self) -> TaskInfo:
        """What a learner is told of the task, short of the size of its payoffs."""
        return TaskInfo(
            observation=[
                worded(name, values.cat.categories) if values.dtype == "category" else Feature(name=name)
                for name, values in self.observed().items()
            ],
            attributes=[Feature(name=name) for name in self.attributes],
            actions=self.labels,
            sequential="ended" in self.trials,
            forgone=self.forgone is not None,
            withheld="feedback" in self.trials,
        )

    def observation_codes(self) -> Floats:
        """As learners take it, with a column for each feature."""
        columns = [
            Words.of(list(values.cat.categories)).codes[values.cat.codes]
            if values.dtype == "category"
            else values
            for values in self.observed().values()
        ]
        return np.array(columns, np.float64).reshape(len(columns), len(self.trials)).T

    def person_numbers(self) -> Ints:
        """For each trial, counting participants from 0."""
        return pd.factorize(self.trials.participant)[0]

    def person_starts(self) -> Ints:
        """The first trial of each participant, and then the number of trials."""
        return self._starts(self.person_numbers())

    def in_parts(self, trials: int) -> Iterator["ChoiceData"]:
        """Whole people, with about so many trials in each part."""
        starts = self.person_starts()
        edges = starts[np.unique(starts[:-1] // trials, return_index=True)[1]]
        return (self.rows(slice(first, end)) for first, end in pairwise([*edges, starts[-1]]))

    def own_options(self) -> Bools:
        """For each participant and label, whether it was ever open."""
        starts = self.person_starts()[:-1]
        if self.open is None:
            return np.ones((len(starts), len(self.labels)), np.bool_)
        return np.logical_or.reduceat(self.open, starts)

    def by_design(self) -> Iterator["ChoiceData"]:
        """Groups who had the same options and stimuli, with only those, in an order of their own."""
        starts, own_options = self.person_starts(), self.own_options()
        met = map(np.unique, np.split(self.stimulus_numbers(), starts[1:-1]))
        designs = [
            options.tobytes() + stimuli.tobytes() for options, stimuli in zip(own_options, met, strict=True)
        ]
        group_of = pd.factorize(pd.Series(designs))[0]
        stimuli = np.array(self.stimuli() or [""], object)
        for rows in self.trials.groupby(group_of.repeat(np.diff(starts))).indices.values():
            own = self.rows(np.asarray(rows))
            labels = list(compress(self.labels, own.own_options()[0]))
            shown = list(filter(None, stimuli[np.unique(own.stimulus_numbers())]))
            yield own.numbered(naturally_sorted(labels), naturally_sorted(shown))

    def numbered(self, labels: list[str], stimuli: list[str]) -> "ChoiceData":
        """With these options and stimuli, in this order. They must include all that were chosen or shown."""
        kept, observation = pd.Index(self.labels).get_indexer(pd.Index(labels)), self.observation
        if observation is not None and stimuli:
            observation = observation.assign(**{STIMULUS: observation[STIMULUS].cat.set_categories(stimuli)})
        trials = self.trials.assign(action=pd.Index(kept).get_indexer(pd.Index(self.trials.action)))
        data = self._with_arrays(
            lambda each: each[:, kept], labels=labels, trials=trials, observation=observation
        )
        return replace(data, payoffs=self.payoffs, means=self.means) if self.outcomes else data

    def session_starts(self) -> Ints:
        """The first trial of each session, and then the number of trials."""
        return self._starts(self.person_numbers(), pd.factorize(self.trials.session)[0])

    def _starts(self, *columns: Ints) -> Ints:
        changes = np.diff(columns).any(axis=0)
        return np.concatenate([[0], np.flatnonzero(changes) + 1, [len(self.trials)]])

    def chance_nll(self) -> Floats:
        """For each trial."""
        return np.asarray(np.log(self.offered().sum(axis=1)))

    def describe(self) -> str:
        totals, lengths = self.totals(), np.bincount(self.person_numbers())
        each = " to ".join(f"{length:,}" for length in sorted({lengths.min(), lengths.max()}))
        lines = {
            "participants": f"{len(lengths):,} ({some_of([*map(str, self.trials.participant.unique())], 4)})",
            "decisions" if "ended" in self.trials else "trials": f"{totals['trials']:,} ({each} each)",
            "choices": some_of([f"{label} {count:,}" for label, count in totals["choices"].items()]),
            "net": f"{totals['net']:,}",
            "columns": "; ".join(f"{role}: {header}" for role, header in self.columns.items()),
        }
        if len(self.people.columns):
            lines["each person"] = some_of([str(column)[:40] for column in self.people.columns])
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
