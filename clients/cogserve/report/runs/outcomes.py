"""How each condition of a run did, which did best, and which can't be told apart from it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cogserve.report.page import number, with_interval
from cogserve.report.runs.conditions import condition_labels, factors_of
from cogserve.storage.results import Results
from cogserve.storage.summary import bounds_of, intervals
from cogserve.wording import listed
from cogserve_api.arrays import Bools, Floats, Ints

_DECIDING = ("learned", "perturbations", "accuracy", "score", "return")
"""The first of these that a run has, and that varies, says which condition is best."""
_IN_WORDS = {"learned": "share of networks that learned", "perturbations": "mean number of perturbations"}


@dataclass(frozen=True)
class Outcome:
    measure: str
    phase: str
    tested: bool  # whether it is of each participant's last test, or else of the whole phase
    values: Floats  # by condition and participant

    @cached_property
    def estimates(self) -> tuple[Floats, Floats, Floats]:
        """Each condition's mean, then the low and high ends of its interval."""
        return intervals(self.values, bounds_of(self.measure, self.values))

    @property
    def mean(self) -> Floats:
        return self.estimates[0]

    @property
    def varies(self) -> bool:
        return bool((self.values != self.values.flat[0]).any())

    @property
    def sign(self) -> int:
        """1 where more is better."""
        return -1 if self.measure == "perturbations" else 1

    def text(self, condition: int) -> str:
        return with_interval(*(each[condition] for each in self.estimates))


class Run:
    """Conditions count from 0 here."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.factors, self.labels = factors_of(results.manifest), condition_labels(results.manifest)
        self.participants: int = results.manifest["spec"]["participants"]
        self.phases: list[str] = list(results.participants["phase"].unique())
        self.outcomes: dict[str, Outcome] = {}
        for each in self._outcomes():
            name = f"last_test_{each.measure}" if each.tested else each.measure
            if len(self.phases) > 1:
                name = f"{each.phase}_{name}"
            while name in self.outcomes:
                name += "_"
            self.outcomes[name] = each

    @cached_property
    def headline(self) -> str:
        """The name of the outcome by which conditions are ranked. It is of the end of the run."""
        last = {
            each.measure: name  # a last test comes after the mean, and takes its place
            for name, each in self.outcomes.items()
            if each.phase == self.phases[-1] and not np.isnan(each.mean).any()
        }
        deciding = [last[measure] for measure in _DECIDING if measure in last]
        if len(self.labels) == 1:
            return deciding[0]
        return next((name for name in deciding if self.outcomes[name].varies), deciding[0])

    @cached_property
    def order(self) -> Ints:
        """The best first."""
        outcome = self.outcomes[self.headline]
        return np.argsort(-outcome.sign * outcome.mean, kind="stable")

    @property
    def best(self) -> int:
        return int(self.order[0])

    @cached_property
    def gaps(self) -> tuple[Floats, Floats, Floats]:
        """How far each is behind the best. The intervals hold together with 95% confidence (Bonferroni).

        Participants are paired by number, because agents that are compared meet the same draws.
        """
        outcome, comparisons = self.outcomes[self.headline], max(1, len(self.labels) - 1)
        behind = outcome.sign * (outcome.values[self.best] - outcome.values)
        return intervals(behind, level=1 - 0.05 / comparisons)

    @cached_property
    def close(self) -> Bools:
        """For each condition, whether it can't be told apart from the best. The best is not one of them."""
        return np.asarray(~(self.gaps[1] > 0) & (np.arange(len(self.labels)) != self.best))

    def answer(self) -> str:
        outcome, best = self.outcomes[self.headline], self.best
        what = _IN_WORDS.get(outcome.measure, f"mean {outcome.measure}")
        if outcome.tested:
            what += " in the last test"
        if len(self.phases) > 1:
            what += f" of the phase {outcome.phase}"
        value = outcome.text(best) + self._while_learning(outcome)
        if len(self.labels) == 1:
            return f"With {self.labels[0]}, the {what} is {value}."
        if np.ptp(outcome.mean) == 0:
            return f"No condition is ahead: in each, the {what} is {number(outcome.mean[0])}."
        most, gap = "highest" if outcome.sign > 0 else "lowest", number(self.gaps[0][self.order[1]])
        first = f"The {what} is {most} with {self.labels[best]}, at {value}."
        close = [self.labels[each] for each in self.order[self.close[self.order]]]
        if self.participants == 1:
            return f"{first} It leads by {gap}, but one participant in each can't tell conditions apart."
        if close:
            lead = f"leads by {gap}" if gap != "0" else "shares the lead"
            return f"{first} It {lead}, and can't be told apart from {listed(close, 'or')}."
        others = ", and is clearly ahead of all" if len(self.labels) > 2 else ", which is a clear difference"
        return f"{first} It leads {self.labels[self.order[1]]} by {gap}{others}."

    def _while_learning(self, tested: Outcome) -> str:
        for each in self.outcomes.values():
            if tested.tested and (each.measure, each.phase) == (tested.measure, tested.phase):
                return f" (against {number(each.mean[self.best])} over all episodes of learning)"
        return ""

    def _outcomes(self) -> Iterator[Outcome]:
        people = self.results.participants
        tests = self.results.evaluations if self.results.has("evaluations") else people[:0]
        for phase in self.phases:
            rows = people[people["phase"] == phase]
            yield from self._each_measure(
                rows.drop(columns=["condition", "participant", "phase"]), phase, False
            )
            last = tests[tests["phase"] == phase].drop_duplicates(["condition", "participant"], keep="last")
            for each in self._each_measure(last.loc[:, "steps":], phase, True):
                if not np.array_equal(each.values.ravel(), rows[each.measure], equal_nan=True):
                    yield each

    def _each_measure(self, rows: pd.DataFrame, phase: str, tested: bool) -> Iterator[Outcome]:
        for measure, column in rows.items():
            if column.notna().any():
                values = column.to_numpy(np.float64).reshape(len(self.labels), -1)
                yield Outcome(str(measure), phase, tested, values)
