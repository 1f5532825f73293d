"""IBL against a plain reference, and the faults of its peers."""

import math
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import stats

import cogserve
from cogserve_services.numerics import elementary

SIMILARITIES = {
    "linear": lambda a, b: 1 - abs(min(a, 3) - min(b, 3)) / 3,
    "quadratic": lambda a, b: (1 - abs(min(a, 3) - min(b, 3)) / 3) ** 2,
    "ratio": lambda a, b: min(a, b) / max(a, b),
    "ratio_squared": lambda a, b: (min(a, b) / max(a, b)) ** 2,
    "equality": lambda a, b: float(a == b),
}


def reference(history, option, now, spec):
    times = defaultdict(list)
    for time, (seen, outcome) in enumerate(history, 1):
        if seen["colour"] == option["colour"]:
            times[seen["size"], outcome].append(time)
    rule, decay, weights = spec["similarity"]["size"], spec["decay"], {}
    for (size, outcome), when in times.items():
        trace = sum((now - time) ** -decay for time in when)
        if spec["base_level"] == "approximate":
            trace = len(when) / (1 - decay) * (now - when[0]) ** -decay
        mismatch = (
            spec["mismatch_penalty"] * rule["weight"] * (SIMILARITIES[rule["kind"]](size, option["size"]) - 1)
        )
        weights[size, outcome] = math.exp((math.log(trace) + mismatch) / spec["temperature"])
    return (
        sum(weight * outcome for (_, outcome), weight in weights.items()) / sum(weights.values())
        if times
        else 9
    )


OPTIONS = st.fixed_dictionaries({"colour": st.sampled_from(["red", "blue"]), "size": st.integers(1, 4)})
RULES = st.fixed_dictionaries(
    {
        "kind": st.sampled_from(list(SIMILARITIES)),
        "weight": st.floats(0, 2),
        "min": st.just(0),
        "max": st.just(3),
    }
)
SETTINGS = st.fixed_dictionaries(
    {
        "decay": st.floats(0, 0.95),
        "temperature": st.floats(0.2, 3),
        "mismatch_penalty": st.floats(0, 4),
        "base_level": st.sampled_from(["exact", "approximate"]),
        "similarity": st.fixed_dictionaries({"size": RULES}),
    }
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    SETTINGS,
    st.lists(st.tuples(OPTIONS, st.integers(-2, 2)), max_size=60),
    st.lists(OPTIONS, min_size=1, max_size=4),
    st.sampled_from([1, 500]),  # the longer pause is beyond the table of powers
)
@example(
    {"decay": 0.5, "temperature": 1, "mismatch_penalty": 1, "base_level": "approximate"}
    | {"similarity": {"size": {"kind": "equality", "weight": 1}}},
    [({"colour": "red", "size": 1}, outcome) for outcome in (1, 2, 1)],
    [{"colour": "red", "size": 1}],
    500,
)
def test_values_and_the_choice_equal_a_plain_reference(spec, history, options, pause):
    agent = cogserve.Agent({"kind": "ibl", "noise": 0, "default_utility": 9, "store_default": False, **spec})
    for option, outcome in history:
        agent.choose([option])
        agent.respond(outcome)
    agent.advance(pause)
    choice = agent.choose(options)
    expected = [reference(history, option, len(history) + pause, spec) for option in options]
    assert agent.explain().groupby("position").blended.first().tolist() == pytest.approx(
        expected, rel=1e-11, abs=1e-11
    )
    assert expected[options.index(choice)] == pytest.approx(max(expected), rel=1e-11, abs=1e-11)


def test_noise_is_logistic_and_sets_the_temperature():
    instances = [{"option": "a", "outcome": outcome} for outcome in range(3000)]
    agent = cogserve.Agent({"kind": "ibl", "noise": 0.4, "instances": instances}, seed=1)
    agent.choose(["a"])
    shown = agent.explain()
    assert stats.kstest(shown.activation - shown.base, stats.logistic(0, 0.4).cdf).pvalue > 0.001
    weights = np.exp(shown.activation / (0.4 * math.sqrt(2)))
    assert shown.probability.tolist() == pytest.approx((weights / weights.sum()).tolist())
    assert shown.blended[0] == pytest.approx(shown.probability @ shown.outcome)


def test_an_explanation_holds_the_noise_that_made_the_choice():
    agent = cogserve.Agent({"kind": "ibl", "noise": 2, "default_utility": 1}, seed=1)
    for trial in range(100):
        choice = agent.choose(["a", "b", "c"])
        values = agent.explain().groupby("option").blended.first()
        assert values[choice] == values.max()
        agent.respond(trial % 3)
        assert agent.explain().groupby("option").blended.first().equals(values)


def test_a_default_stored_for_a_new_option_leaves_the_values_of_known_ones_alone():
    agent = cogserve.Agent({"kind": "ibl", "noise": 0, "temperature": 1, "default_utility": 0}, seed=1)
    agent.remember("poor", 1)
    agent.remember("rich", 2)
    for trial in range(20):  # new options' keys fall before, between and after the known ones
        assert agent.choose(["poor", "rich", f"new {trial}"]) == "rich"
        agent.respond(2)


def test_nothing_underflows_at_high_decay_and_low_noise():
    agent = cogserve.Agent({"kind": "ibl", "decay": 5, "noise": 0.02}, seed=1)
    agent.remember("a", 1, time=0)
    agent.remember("a", 7, time=900_000)
    agent.advance(1_000_000)
    agent.choose(["a"])
    assert agent.explain().blended[0] == 7


def test_nothing_underflows_at_a_mismatch_penalty_of_300():
    instances = [{"attributes": {"x": x}, "outcome": outcome} for x, outcome in ((0.9, 4), (1, 8))]
    spec = {
        "kind": "ibl",
        "mismatch_penalty": 300,
        "similarity": {"x": {"min": 0, "max": 1}},
        "instances": instances,
    }
    agent = cogserve.Agent(spec, seed=1)
    agent.choose([{"x": 0}])
    assert agent.explain().blended[0] == pytest.approx(4)


def test_without_noise_or_temperature_only_the_most_active_instance_counts():
    agent = cogserve.Agent({"kind": "ibl", "noise": 0})
    for outcome in (1, 2):
        agent.choose(["a"])
        agent.respond(outcome)
    agent.choose(["a"])
    assert agent.explain().blended[0] == 2


def test_ties_are_settled_evenly():
    spec = {"participants": 4000, "task": {"kind": "iowa", "trials": 1}, "agent": {"kind": "ibl"}}
    assert stats.chisquare(cogserve.run(spec).trials.choice.value_counts()).pvalue > 0.001


def test_forgone_payoffs_are_remembered(tmp_path):
    spec = {
        "participants": 1,
        "task": {"kind": "bandit", "forgone": True, "trials": 30},
        "agent": {"kind": "ibl"},
    }
    zeros = (cogserve.run(spec, tmp_path, report=False).trials.payoff_risky == 0).sum()
    agent = cogserve.Agent.from_run(tmp_path, participant=1)
    agent.choose()
    counts = agent.explain().set_index(["option", "outcome"])["count"].to_dict()
    assert counts == {("safe", 3): 30, ("safe", 4): 1, ("risky", 0): zeros, ("risky", 4): 31 - zeros}


def test_delayed_feedback_stands_in_the_expectation_and_keeps_its_time():
    agent = cogserve.Agent(
        {"kind": "ibl", "noise": 0, "temperature": 1, "default_utility": 10, "store_default": False}
    )
    agent.choose(["a"])
    first = agent.respond()
    agent.choose(["a"])
    assert agent.explain().outcome.tolist() == [10]
    agent.respond(2)
    agent.respond(6, decision=first)
    agent.choose(["a"])
    assert agent.explain().blended[0] == pytest.approx((6 * 2**-0.5 + 2) / (2**-0.5 + 1))


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.floats(1e-300, 1e300), st.floats(-700, 700))
def test_the_vectorised_log_and_exp_are_the_real_ones(x, y):
    assert elementary.log(x) == pytest.approx(math.log(x), rel=1e-15, abs=0)
    assert elementary.exp(y) == pytest.approx(math.exp(y), rel=1e-15, abs=0)
    assert elementary.exp(-701 - x) == 0


@pytest.mark.parametrize("utility", ["reward", "return"])
def test_an_occurrence_set_in_the_future_is_in_the_past_by_the_next_choice(utility):
    agent = cogserve.Agent({"kind": "ibl", "noise": 0, "temperature": 1, "utility": utility})
    agent.choose(["a"])
    agent.remember("a", 7, time=100)
    agent.respond(1, terminated=True)
    agent.choose(["a"])
    shown = agent.explain()
    assert shown.time[0] == 101
    assert shown.blended[0] == pytest.approx((7 + 1 * 100**-0.5) / (1 + 100**-0.5))
