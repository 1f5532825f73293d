"""Which columns of a truth table are its outputs, where the user has not said."""

import re
from collections.abc import Sequence
from typing import TypeAlias

Row: TypeAlias = Sequence[int | None]
Columns: TypeAlias = dict[str, list[bool]]

_SUFFIX = r"([\W_\d].*)?"
_OUTPUT_NAME = re.compile(rf"(out|output|target|result|answer){_SUFFIX}", re.IGNORECASE)
_LIKE_Y = re.compile(rf"y{_SUFFIX}", re.IGNORECASE)


def certain_outputs(columns: Sequence[str], rows: Sequence[Row]) -> list[str]:
    """Those named as outputs, or else the last. If the rows suggest others, it raises `ValueError`."""
    named = _named_as_outputs(columns)
    outputs = named or [columns[-1]]
    table = {name: [row[place] == 1 for row in rows] for place, name in enumerate(columns)}
    inputs = {name: values for name, values in table.items() if name not in outputs}
    if more := _beyond_a_full_table(inputs) or ([] if named else _dependent(inputs)[-1:]):
        rivals = [*more, *outputs]
    elif len(outputs) == 1 and not _OUTPUT_NAME.fullmatch(outputs[0]) and not _counts_in_binary(inputs):
        rivals = [name for name in inputs if _counts_in_binary(_without(table, name))][:1]
    else:
        rivals = []
    if rivals:
        raise ValueError(
            f"the outputs could be [{', '.join(outputs)}] or [{', '.join(rivals)}]; say which with 'outputs'"
        )
    return outputs


def _named_as_outputs(columns: Sequence[str]) -> list[str]:
    """A `y` is an output only at one end of the table. In `x, y, F` it is an input."""
    named = [name for name in columns if _OUTPUT_NAME.fullmatch(name)]
    like_y = [name for name in columns if _LIKE_Y.fullmatch(name)]
    at_an_end = like_y in (list(columns[: len(like_y)]), list(columns[-len(like_y) :]))
    return named or (like_y if at_an_end else [])


def _beyond_a_full_table(inputs: Columns) -> list[str]:
    """Where the first few take every combination, and so settle the rest: the rest."""
    names, distinct = list(inputs), _count_patterns(inputs)
    few = max(2, distinct.bit_length() - 1)
    is_full = _count_patterns({name: inputs[name] for name in names[:few]}) == 2**few == distinct
    return names[few:] if is_full else []


def _dependent(inputs: Columns) -> list[str]:
    """Those that the others settle."""
    distinct = _count_patterns(inputs)
    return [name for name in inputs if _count_patterns(_without(inputs, name)) == distinct]


def _counts_in_binary(columns: Columns) -> bool:
    """Whether the rows are every combination in turn, as people write a table's inputs."""
    patterns = _patterns(columns)
    if not len(patterns) == _count_patterns(columns) == 2 ** len(columns):
        return False
    orders = sorted(patterns), sorted(patterns, key=lambda bits: bits[::-1])
    return patterns in orders or patterns[::-1] in orders


def _patterns(columns: Columns) -> list[tuple[bool, ...]]:
    return list(zip(*columns.values(), strict=True))


def _count_patterns(columns: Columns) -> int:
    return len(set(_patterns(columns)))


def _without(columns: Columns, left_out: str) -> Columns:
    return {name: values for name, values in columns.items() if name != left_out}
