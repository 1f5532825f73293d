"""What labs do with bandits, and the two tasks beside them, as their trial tables show it."""

import json

import numpy as np
import pytest

import cogserve
from tests.paradigms import coin

COINS = {"a": coin(0.8), "b": coin(0.2)}


def played(participants=200, agent="random", kind="bandit", **task):
    spec = {"participants": participants, "task": {"kind": kind, **task}, "agent": {"kind": agent}}
    return cogserve.run(spec, report=False).trials


def assert_rates(trials, by, expected, of="reward"):
    found = trials.groupby(by)[of].agg(["mean", "sem"])
    assert set(found.index) == expected.keys()
    for key, rate in expected.items():
        assert found["mean"][key] == pytest.approx(rate, abs=4 * found["sem"][key] + 1e-9), key


def test_each_stimulus_has_its_own_options_and_comes_once_a_round():
    trials = played(trials=30, stimuli={"cat": COINS, "dog": {"b": coin(0.9), "c": coin(0.4)}, "owl": COINS})
    rates = {("dog", "b"): 0.9, ("dog", "c"): 0.4} | {
        (name, option): rate for name in ("cat", "owl") for option, rate in (("a", 0.8), ("b", 0.2))
    }
    assert_rates(trials, ["stimulus", "choice"], rates)
    assert (trials.groupby(["participant", (trials.step - 1) // 3]).stimulus.nunique() == 3).all()
    assert trials[trials.step == 1].stimulus.nunique() == 3


def test_subsets_are_offered_and_only_their_forgone_payoffs_shown():
    trials = played(
        20, trials=12, options={name: {"mean": n} for n, name in enumerate("abcd")}, offered=2, forgone=True
    )
    assert (trials.groupby("participant").options.value_counts() == 2).all()
    assert trials.options.nunique() == 6
    for options, rows in trials.groupby("options"):
        shown = rows.filter(like="payoff_").mean().dropna()
        assert shown.to_dict() == {f"payoff_{name}": "abcd".index(name) for name in json.loads(options)}


@pytest.mark.parametrize(("reversals", "swapped"), [(10, range(11, 21)), ([5, 25], range(6, 26))])
def test_reversals_swap_the_payoffs(reversals, swapped):
    trials = played(trials=30, options=COINS, reversals=reversals)
    assert trials.mean_b.tolist() == pytest.approx(np.where(trials.step.isin(swapped), 0.8, 0.2))
    is_better = (trials.choice == "b") == trials.step.isin(swapped)
    assert_rates(trials, is_better, {True: 0.8, False: 0.2})


def test_means_drift_by_their_stated_step_and_pull():
    options = {name: {"mean": 50, "sd": 4} for name in "ab"}
    trials = played(trials=60, options=options, drift={"sd": 2.8, "pull": 0.1})
    later = trials.assign(last=trials.groupby("participant").mean_a.shift()).dropna(subset="last")
    assert np.polyfit(later["last"] - 50, later.mean_a - 50, 1)[0] == pytest.approx(0.9, abs=0.02)
    assert (later.mean_a - 50 - 0.9 * (later["last"] - 50)).std() == pytest.approx(2.8, rel=0.03)
    assert (trials.reward - trials.mean_a)[trials.choice == "a"].std() == pytest.approx(4, rel=0.04)


def test_a_drifting_chance_keeps_to_its_bounds_and_its_two_outcomes():
    trials = played(options={"a": coin(0.5)}, drift={"sd": 0.2, "low": 0.1})
    assert set(trials.reward) == {0, 1}
    assert 0.1 <= trials.mean_a.min() < 0.11 and 0.99 < trials.mean_a.max() <= 1
    assert np.polyfit(trials.mean_a, trials.reward, 1) == pytest.approx([1, 0], abs=0.05)


def test_new_blocks_bring_new_stimuli_and_payoffs_and_start_with_forced_trials():
    trials = played(trials=5, blocks=3, forced=2, options={name: {"mean": 0, "spread": 10} for name in "ab"})
    assert trials.stimulus[:15].tolist() == [f"block{block}" for block in (1, 2, 3) for _ in range(5)]
    assert (trials.options.map(json.loads).map(len) == np.tile([1, 1, 2, 2, 2], 600)).all()
    assert (trials.forced == np.tile([1, 1, 0, 0, 0], 600)).all()
    assert (trials.choice[trials.forced == 1] == "a").mean() == pytest.approx(0.5, abs=0.06)
    means = trials.groupby(["participant", "block"]).mean_a.agg(["mean", "nunique"])
    assert (means["nunique"] == 1).all()
    assert means["mean"].std() == pytest.approx(10, rel=0.12)


def test_set_sizes_give_each_new_stimulus_one_right_option():
    trials = played(
        50, trials=12, set_sizes=[2, 6], options={"a": {"mean": 1}, "b": {"mean": 0}, "c": {"mean": 0}}
    )
    blocks = trials.groupby(["participant", "block"])
    assert (blocks.stimulus.nunique() == blocks.set_size.mean()).all()
    assert set(trials.set_size) == {2, 6}
    right = trials.filter(like="mean_")
    assert (right.sum(axis=1) == 1).all()
    assert right.mean().tolist() == pytest.approx([1 / 3] * 3, abs=0.1)
    assert (trials.groupby(["participant", "stimulus"]).mean_a.nunique() == 1).all()


@pytest.mark.parametrize("agent", ["q_learning", "ibl"])
def test_withheld_rewards_count_but_teach_nothing(agent):
    task = {"options": {"a": {"mean": 2}, "b": {"mean": 0}}, "trials": 20}
    blind, seeing = (played(agent=agent, feedback=share, **task) for share in (False, 0.5))
    assert (blind.reward == 2 * (blind.choice == "a")).all()
    assert (blind.choice == "a").mean() == pytest.approx(0.5, abs=0.1)
    assert seeing.feedback.mean() == pytest.approx(0.5, abs=0.04)
    assert (seeing.choice == "a").mean() > 0.75


def test_a_schedule_is_played_as_written():
    schedule = {
        "options": ["a", "b"],
        "payoffs": [[1, 2], [3, 4], [5, 6], [7, 8], [9, 10]],
        "lengths": [2, 3],
        "stimulus": ["x", "y", "y", "y", "z"],
        "offered": [[True, False], [False, True]] + [[True, False]] * 3,
        "feedback": [True, False, True, True, True],
    }
    trials = (
        played(20, schedule=schedule).groupby("participant")[["stimulus", "reward", "feedback"]].agg(tuple)
    )
    assert set(trials.itertuples(index=False, name=None)) == {
        (("x", "y"), (1, 4), (1, 0)),
        (("y", "y", "z"), (5, 7, 9), (1, 1, 1)),
    }


def test_go_nogo_pays_the_right_action_better():
    trials = played(kind="go_nogo", trials=40)
    expected = {}
    for right in ("go", "no_go"):
        for action in ("go", "no_go"):
            chance = 0.8 if action == right else 0.2
            expected |= {(f"{right}_to_win", action): chance, (f"{right}_to_avoid", action): chance - 1}
    assert_rates(trials, ["stimulus", "choice"], expected)
    assert set(trials.reward[trials.stimulus.str.endswith("avoid")]) == {-1, 0}


def test_two_step_leads_on_by_its_transitions_and_pays_by_drifting_chances():
    trials = played(kind="two_step", trials=50)
    first, second = (trials[trials.step == step].reset_index() for step in (1, 2))
    assert set(first.stimulus) == {"first"} and not first.reward.any() and second.terminated.all()
    assert_rates(first.assign(to_1=second.stimulus == "second_1"), "choice", {"1": 0.7, "2": 0.3}, of="to_1")
    chances = second.filter(like="mean_")
    chosen = chances.to_numpy()[second.index, 2 * (second.stimulus == "second_2") + (second.choice == "2")]
    assert np.polyfit(chosen, second.reward, 1) == pytest.approx([1, 0], abs=0.12)
    assert chances.min(axis=None) >= 0.25 and chances.max(axis=None) <= 0.75
    assert chances.groupby(second.participant).diff().stack().std() == pytest.approx(0.025, rel=0.05)


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"offered": 3}, "only 2 options"),
        ({"offered": [["safe", "rsiky"]]}, "names some of safe, risky"),
        ({"reversals": [100]}, "before the last"),
        ({"forced": 100}, "no free choice"),
        ({"stimuli": {"x": COINS}, "options": COINS}, "cannot go with 'stimuli'"),
        ({"options": {str(n): {"mean": n} for n in range(900)}, "offered": 450}, "over the limit"),
        ({"trials": 5, "schedule": {"options": ["a"], "payoffs": [[1]]}}, "would have no effect"),
        ({"schedule": {"options": ["a"], "payoffs": [[1], [1, 2]]}}, "an entry for each of 1 options"),
        ({"options": {"a": {"mean": 1, "attributes": {"size": 1}}, "b": {"mean": 1}}}, "same attributes"),
    ],
)
def test_a_design_that_makes_no_sense_is_refused(task, message):
    with pytest.raises(cogserve.InputError, match=message):
        played(1, **task)


TRANSFER = {
    "participants": 60,
    "task": {
        "kind": "bandit",
        "trials": 60,
        "options": {"a": coin(0.9), "b": coin(0.1), "c": coin(0.5), "d": coin(0.3)},
        "offered": [["a", "b"], ["c", "d"]],
    },
    "agent": {"kind": "q_learning", "inverse_temperature": 8},
    "phases": [
        {"name": "training"},
        {"name": "transfer", "task": {"offered": [["a", "c"]], "feedback": False, "trials": 10}},
        {
            "name": "novel",
            "task": {"options": {"e": {"mean": 3}, "a": {"mean": 0}}, "offered": None, "forgone": True},
        },
    ],
}


def test_a_phase_may_change_the_task_and_agents_keep_what_they_learned(tmp_path):
    results = cogserve.run(TRANSFER, tmp_path / "run")
    by_phase = dict(list(results.trials.groupby("phase")))
    assert by_phase["transfer"].step.max() == 10 and not by_phase["transfer"].feedback.any()
    assert (by_phase["transfer"].choice == "a").mean() > 0.75
    assert (by_phase["novel"].query("step == 1").choice == "a").mean() > 0.9
    assert set(by_phase["novel"].payoff_e) == {3}
    assert results.summary.transfer_best[0] == pytest.approx((by_phase["transfer"].choice == "a").mean())


def test_forgone_payoffs_reach_the_right_options_after_a_change_of_task():
    trials = cogserve.run(
        TRANSFER | {"agent": {"kind": "kalman", "inverse_temperature": 8}}, report=False
    ).trials
    assert (trials.query("phase == 'novel' and step == 2").choice == "e").all()


def test_phases_whose_tasks_differ_in_form_are_refused():
    with pytest.raises(cogserve.InputError, match=r"nothing to observe, and another's has .* stimulus"):
        cogserve.run(TRANSFER | {"phases": [{"name": "a"}, {"name": "b", "task": {"kind": "go_nogo"}}]})
    with pytest.raises(
        cogserve.InputError, match=r"phases.0.task.trails: unknown key; did you mean 'trials'"
    ):
        cogserve.run(TRANSFER | {"phases": [{"name": "a", "task": {"trails": 3}}]})
