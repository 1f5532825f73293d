"""The trial table, which models and people share: a row for each step."""

import json
from collections.abc import Iterable
from typing import Any

import pyarrow as pa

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


def is_listed(options: OptionTable, number: int) -> bool:
    return bool(options.count[number] <= MOST_LISTED_OPTIONS and not options.attributes.shape[1])


def name_of_set(options: OptionTable, number: int) -> str:
    """The labels as a JSON list or, where that would not say all, a name to look up in `option_sets`."""
    if is_listed(options, number):
        return json.dumps(options.labels[options.rows(number)], ensure_ascii=False)
    return f"set-{options.ids[number]:016x}"
