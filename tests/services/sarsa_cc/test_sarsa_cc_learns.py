import numpy as np
import pytest

import cogserve
from cogserve.replications.balls import experiments
from cogserve_specs.base import InputError

AGENT = {"kind": "sarsa_cc"}


def run(task, agent=AGENT, **settings):
    return cogserve.run({"task": task, "agent": agent, "participants": 20, "save_trials": False, **settings})


def test_the_papers_method_solves_three_balls_and_without_learning_does_not():
    task, settings = {"kind": "balls", "balls": 3, "weighings": 2}, experiments.until_success(60)
    results = run(task, experiments.PAPER, sweep=experiments.WITH_CONTROL, **settings)
    learning, control = (
        results.evaluations.groupby(["condition", "participant"])["accuracy"]
        .last()
        .eq(1)
        .groupby("condition")
        .sum()
    )
    assert learning >= 17
    assert control <= 8


def test_the_first_epoch_is_within_the_papers_standard_deviations():
    means = run({"kind": "balls"}, experiments.PAPER, participants=200, epochs=1).participants.mean(
        numeric_only=True
    )
    assert means["accuracy"] == pytest.approx(0.21, abs=0.07)
    assert means["complexity"] == pytest.approx(2.63, abs=0.37)
    assert means["asymmetry"] == pytest.approx(0.9, abs=0.37)


def test_look_ahead_with_distance_rewards_succeeds_quickly_and_stays():
    tests = cogserve.run(experiments.extension("look-ahead and distance rewards")).evaluations
    last = tests[tests["phase"] == "train"].groupby("participant").last()
    assert (last["accuracy"] == 1).sum() == 20
    assert last["epoch"].mean() <= 20
    assert tests[tests["phase"] == "after"]["accuracy"].mean() >= 0.95


def test_pretraining_sees_every_action_and_makes_weighings_simpler():
    task, agent = {"kind": "balls", "balls": 6}, experiments.PAPER | {"pretraining": {"batch": 5000}}
    pretrained, plain = run(task, agent, epochs=1), run(task, experiments.PAPER, epochs=1)
    curves = pretrained.training[pretrained.training["participant"] == 20]
    assert curves["iteration"].tolist() == [1, 2, 3, 4]  # 16,933 actions
    assert np.diff(curves["recruits"], prepend=0).max() == 2
    assert pretrained.participants["complexity"].mean() < plain.participants["complexity"].mean() - 0.2


@pytest.mark.parametrize(
    ("task", "agent", "complaint"),
    [
        ({"kind": "balls", "balls": 39}, {"pretraining": {}}, "the limit is 50,000,000"),
        (
            {"kind": "bandit"},
            {"network": {"recruits_per_batch": 100, "output_iterations": 9999}, "batch_steps": 9999},
            "limit of 2e",
        ),
        ({"kind": "bandit"}, {"look_ahead": True}, "successors can be listed"),
        ({"kind": "balls"}, {"look_ahead": True, "pretraining": {}}, "look_ahead does not use"),
    ],
)
def test_what_cannot_work_is_refused_with_the_reason(task, agent, complaint):
    with pytest.raises(InputError, match=complaint):
        run(task, AGENT | agent)


@pytest.mark.parametrize(
    ("task", "episodes", "measure", "floor"),
    [
        (
            {"kind": "bandit", "options": {name: {"mean": mean, "sd": 1} for mean, name in enumerate("abc")}},
            1,
            "share_c",
            0.7,
        ),
        ({"kind": "iowa"}, 1, "advantageous", 0.7),
        ({"kind": "balls"}, 24 * 15, "accuracy", 0.8),
        ({"kind": "cartpole", "max_steps": 200}, 100, "steps", 60),  # random play lasts 33
    ],
    ids=["bandit", "iowa", "balls", "cartpole"],
)
def test_defaults_learn(task, episodes, measure, floor):
    phases = [{"name": "train", "episodes": episodes}, {"name": "test", "episodes": 24, "learn": False}]
    results = run(task, phases=phases, participants=4 if task["kind"] == "cartpole" else 40)
    assert results.summary[f"test_{measure}"].item() > floor


@pytest.mark.parametrize("scale", [0.001, 1000])
def test_a_live_agent_finds_its_own_scale_and_keeps_what_it_learned_across_batches(scale):
    with cogserve.Agent(AGENT | {"batch_steps": 30}, seed=1) as agent:
        right = []
        for trial in range(300):
            light = ("red", "green")[trial % 2]
            right.append((agent.choose(["stop", "go"], {"light": light}) == "go") == (light == "green"))
            agent.respond(scale * right[-1])
    assert np.mean(right[100:]) > 0.9


def test_a_live_agent_primed_from_a_spec_looks_ahead_whatever_the_order_of_its_options():
    spec = {"task": {"kind": "balls", "distance_reward": 100}, "agent": AGENT | {"working_memory": 1}}
    start = {"U": 1} | dict.fromkeys(("HN", "LN", "H", "L", "N"), 0)
    openings = [
        {
            f"{container}_{label}": share * (label == "U")
            for label in start
            for container, share in shares.items()
        }
        for shares in ({"bank": 1 - size / 6, "left": size / 12, "right": size / 12} for size in range(1, 7))
    ]
    for seed in range(3):
        with cogserve.Agent(spec, seed=seed) as agent:
            for offered in openings, openings[::-1], openings[2:5]:
                assert agent.choose(offered, start) is openings[3]
                agent.skip()
