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
    return pa.schema([*_COMMON, *((name, pa.float64()) for name in own)])


def trial_columns(turns: Sequence[Turn], task: TaskInfo, options: OptionTable) -> tuple[Ints, dict[str, Any]]:
    """The lane of each row, and the columns from `episode` on. Rows are in order of lane, then time."""

    def joined(fields: Iterable[bytes], dtype: type[np.generic] = np.float64) -> AnyArray:
        return np.frombuffer(b"".join(fields), dtype)

    feedbacks = [turn.feedback for turn in turns]
    lanes = joined((each.members for each in feedbacks), np.int32)
    order = by_lane(lanes)
    ending = joined((each.ending for each in feedbacks), np.uint8)
    option_set = options.find(joined((turn.situation.option_sets for turn in turns), np.uint64))
    chosen = options.first[option_set] + joined((turn.choices for turn in turns), np.int32)
    columns = {
        "episode": np.concatenate([turn.episode for turn in turns])[order],
        "step": np.concatenate([turn.step for turn in turns])[order],
        "choice": _text(chosen[order], options.labels.__getitem__),
        "reward": joined(each.reward for each in feedbacks)[order],
        "terminated": ending[order] == TERMINATED,
        "truncated": ending[order] == TRUNCATED,
        "options": _text(option_set[order], lambda number: name_of_set(options, number)),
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
    own = [column[order] for block in blocks for column in block.reshape(len(lanes), -1).T]
    return lanes[order], columns | dict(zip(own_columns(task), own, strict=True))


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


def _text(codes: Ints, spell: Any) -> Any:
    used = np.flatnonzero(np.bincount(codes))
    words = pa.array([spell(code) for code in used.tolist()]).dictionary_encode()
    word_of = np.zeros(used[-1] + 1, np.int32)
    word_of[used] = words.indices
    return pa.DictionaryArray.from_arrays(word_of[codes], words.dictionary, safe=False)
