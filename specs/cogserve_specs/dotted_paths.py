"""Fields of a spec by paths such as `options.safe.mean`, as sweeps and conditions name them."""

import copy
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from pydantic import (
    ValidationError,
)

from cogserve_specs.base import AgentSpec, Spec, TaskSpec
from cogserve_specs.complaints import Located, complain


def look_up(tree: Any, path: str) -> tuple[Any, bool]:
    """The value at a dotted path, or None, and whether the user wrote it."""
    given = True
    for key in path.split("."):
        fields = dict(tree) if isinstance(tree, Spec | dict) else {}
        given = given and key in (tree.model_fields_set if isinstance(tree, Spec) else fields)
        tree = fields.get(key)
    return tree, given


def _check_label(spec: Spec, fields: Mapping[str, Any], path: str, origin: tuple[str, str]) -> None:
    """A misspelt label must not add an option or a deck. Only `settings` are open to new names."""
    field, label, *_ = *path.split("."), None
    known = fields.get(field, own := getattr(spec, str(field), None))
    if label is None or not (isinstance(own, dict) and isinstance(known, dict) and known) or label in known:
        return
    if field != "settings" or label.lower() in map(str.lower, known):
        nearest = get_close_matches(label.lower(), list(known), n=1, cutoff=0)[0]
        why = f"{field} has no {label[:60]!r}, and a sweep adds none; did you mean {nearest!r}?"
        raise Located(origin[0], f"{origin[1]}.{path}", why=why)


def holder(tree: dict[str, Any], path: str) -> dict[str, Any]:
    """The mapping that holds the last key of a dotted path."""
    for key in path.split(".")[:-1]:
        tree = tree.setdefault(key, {})
        if not isinstance(tree, dict):
            raise ValueError(f"{path}: '{key}' has no fields of its own, so sweep the whole of it")
    return tree


def changed(
    spec: TaskSpec | AgentSpec, fields: Mapping[str, Any], origin: tuple[str, str], context: Any = None
) -> Any:
    """The spec with some fields changed. An error is laid at `origin`: the section and the part changed."""
    section, part = origin
    reached_into = {path.partition(".")[0] for path in fields if "." in path}
    given = spec.model_dump(mode="json", exclude_unset=True) | spec.model_dump(
        mode="json", include=reached_into
    )
    for path in sorted(fields):  # a field comes before those inside it
        _check_label(spec, fields, path, origin)
        holder(given, path)[path.rpartition(".")[2]] = copy.deepcopy(fields[path])
    try:
        return type(spec).model_validate(given, context=context)
    except ValidationError as error:
        complaint = complain(error, type(spec), given)
        raise Located(section, ".".join([part, *complaint.path]), why=complaint.why) from None
