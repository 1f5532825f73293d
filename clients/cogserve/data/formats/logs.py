"""Logs that name their fields anew in each record: JSON, as jsPsych writes it, and E-Prime's text."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from cogserve.data import arrow
from cogserve.data.cells import as_text
from cogserve.data.formats.header import matches
from cogserve.data.table import Table, check_size
from cogserve_specs.base import InputError

JSON = (".json", ".jsonl", ".ndjson")
STARTS_AS_JSON = re.compile(rb'\s*(\[\s*)?\{\s*"')
STARTS_AS_EPRIME = re.compile(rb"\s*\*\*\* Header Start \*\*\*")

Record: TypeAlias = dict[str, str]
_MOST_FIELDS = 5000
_BETWEEN = re.compile(r"\s*")


def read_json(source: str, text: str, keys: set[str]) -> list[Table]:
    """A table for each list of records. JATOS and some servers write several, one after another."""
    try:
        documents = list(_documents(text))
        lists = [records for document in documents if (records := _records_in(document, keys))]
        if len(documents) > 1 and all(isinstance(each, dict) for each in documents):
            lists = [_records_in(documents, keys)]  # a record on each line
        return [
            _from_records(source if len(lists) == 1 else f"{source}, part {number}", records, str(number))
            for number, records in enumerate(lists, 1)
        ]
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} cannot be read as JSON: {error}") from None


def _documents(text: str) -> Iterator[Any]:
    decoder, place = json.JSONDecoder(), 0
    while (gap := _BETWEEN.match(text, place)) and gap.end() < len(text):
        document, place = decoder.raw_decode(text, gap.end())
        yield document


def _records_in(value: Any, keys: set[str]) -> list[Record]:
    """The list of records that has most of the expected fields, each with the values that stand beside it."""

    def merit(records: list[Record]) -> tuple[int, int]:
        return matches(set().union(*records), keys), len(records)

    if isinstance(value, list):
        records = [dict(_fields(each)) for each in value if isinstance(each, dict)]
        # The items may be people, each of whom holds a list of trials.
        holders = (each for each in value if isinstance(each, dict | list))
        inner = [record for each in holders for record in _records_in(each, keys)]
        return inner if not records or merit(inner)[0] > merit(records)[0] else records
    if not isinstance(value, dict):
        return []
    beside = {name: as_text(each) for name, each in value.items() if not isinstance(each, dict | list)}
    found = [_records_in(each, keys) for each in value.values() if isinstance(each, dict | list)]
    columns = {name: each for name, each in value.items() if isinstance(each, list)}
    if not any(found) and len(columns) > 1 and len(set(map(len, columns.values()))) == 1:
        rows = zip(*columns.values(), strict=True)
        found = [[dict(_fields(dict(zip(columns, row, strict=True)))) for row in rows]]
    return [beside | record for record in max(found, key=merit, default=[])]


def _fields(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{name}.")
        else:
            yield prefix + name, json.dumps(value) if isinstance(value, list) else as_text(value)


def read_eprime(source: str, text: str, keys: set[str]) -> list[Table]:
    """A row for each frame of the level that holds the trials, with what the frames around it say.

    E-Prime writes a frame when it ends, so each comes after those within it.
    """
    frames: list[tuple[int, Record]] = []
    level = 0
    for line in text.splitlines():
        name, colon, value = line.strip().partition(":")
        if name.startswith("***") and "Start" in name:
            frames.append((level, {}))
        elif name == "Level" and value.strip().isdecimal():
            level = int(value[:10])
        elif colon and frames:
            frames[-1][1][name] = value
    around: dict[int, Record] = {0: frames[0][1]}
    by_level: dict[int, list[Record]] = defaultdict(list)
    for level, frame in reversed(frames[1:]):
        around = {outer: fields for outer, fields in around.items() if outer < level}
        record = dict(frame)
        for outer, fields in reversed(around.items()):
            for name, value in fields.items():
                if record.setdefault(name, value) != value:
                    record[f"{name}[{outer}]"] = value
        around[level] = frame
        by_level[level].append(record)
    known = {level: matches(set().union(*by_level[level]), keys) for level in sorted(by_level)}
    return [_from_records(source, by_level[max(known, key=known.__getitem__)][::-1])] if known else []


def _from_records(source: str, records: Sequence[Record], title: str = "") -> Table:
    names = dict.fromkeys(name for record in records for name in record)
    if len(names) > _MOST_FIELDS:
        raise InputError(f"{source} has {len(names):,} different fields, over the limit of {_MOST_FIELDS:,}")
    check_size(source, len(records), len(names))
    cells = {name: arrow.from_text([record.get(name, "") for record in records]) for name in names}
    return Table.of(source, cells, title=title)
