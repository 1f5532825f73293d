"""Every case of the outside oracle, played through a live agent."""

import json

import pytest

import cogserve

NUMBERS = ("count", "base", "mismatch", "activation", "probability")


def test_ibl_oracle(outside_data, subtests):
    oracle = json.loads((outside_data / "oracles" / "ibl_oracle.json").read_text())
    assert oracle["cases"]
    for case in oracle["cases"]:
        with subtests.test(case["name"]):
            replay(case, oracle["tolerance"])


def replay(case, tolerance):
    given = case["parameters"]
    same = ("decay", "temperature", "default_utility", "mismatch_penalty", "similarity", "base_level")
    spec = {"kind": "ibl", "noise": 0, "store_default": given["default_is_stored"]}
    agent = cogserve.Agent(spec | {name: given[name] for name in same})
    offered, handles = [], {}

    def named(option):
        return dict(zip(given["attributes"], option, strict=True))

    for operation in case["operations"]:
        match operation["op"]:
            case "store":
                agent.remember(named(operation["option"]), operation["outcome"], time=operation.get("time"))
            case "advance":
                agent.advance(operation["steps"])
            case "query":
                offered = [named(option) for option in operation["options"]]
                agent.choose(offered)
                compare(agent.explain(), operation["expect"], offered, named, tolerance)
            case "feedback":
                agent.respond(operation["outcome"], choice=offered[operation["choice"]])
            case "defer":
                handles[operation["handle"]] = agent.respond(choice=offered[operation["choice"]])
            case "resolve":
                agent.respond(operation["outcome"], decision=handles[operation["handle"]])
            case "reset":
                agent.forget(keep_priors=operation["keep_time_zero"])
            case unknown:
                pytest.fail(f"unknown operation {unknown}")


def compare(explanation, expected, offered, named, tolerance):
    def close(got, wanted):
        return abs(got - wanted) <= tolerance["absolute"] + tolerance["relative"] * abs(wanted)

    rows = explanation.to_dict("records")
    assert {row["time"] for row in rows} == {expected["time"]}
    for position, (option, wanted) in enumerate(zip(offered, expected["options"], strict=True)):
        own = [row for row in rows if row["position"] == position]
        assert close(own[0]["blended"], wanted["blended"])
        if "instances" not in wanted:
            continue
        retrieved = [row for row in own if row["count"] > 0]
        assert len(retrieved) == len(wanted["instances"])
        for instance in wanted["instances"]:
            (twin,) = (
                row
                for row in retrieved
                if close(row["outcome"], instance["outcome"])
                and {name: row.get(f"instance_{name}", option[name]) for name in option}
                == named(instance["option"])
            )
            assert all(close(twin[name], instance[name]) for name in NUMBERS), (twin, instance)
