"""The trial table, which models and people share: a row for each step."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from cogserve.running.loop import Turn
from cogserve_api.arrays import TERMINATED, TRUNCATED, AnyArray, Floats, Ints
from cogserve_api.options import OptionTable
from cogserve_api.v1.play_pb2 import TaskInfo

TEXT = pa.dictionary(pa.int32(), pa.string())
MOST_LISTED_OPTIONS = 20

_COMMON = [
    *((name, pa.int32()) for name in ("condition", "participant")),
    ("phase", TEXT),
    *((name, pa.int32()) for name in ("episode", "step")),
    ("choice", TEXT),
    ("reward", pa.float64()),
    *((name, pa.bool_()) for name in ("terminated", "truncated")),
    ("options", TEXT),
]
COMMON_COLUMNS = [name for name, _ in _COMMON]


def own_columns(task: TaskInfo) -> list[str]:
    observed = [feature.name for feature in task.observation]
    forgone = [f"payoff_{label}" for label in task.actions] if task.forgone else []
    return [
        *observed,
        *task.outcomes,
        *["bonus"] * task.bonus,
        *forgone,
        *(f"final_{name}" for name in observed),
    ]


def trial_schema(tasks: Iterable[TaskInfo]) -> Any:
    own = dict.fromkeys(name for task in tasks for name in own_columns(task))
    return pa.schema(
        [*(pa.field(*each, nullable=False) for each in _COMMON), *((name, pa.float64()) for name in own)]
    )


def trial_columns(turns: Sequence[Turn], task: TaskInfo, options: OptionTable) -> tuple[Ints, dict[str, Any]]:
    """The lane of each row, and the columns from `episode` on. Rows are in order of lane, then time."""

    def joined(fields: Iterable[bytes], dtype: type[np.generic] = np.float64) -> AnyArray:
        return np.frombuffer(b"".join(fields), dtype)

    feedbacks = [turn.feedback for turn in turns]
    members = [each.members for each in feedbacks]
    order = None if members.count(members[0]) == len(turns) else by_lane(joined(members, np.int32))
    lanes = (
        joined(members[:1], np.int32).repeat(len(turns))
        if order is None
        else joined(members, np.int32)[order]
    )

    def ordered(column: AnyArray) -> AnyArray:
        """When the same lanes played every turn, sorting is only a transposition."""
        return column.reshape(len(turns), -1).T.ravel() if order is None else column[order]

    ending = joined((each.ending for each in feedbacks), np.uint8)
    first_id = turns[0].situation.option_sets[:8]
    chosen = ordered(joined((turn.choices for turn in turns), np.int32))
    if all(turn.situation.option_sets == first_id * len(turn.step) for turn in turns):
        only = options.find(joined([first_id], np.uint64))[0]
        choice = _text(chosen, options.labels[options.rows(only)])
        shown = _text(np.zeros(len(chosen), np.int32), [name_of_set(options, only)])
    else:
        ids = joined((turn.situation.option_sets for turn in turns), np.uint64)
        sets, place = np.unique(ordered(options.find(ids)), return_inverse=True)
        rows, row_place = np.unique(options.first[sets][place] + chosen, return_inverse=True)
        choice = _text(row_place, [options.labels[row] for row in rows])
        shown = _text(place, [name_of_set(options, number) for number in sets])
    ended = ordered(ending)
    columns = {
        "episode": ordered(np.concatenate([turn.episode for turn in turns])),
        "step": ordered(np.concatenate([turn.step for turn in turns])),
        "choice": choice,
        "reward": ordered(joined(each.reward for each in feedbacks)),
        "terminated": _flags(ended == TERMINATED),
        "truncated": _flags(ended == TRUNCATED),
        "options": shown,
    }
    final: Floats = np.full((len(lanes), len(task.observation)), np.nan)
    if task.observation:
        final[ending != 0] = joined(each.final.observation for each in feedbacks).reshape(
            -1, len(task.observation)
        )
    blocks = [
        joined(turn.situation.observation for turn in turns),
        joined(each.outcomes for each in feedbacks),
        joined(each.bonus for each in feedbacks),
        joined(each.forgone for each in feedbacks),
        final,
    ]
    own = [ordered(column) for block in blocks for column in block.reshape(len(lanes), -1).T]
    return lanes, columns | dict(zip(own_columns(task), own, strict=True))


def by_lane(lanes: AnyArray) -> Ints:
    # Numpy's stable sort is a radix sort for 16-bit numbers.
    return np.argsort(lanes.astype(np.uint16) if lanes.max() < 1 << 16 else lanes, kind="stable")


def is_listed(options: OptionTable, number: int) -> bool:
    return bool(options.count[number] <= MOST_LISTED_OPTIONS and not options.attributes.shape[1])


def name_of_set(options: OptionTable, number: int) -> str:
    """The labels as a JSON list or, where that would not say all, a name to look up in `option_sets`."""
    if is_listed(options, number):
        return json.dumps(options.labels[options.rows(number)], ensure_ascii=False)
    return f"set-{options.ids[number]:016x}"


def _text(codes: AnyArray, words: list[str]) -> Any:
    distinct = pa.array(words).dictionary_encode()
    if len(distinct.dictionary) < len(words):
        codes = distinct.indices.to_numpy()[codes]
    return pa.DictionaryArray.from_arrays(codes.astype(np.int32, copy=False), distinct.dictionary, safe=False)


def _flags(values: AnyArray) -> Any:
    """Many times faster than `pa.array`."""
    return pa.Array.from_buffers(
        pa.bool_(), len(values), [None, pa.py_buffer(np.packbits(values, bitorder="little"))]
    )
