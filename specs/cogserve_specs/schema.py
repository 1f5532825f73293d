"""The JSON Schema of experiment specs, with every installed kind of task and agent."""

from typing import Any

from pydantic.json_schema import models_json_schema

from cogserve_specs.experiment import Experiment
from cogserve_specs.kinds import AGENTS, TASKS


def experiment_schema() -> dict[str, Any]:
    classes = {kinds.base.__name__: kinds.spec_classes() for kinds in (TASKS, AGENTS)}
    models = [Experiment, *(model for family in classes.values() for model in family)]
    definitions = models_json_schema([(model, "validation") for model in models])[1]["$defs"]
    for base, family in classes.items():
        definitions[base] = {
            "required": ["kind"],
            "oneOf": [{"$ref": f"#/$defs/{model.__name__}"} for model in family],
        }
    # The short forms that validators accept.
    definitions["Spread"] = {"anyOf": [definitions["Spread"], {"type": "array", "items": {"type": "number"}}]}
    for model in ("Experiment", "Phase"):
        stop = definitions[model]["properties"]["stop"]
        stop["anyOf"] = [stop["items"], {key: stop.pop(key) for key in ("type", "items", "maxItems")}]
    experiment = definitions.pop("Experiment")
    experiment["properties"]["agents"]["anyOf"].append(
        {"type": "array", "items": {"$ref": "#/$defs/AgentSpec"}}
    )
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **experiment, "$defs": definitions}
