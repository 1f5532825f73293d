"""A caller's options, which may be any objects, as the labels and attributes by which an agent knows them."""

import ast
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from cogserve_api.live import Decision, Offer, named_values
from cogserve_specs.base import InputError

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def offer_of(options: Sequence[Any]) -> Offer:
    kinds = set(map(type, options))
    if kinds == {str}:
        return Offer(tuple(options))
    if not options:
        raise InputError("options: give one or more")
    described = [issubclass(kind, Mapping) for kind in kinds]
    if all(described):
        return Offer((), tuple(named_values(option, "attributes") for option in options))
    if any(described):
        raise InputError("options: give labels or mappings of attributes, but not some of each")
    labels = tuple(map(_label_of, options))
    _check_distinct(options, labels)
    return Offer(labels, (), tuple(not isinstance(option, str) for option in options))


def option_of(decision: Decision) -> Any:
    """The option that was chosen, as nearly as its label or attributes tell."""
    if decision.attributes:
        return decision.attributes
    if decision.literal:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            return ast.literal_eval(decision.label)
    return decision.label


def _label_of(option: Any) -> str:
    label = str(option.tolist() if isinstance(option, np.ndarray) else option)
    if not isinstance(option, str) and _ADDRESS.search(label):
        raise InputError(
            f"options: {label[:80]} is known only by its place in memory; "
            "give its class a __str__ that names it, or offer labels or mappings"
        )
    if isinstance(option, set | frozenset):
        raise InputError("options: a set has no fixed order, and so no fixed label; give a sorted tuple")
    return label


def _check_distinct(options: Sequence[Any], labels: Sequence[str]) -> None:
    first_with: dict[str, Any] = {}
    for option, label in zip(options, labels, strict=True):
        first = first_with.setdefault(label, option)
        if first is not option and not np.array_equal(first, option):
            raise InputError(f"options: two different ones both have the label {label[:80]!r}")
