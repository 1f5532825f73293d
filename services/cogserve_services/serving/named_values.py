"""A live caller's observations and attributes, which come by name, as the arrays that learners take."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from google.protobuf.struct_pb2 import Struct

from cogserve_api.arrays import LARGEST_NUMBER, Floats
from cogserve_api.errors import require
from cogserve_api.options import as_number
from cogserve_api.v1.play_pb2 import Feature, TaskInfo

Values: TypeAlias = Mapping[str, Any]


_PLAIN_KINDS = ("number_value", "bool_value", "string_value")


def named_values(struct: Struct) -> Values:
    """Whatever is not a number, a truth value or text becomes None, for the reader to refuse."""
    kinds = ((name, value, value.WhichOneof("kind")) for name, value in struct.fields.items())
    return {name: getattr(value, kind) if kind in _PLAIN_KINDS else None for name, value, kind in kinds}


def infer_task(labels: Sequence[str], observed: Values, described: Sequence[Values]) -> TaskInfo:
    """One value says nothing of a feature's range, so none is declared."""

    def features(values: Values) -> list[Feature]:
        return [Feature(name=name, text=isinstance(values[name], str)) for name in sorted(values)]

    attributes = features(described[0]) if described else []
    actions = [] if attributes else list(dict.fromkeys(labels))
    return TaskInfo(observation=features(observed), attributes=attributes, actions=actions)


def read_values(features: Sequence[Feature], rows: Sequence[Values], field: str) -> Floats:
    """A column for each feature, from values given by name."""
    if not features and not any(rows):
        return np.zeros((len(rows), 0))
    names = [feature.name for feature in features]
    for row in rows:
        require(row.keys() == set(names), f"{field}: this agent expects {', '.join(names) or 'none'}")
        for name, value in row.items():
            usable = isinstance(value, str) or (
                isinstance(value, float | int) and abs(value) <= LARGEST_NUMBER
            )
            require(usable, f"{field}.{name}: must be text or a finite number")
    for feature in features:
        if feature.continuous:
            require(
                not any(isinstance(row[feature.name], str) for row in rows),
                f"{field}.{feature.name}: must be a number",
            )
    return np.array([[as_number(row[name]) for name in names] for row in rows])
