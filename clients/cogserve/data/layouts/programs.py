"""What oTree and BIDS put in headers, cells and file names, brought out as plain columns."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from cogserve.data.coded import Coded
from cogserve.data.codes import plain
from cogserve.data.headers import Headers
from cogserve.data.table import Origin, Table
from cogserve.wording import some_of

_ROUND = re.compile(r"(\w+)\.(\d{1,6})\.((?:player|group|subsession)\..+)")
_BIDS = re.compile(r"(?:.*/)?(sub-[a-zA-Z0-9]+(?:_[a-z]+-[a-zA-Z0-9]+)*)_(?:events|beh)\b.*")
_ENTITIES = {"sub": "participant", "ses": "session", "task": "task", "run": "run"}
_MOST_EVENTS = 100


def unfolded(table: Table, headers: Headers) -> Table:
    return _with_events_as_columns(_with_entities(_by_round(table, headers), headers), headers)


def is_bids(name: str) -> bool:
    return bool(_BIDS.fullmatch(name))


def _by_round(table: Table, headers: Headers) -> Table:
    """oTree's wide export has a column for each app's each round's each field."""
    apps: dict[str, dict[int, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for column in table.columns:
        if found := _ROUND.fullmatch(column):
            apps[found[1]][int(found[2])][found[3]] = column
    if not apps:
        return table

    def merit(app: str) -> tuple[bool, int]:
        return any(headers.having("choice", fields) for fields in apps[app].values()), len(apps[app])

    app = max(apps, key=merit)
    shared = {column: cells for column, cells in table.cells.items() if not _ROUND.fullmatch(column)}
    rounds = [
        replace(
            table,
            cells=shared | {field: table.cells[column] for field, column in fields.items()},
            origins=[
                Origin(table.source, {field: (table.source, column) for field, column in fields.items()})
            ],
        )
        for _, fields in sorted(apps[app].items())
    ]
    others = some_of([other for other in apps if other != app])
    note = f"The rounds of the oTree app {app} are read{others and ', and not those of '}{others}."
    by_person = np.arange(len(rounds) * len(table)).reshape(len(rounds), -1).T.ravel()
    return replace(Table.stacked(rounds).rows(by_person), notes=(*table.notes, note))


def _with_entities(table: Table, headers: Headers) -> Table:
    """A BIDS file's name says whose it is, and of which session, task and run."""
    found = _BIDS.fullmatch(table.title)
    for entity, _, value in (each.partition("-") for each in (found[1].split("_") if found else [])):
        if (name := _ENTITIES.get(entity)) and not (table.find(name) or headers.having(name, table.columns)):
            table = table.with_column(
                name, Coded.constant(f"sub-{value}" if entity == "sub" else value, len(table))
            )
    return table


def _with_events_as_columns(table: Table, headers: Headers) -> Table:
    """Where one column says what each event was and another gives its `value`, each kind gets a column."""
    kinds = headers.having("kind", table.columns)
    if not kinds or headers.having("choice", table.columns) or not (column := table.find("value")):
        return table
    events, values = table.coded(kinds[0]).map(plain), table.coded(column)
    if len(events.values) > _MOST_EVENTS:
        return table
    for number, event in enumerate(events.values):
        if event and event not in table.cells:
            table = table.with_column(event, values.only(events.codes == number), column)
    return table.only(each for each in table.columns if each != column)
