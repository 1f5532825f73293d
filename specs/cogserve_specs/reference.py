"""The reference of every spec's fields, as Markdown. `make reference` writes it to the docs."""

import json
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from cogserve_specs.experiment import Experiment
from cogserve_specs.fit import Fit, Recovery
from cogserve_specs.kinds import AGENTS, TASKS
from cogserve_specs.recording import RecordingSpec

_TYPES = {"string": "text", "boolean": "true or false", "integer": "whole number", "null": "`null`"}
_FAMILIES = {"TaskSpec": "[a task](#tasks)", "AgentSpec": "[an agent](#agents)", "JsonValue": "anything"}
_OPENING = """Every field of a spec, generated from the code by `make reference`. A field with no default
shown may be left out. `names to X` is a dictionary whose values are X. See also [Terms](terms.md)."""


def reference() -> str:
    chapters: dict[str, dict[str, type[BaseModel]]] = {
        "Spec files": {
            "Experiment": Experiment,
            "Fit": Fit,
            "Recovery": Recovery,
            "Recording": RecordingSpec,
        },
        "Tasks": {f"Task `{kind}`": TASKS.spec_class(kind) for kind in TASKS.built_in},
        "Agents": {f"Agent `{kind}`": AGENTS.spec_class(kind) for kind in AGENTS.built_in},
    }
    models = [model for chapter in chapters.values() for model in chapter.values()]
    keys, schema = models_json_schema([(model, "validation") for model in models])
    definitions = schema["$defs"]
    lines = ["# Spec reference", "", _OPENING]
    for title, chapter in chapters.items():
        lines += ["", f"## {title}"]
        for heading, model in chapter.items():
            lines += _section(heading, definitions.pop(keys[model, "validation"]["$ref"].rpartition("/")[2]))
    lines += ["", "## Parts"]
    for name, definition in definitions.items():
        if name not in _FAMILIES and "properties" in definition:
            lines += _section(name, definition)
    return "\n".join(lines) + "\n"


def _section(heading: str, definition: dict[str, Any]) -> Iterator[str]:
    yield from ["", f"### {heading}", "", " ".join(definition.get("description", "").split())]
    fields = {
        name: field
        for name, field in definition["properties"].items()
        if name != "kind" or "const" not in field
    }
    if fields:
        yield from ["", "| field | takes | default | meaning |", "|---|---|---|---|"]
    for name, field in fields.items():
        default = "required" if name in definition.get("required", ()) else _default(field.get("default"))
        meaning = " ".join(field.get("description", "").split()).replace("|", "\\|")
        yield f"| `{name}` | {_takes(field)} | {default} | {meaning} |"


def _default(value: Any) -> str:
    text = json.dumps(round(value, 12) if isinstance(value, float) else value)
    return "" if value in (None, [], {}) else f"`{text}`" if len(text) < 110 else "its own defaults"


def _takes(field: Any) -> str:
    if not isinstance(field, dict) or not field:
        return "anything"
    if name := field.get("$ref", "").rpartition("/")[2]:
        return _FAMILIES.get(name, f"[{name}](#{name.lower()})")
    if "anyOf" in field:
        return " or ".join(dict.fromkeys(_takes(each) for each in field["anyOf"] if each != {"type": "null"}))
    if "oneOf" in field:
        return _FAMILIES["AgentSpec"]  # only a vote's voters are a union of kinds
    if choices := field.get("enum", [field["const"]] if "const" in field else None):
        return ", ".join(f"`{choice}`" for choice in choices)
    if "prefixItems" in field:
        items = (_TYPES.get(each.get("type"), "number") for each in field["prefixItems"])
        return f"[{', '.join(items)}]"
    if field.get("type") == "array":
        return f"list of {_takes(field.get('items'))}"
    if field.get("type") == "object":
        return f"names to {_takes(field.get('additionalProperties'))}"
    signs = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
    if "exclusiveMaximum" in field:
        del signs["maximum"]
    bounds = [f"{sign} {field[key]:,.10g}" for key, sign in signs.items() if abs(field.get(key, 1e15)) < 1e15]
    return " ".join([_TYPES.get(field.get("type", ""), "number"), ", ".join(bounds)]).strip()


if __name__ == "__main__":
    print(reference(), end="")
