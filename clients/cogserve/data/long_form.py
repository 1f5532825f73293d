"""Tables with a row for each trial."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from cogserve.data import codes
from cogserve.data.cells import BLANKS, name_key, readings
from cogserve.data.headers import candidates
from cogserve.data.records import FORGONE, Records, losses, net
from cogserve.data.tables import Table
from cogserve_api.arrays import AnyArray, Floats, Ints
from cogserve_specs.base import InputError
from cogserve_specs.fit import DataSpec

_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average)\b", re.IGNORECASE)


def read_long(table: Table, name: str, spec: DataSpec) -> Records:
    return _LongTable(table, spec).records(name)


class _LongTable:
    def __init__(self, table: Table, spec: DataSpec) -> None:
        self.table, self.spec = table, spec
        self.named: dict[str, str] = {str(role): header for role, header in spec.columns.items()}
        self.found: dict[str, str] = {}
        self.notes: list[str] = []

    def records(self, name: str) -> Records:
        for column, value in self.spec.where.items():
            self._keep(
                self._each(column, codes.plain) == codes.plain(value), f"whose {column} is not {value}"
            )
        choice = self._choice_column()
        blank = np.isin(self._each(choice, codes.plain), BLANKS)
        first_cells = self._each(self.table.columns[0], lambda cell: bool(_SUMMARY.match(cell)))
        self._keep(~(blank & first_cells.astype(bool)), "of totals")
        code = self.table.text(choice, blanks=True)
        chose = ~self._each(choice, codes.may_mean_missed).astype(bool) & ~self._each(
            choice, codes.says_missed
        ).astype(bool)
        trials = pd.DataFrame(
            {
                "code": code,
                "reward": self._rewards(chose),
                "options": self._options(),
                "row": self.table.cells.index,
            }
        ).assign(column=choice, participant=name, session="")
        if self.table.find("terminated"):  # only our own tables promise they were seen
            trials = trials.assign(
                **{name: self._numbers(name) for name in self.table.columns if name.startswith(FORGONE)}
            )
        # Rows without a choice, such as instruction screens, need no participant or trial number.
        played = (code != "") | (trials.reward.fillna(0) != 0).to_numpy()
        self.table = self.table.rows(played)
        ordered = self._in_order(trials[played]) if played.any() else trials[played]
        return Records(name, pd.concat([ordered, trials[~played]]), self.table.source, self.found, self.notes)

    def _keep(self, kept: AnyArray, which: str) -> None:
        if not kept.all():
            self.notes.append(f"Left out {(~kept).sum()} row(s) {which}.")
            self.table = self.table.rows(kept)

    def _each(self, column: str, convert: Callable[[str], object]) -> AnyArray:
        positions, cells = pd.factorize(self.table.text(column, blanks=True))
        return np.array([convert(cell) for cell in cells], dtype=object)[positions]

    def _values(self, column: str) -> set[str]:
        return {codes.plain(cell) for cell in set(self.table.text(column, blanks=True))} - set(BLANKS)

    def _candidates(self, role: str) -> list[str]:
        return [column for column in candidates(self.table, role, self.named) if self._values(column)]

    def _only(self, role: str, columns: list[str], meaning: Callable[[str], AnyArray]) -> str:
        """The first of the columns, provided that the others say the same."""
        for other in columns[1:]:
            if not pd.Series(meaning(columns[0])).equals(pd.Series(meaning(other))):
                raise self._ask(role, f"{columns[0]} and {other} could both be the {role}")
        self.found[role] = columns[0]
        return columns[0]

    def _ask(self, role: str, problem: str) -> InputError:
        return InputError(f"{self.table.source}: {problem}; name the column with --columns {role}=NAME")

    def _choice_column(self) -> str:
        columns = self._candidates("choice")
        if self.spec.task == "iowa":
            self._refuse_play_or_pass(columns)
            decks = [column for column in columns if self._mostly(column, codes.deck_symbol)]
            columns = columns[:1] if self.spec.options or not decks else decks
        if not columns:
            raise self._ask("choice", f"no column holds choices ({self.table.describe_columns()})")
        # Two spellings of the same choices, such as a key and a deck, divide the rows alike.
        return self._only("choice", columns, lambda column: pd.factorize(self._each(column, codes.plain))[0])

    def _mostly(self, column: str, understands: Callable[[str], object]) -> bool:
        cells = [cell for cell in self.table.cells[column].head(1000).astype(str).fillna("") if cell]
        cells = [cell for cell in cells if cell.lower() not in BLANKS]
        return 2 * sum(bool(understands(cell)) for cell in cells) > len(cells)

    def _refuse_play_or_pass(self, choices: list[str]) -> None:
        for column in self.table.columns:
            presented = re.search("(presented|offered)deck|deck(presented|offered)", name_key(column))
            answers = self._values(column) if column in choices or "play" in name_key(column) else set()
            if presented or answers & {"play", "pass", "accept", "reject"} or "playpass" in name_key(column):
                raise InputError(
                    f"{self.table.source} is from a play-or-pass task (see its column {column}): each deck "
                    "was presented and not chosen, so these trials are not free choices among decks"
                )

    def _amounts(self, role: str) -> list[str]:
        """Columns of money. A word, or a flag such as `Fee` beside `FeeAmount`, is not one."""
        if role in self.named:
            return candidates(self.table, role, self.named)
        columns = [column for column in self._candidates(role) if self._mostly(column, readings)]
        amounts = [column for column in columns if self._values(column) - {"0", "1"}]
        zeros = [column for column in columns if self._values(column) == {"0"}]
        return amounts or (zeros if self.spec.task == "iowa" else columns)

    def _numbers(self, column: str) -> Floats:
        return self.table.numbers(column, blanks=True)

    def _rewards(self, chose: AnyArray) -> Floats:
        wins, lost, nets, payoffs = (self._amounts(role) for role in ("win", "loss", "net", "payoff"))
        if lost and not wins:
            wins = [column for column in payoffs if not (self._numbers(column) < 0).any()]
        if wins and lost and "net" not in self.named:
            win = self._only("win", wins, self._numbers)
            loss = self._only("loss", lost, lambda column: np.abs(self._numbers(column)))
            if "win" not in self.named:
                self.table.require(~(self._numbers(win) < 0), win, "a win of 0 or more, beside a loss column")
            rewards = net(self._numbers(win), losses(self.table, [loss])[:, 0])
            for column in (win, loss):
                self.table.require(
                    ~(chose & np.isnan(rewards) & np.isnan(self._numbers(column))), column, "a number"
                )
            if (
                nets
                and not self.named.keys() & {"win", "loss"}
                and not _running_total(self._numbers(nets[0]))
            ):
                differs = np.abs(self._numbers(nets[0]) - rewards) > 0.011
                self.table.require(~differs, nets[0], f"{win} less {loss} (--columns can say which to trust)")
            return rewards
        if not (columns := nets or payoffs or wins):
            raise self._ask("net", f"no column holds each trial's payoff ({self.table.describe_columns()})")
        column = self._only("net", columns, self._numbers)
        if self.spec.task == "iowa" and column in wins and not (self._numbers(column) < 0).any():
            raise self._ask("loss", f"{column} holds the wins, but no column holds the losses")
        self.table.require(~(chose & np.isnan(self._numbers(column))), column, "a number")
        if self.spec.task == "iowa" and "net" not in self.named and _running_total(self._numbers(column)):
            raise self._ask("net", f"{column} looks like a running total, and not each trial's payoff")
        return self._numbers(column)

    def _options(self) -> AnyArray | str:
        for column in self._candidates("options"):
            if self._mostly(column, lambda cell: cell.startswith('["')):
                self.found["options"] = column
                return self.table.text(column, blanks=True)
        return ""

    def _in_order(self, trials: pd.DataFrame) -> pd.DataFrame:
        for role in ("participant", "session"):
            for column in self._candidates(role):
                counts_rows = name_key(column) == "id" and 1 < len(trials) == len(self._values(column))
                if role in self.named or not counts_rows:
                    self.found[role] = column
                    trials = trials.assign(**{role: self.table.text(column)})
                    break
        numbered = [column for column in self._candidates("trial") if self._mostly(column, readings)]
        if not numbered:
            return trials
        self.found["trial"] = numbered[0]
        keys = pd.DataFrame({role: _ranks(trials[role].to_numpy()) for role in ("participant", "session")})
        trial = self.table.numbers(numbered[0])

        def repeats() -> AnyArray:
            return keys.assign(trial=trial).duplicated().to_numpy()

        for column in self._candidates("block") if repeats().any() else []:
            if len(self._values(column)) > 1:
                is_number = self._mostly(column, readings)
                keys[column] = (
                    self._numbers(column) if is_number else _ranks(self.table.text(column, blanks=True))
                )
                self.notes.append(
                    f"Learning carries on from one {column} to the next. To start afresh, give --columns "
                    f"session={column}; to read only one, --where {column}=VALUE."
                )
        for column in self._candidates("group"):
            if repeats().any():
                trials = trials.assign(
                    participant=self.table.text(column) + "/" + trials.participant.to_numpy()
                )
                keys["participant"] = _ranks(trials.participant.to_numpy())
                self.notes.append(f"Each {column} has its own participants, named {column}/participant.")
        if repeats().any():
            position = int(np.argmax(repeats()))
            raise self.table.error(
                position,
                numbered[0],
                f"{trials.participant.iloc[position]} already has a trial {trial[position]:g}; remove "
                "the repeat, or tell them apart with --columns participant=NAME or session=NAME",
            )
        return trials.iloc[np.lexsort([trial, *keys.to_numpy().T[::-1]])]


def _ranks(values: AnyArray) -> Ints:
    """In order of first appearance."""
    return pd.factorize(values)[0]


def _running_total(values: Floats) -> bool:
    """A total stays near its last value, where payoffs jump about and soon repeat."""
    values = values[~np.isnan(values)]
    if len(values) < 10 or np.ptp(values) == 0:
        return False
    return bool(
        np.abs(np.diff(values)).mean() < 0.5 * np.abs(values).mean() and np.mean(np.abs(values) > 250) > 0.5
    )
