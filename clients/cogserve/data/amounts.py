"""Each trial's net payoff, from whichever columns of money a long table has."""

import numpy as np

from cogserve.data.cells import readings
from cogserve.data.columns import Columns
from cogserve.data.records import losses, net
from cogserve_api.arrays import Bools, Floats

_ROLES = ("win", "loss", "net", "payoff")
_ROUNDING = 0.011


def read_rewards(columns: Columns, chose: Bools) -> Floats:
    """NaN is left only where no choice was made."""
    wins, lost, nets, payoffs = _money(columns)
    if lost and "win" not in columns.named:
        # Beside a loss, a "reward" or a "gain" is the win if it is never negative, and otherwise the net.
        unsigned = [column for column in wins + payoffs if not (columns.numbers(column) < 0).any()]
        nets += [column for column in wins + payoffs if column not in unsigned]
        wins = [column for column in unsigned if column in wins] or unsigned
    if wins and lost and "net" not in columns.named:
        return _win_less_loss(columns, wins, lost, nets, chose)
    possible = nets or payoffs or wins or _changes_of_balance(columns)
    if not possible:
        raise columns.ask("net", f"no column holds each trial's payoff ({columns.table.describe_columns()})")
    column = columns.only("net", possible, columns.numbers)
    rewards = columns.numbers(column)
    columns.table.require(~(chose & np.isnan(rewards)), column, "a number")
    if columns.iowa and "net" not in columns.named:
        if column in wins and not (rewards < 0).any():
            raise columns.ask("loss", f"{column} holds the wins, but no column holds the losses")
        if _is_running_total(rewards):
            raise columns.ask("net", f"{column} looks like a running total, and not each trial's payoff")
        if lost:
            possible_loss = ~(rewards + np.abs(columns.numbers(lost[0])) < -_ROUNDING)
            columns.table.require(possible_loss, column, f"no more to be lost than {lost[0]}")
    return rewards


def _money(columns: Columns) -> list[list[str]]:
    """The columns for each role. A word, or a flag such as `Fee` beside `FeeAmount`, is not money."""
    numeric = {
        role: [
            column
            for column in columns.candidates(role)
            if role in columns.named or columns.mostly(column, readings)
        ]
        for role in _ROLES
    }
    values = {column: columns.values(column) for found in numeric.values() for column in found}
    amounts = [column for column in values if values[column] - {"0", "1"}]
    if not (amounts or columns.iowa):  # a bandit that pays 0 or 1
        return list(numeric.values())
    return [
        [column for column in found if column in amounts or role in columns.named]
        or [column for column in found if values[column] == {"0"}]
        for role, found in numeric.items()
    ]


def _win_less_loss(
    columns: Columns, wins: list[str], lost: list[str], nets: list[str], chose: Bools
) -> Floats:
    win = columns.only("win", wins, columns.numbers)
    loss = columns.only("loss", lost, lambda column: np.abs(columns.numbers(column)))
    rewards = net(columns.numbers(win), losses(columns.table, [loss])[:, 0])
    for column in (win, loss):
        columns.table.require(
            ~(chose & np.isnan(rewards) & np.isnan(columns.numbers(column))), column, "a number"
        )
    if not columns.named.keys() & {"win", "loss"}:
        for column in nets or _changes_of_balance(columns):
            stated = columns.numbers(column)
            if not (_is_running_total(stated) or (_explains(stated, rewards) and np.nanstd(rewards) > 0)):
                differs = np.abs(stated - rewards) > _ROUNDING
                columns.table.require(
                    ~differs, column, f"{win} less {loss} (--columns can say which to trust)"
                )
    return rewards


def _changes_of_balance(columns: Columns) -> list[str]:
    """Columns of any name that are how much a running total changed by."""
    numeric = [column for column in columns.table.columns if columns.table.holds_numbers(column)]
    totals = [columns.numbers(column) for column in columns.candidates("total") if column in numeric]
    return [
        column
        for column in (numeric if totals else [])
        if np.unique(values := columns.numbers(column)).size > 2
        and any(_explains(total, values) for total in totals)
    ]


def _explains(total: Floats, changes: Floats) -> bool:
    """Nearly always, since a total starts again with each participant."""
    return len(total) >= 5 and bool(np.mean(np.abs(np.diff(total) - changes[1:]) < _ROUNDING) > 0.9)


def _is_running_total(values: Floats) -> bool:
    """A total is large and stays near its last value, where payoffs are mostly small and jump about."""
    values = values[~np.isnan(values)]
    if len(values) < 10 or np.ptp(values) == 0:
        return False
    return bool(
        np.abs(np.diff(values)).mean() < 0.5 * np.abs(values).mean() and np.median(np.abs(values)) > 250
    )
