"""What a plain value in a spec file means, by YAML 1.2's core schema.

PyYAML follows YAML 1.1, in which `1e-3` is text, `no` is false, `010` is 8 and `1:30` is 90.
"""

import math
import re
from typing import Any

import yaml

_PATTERNS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9]+|0o[0-7]+|0x[0-9a-fA-F]+",
    "float": r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)",
    "merge": r"<<",
}
_LONGEST_WHOLE_NUMBER = 1000


class Loader(yaml.BaseLoader):
    """For composing nodes, which it tags with their kinds."""


for _kind, _pattern in _PATTERNS.items():
    Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_kind}", re.compile(rf"({_pattern})\Z"), None)


class _Spelled:
    """Where a label is wanted, pydantic takes a number's `str`. So `007` and `1.50` name what they say."""

    spelling: str

    def __str__(self) -> str:
        return self.spelling


class _SpelledInt(_Spelled, int):
    pass


class _SpelledFloat(_Spelled, float):
    pass


def scalar(kind: str, text: str) -> Any:
    if kind in ("str", "merge"):
        return text
    pattern = f"{_PATTERNS['int']}|{_PATTERNS['float']}" if kind == "float" else _PATTERNS.get(kind)
    if pattern is None or not re.fullmatch(pattern, text):
        raise ValueError(f"{text[:30]!r} is not a usable {kind}")
    return None if kind == "null" else text.lower() == "true" if kind == "bool" else number(text)


def number(text: str) -> float:
    value: float
    if text.startswith(("0o", "0x")):
        value = int(text, 0)
    elif text.lstrip("+-").isdecimal():
        value = int(text) if len(text) <= _LONGEST_WHOLE_NUMBER else math.inf
    else:
        value = float(text.lower().replace(".inf", "inf").replace(".nan", "nan"))
    if repr(value) == text:
        return value
    spelled = _SpelledInt(value) if isinstance(value, int) else _SpelledFloat(value)
    spelled.spelling = text
    return spelled
