import numpy as np
import pytest

import cogserve
from cogserve.replications.balls import experiments
from tests.learners import make, random_steps, saved, toy_task

BALLS = {"kind": "balls"}


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    """One expert's 24 cases, and a guesser's."""
    files = {}
    for expert in True, False:
        folder = tmp_path_factory.mktemp("teacher") / "run"
        trials = cogserve.run(
            experiments.demonstrators(expert) | {"participants": 1}, folder, report=False
        ).trials
        trials[trials.phase == "show"].to_parquet(folder / "shown.parquet")
        files[expert] = [str(folder / "shown.parquet")]
    return files


def accuracy(agent, files, learn):
    spec = {
        "participants": 12,
        "task": BALLS,
        "agent": agent | {"demonstrations": files, "priming": {"combine": "all"}},
    }
    return cogserve.run(
        spec | {"phases": [{"name": "first", "epochs": 1, "learn": learn}]}
    ).episodes.accuracy.mean()


def test_the_papers_network_plays_well_at_once_after_an_expert_and_not_after_a_guesser(shown):
    assert accuracy(experiments.PAPER, shown[True], learn=True) > 0.55
    assert accuracy(experiments.PAPER, shown[False], learn=True) < 0.4


@pytest.mark.parametrize("agent", [experiments.PAPER, {"kind": "sarsa_cc"}], ids=["paper", "look-ahead"])
def test_the_network_itself_holds_the_experts_strategy(agent, shown):
    assert accuracy(agent, shown[True], learn=False) > 0.95


def test_on_a_bandit_it_learns_what_each_shown_option_paid(tmp_path):
    (tmp_path / "seen.csv").write_text("choice,reward\n" + "a,1\n" * 9 + "b,5\n")
    task = {
        "kind": "bandit",
        "trials": 1,
        "options": {label: {"mean": mean} for label, mean in zip("abc", (1, 5, 9), strict=True)},
    }
    agent = {"kind": "sarsa_cc", "demonstrations": [str(tmp_path / "seen.csv")]}
    trials = cogserve.run({"task": task, "agent": agent, "phases": [{"name": "test", "learn": False}]}).trials
    assert set(trials.choice) == {"b"}


def test_a_member_learns_its_own_lessons_in_any_cohort_and_across_a_snapshot():
    spec = {"kind": "sarsa_cc", "priming_recruits": 2}
    alone, cohort, restored = (make(spec, toy_task(), keys) for keys in ([2], [1, 2], [1, 2]))
    for learner, member in (alone, 0), (cohort, 1):
        learner.watch(np.array([member]), random_steps(20))
    cohort.watch(np.array([0]), random_steps(30, seed=1))
    restored.restore(saved(cohort))
    assert [learner.train()[0] for learner in (alone, restored, restored)] == [True, False, True]
    own = alone.minds.networks.output[0]
    np.testing.assert_array_equal(restored.minds.networks.output[1, : len(own)], own)
    assert not any(name.startswith("lessons") for name in restored.state())
