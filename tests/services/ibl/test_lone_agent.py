import random

import numpy as np
import pytest

import cogserve
from cogserve_services.ibl import agent as agent_module
from cogserve_services.ibl.fast import storage

SPECS = [
    {"default_utility": 5},
    {"default_utility": 2, "lapse": 0.3, "store_default": False, "base_level": "approximate"},
    {"default_utility": 3, "similarity": {"x": {"min": 0, "max": 9}}},
]


def play(spec):
    """Long enough to outgrow the first memory, with ever new options and every kind of feedback."""
    agent, chance, choices, delayed = (
        cogserve.Agent({"kind": "ibl", **spec}, seed=1),
        random.Random(1),
        [],
        [],
    )
    for trial in range(400):
        options = [{"x": chance.randrange(9), "y": chance.randrange(3 + trial // 9)} for _ in range(3)]
        choices.append(agent.choose(options))
        if chance.random() < 0.3:
            delayed.append(agent.respond())
        else:
            agent.respond(chance.choice([0, 4, chance.random()]))
        if delayed and chance.random() < 0.3:
            agent.respond(chance.randrange(5), decision=chance.choice(delayed))
    agent.choose(options)
    return choices, agent.explain().to_csv()


@pytest.mark.parametrize("spec", SPECS)
def test_a_lone_agent_equals_the_plain_form(spec, monkeypatch):
    lone = play(spec)
    monkeypatch.setattr(agent_module, "Alone", lambda *_: None)
    assert lone == play(spec)


def test_a_revision_equals_sorting_the_memory_afresh():
    chance, held = np.random.default_rng(1), storage.empty_storage(1, 1, 61, 61)
    times = np.arange(1, 61, dtype=np.int32)
    keys, features, outcomes = chance.integers(3, size=(3, 60))
    table = storage.Occurrences(
        keys.astype(np.uint64), features[:, None] / 1, outcomes / 1, 0 * times, times, times
    )
    held = storage.rewritten(held, 0, table)
    for choice, outcome in chance.integers(1, [61, 6], size=(300, 2)).tolist():
        assert storage.revise(held, choice, float(outcome))
        table.outcome[choice - 1] = outcome
        afresh = storage.rewritten(storage.empty_storage(1, 1), 0, table)
        assert held.instances == afresh.instances
        np.testing.assert_equal(storage.read(held, 0), storage.read(afresh, 0))
    assert not storage.revise(held, 61, 1.0)


def test_an_expectation_stands_in_even_after_an_earlier_decision_was_revised(tmp_path):
    agent = cogserve.Agent({"kind": "ibl", "default_utility": 10, "store_default": False})
    agent.choose(["a"])
    first = agent.respond()
    agent.choose(["a"])
    agent.respond(6, decision=first)
    twin = agent.clone()
    twin.respond()
    twin.choose(["a"])
    assert twin.explain().outcome.tolist() == [6, 10]
