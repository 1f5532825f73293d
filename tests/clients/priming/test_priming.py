"""Priming as a user meets it. `benchmarks/priming.py` is the full-size study."""

import re

import pandas as pd
import pytest

import cogserve
from benchmarks import other_novices

CAP = 3000
LEARNERS = {"ibl": {"kind": "ibl"}, "dqn": {"kind": "dqn", "priming_updates": 600}}
LAKE = {"kind": "gymnasium", "id": "FrozenLake-v1", "settings": {"is_slippery": False}}


def primed(kind, path, participants=2, learn=False, cap=CAP, **settings):
    return {
        "participants": participants,
        "task": {"kind": "cartpole", "max_steps": cap},
        "agent": LEARNERS[kind] | {"demonstrations": [str(path)], **settings},
        "phases": [{"name": "test", "learn": learn}],
    }


@pytest.fixture(scope="module")
def novices(tmp_path_factory):
    """Two simulated novices, one much worse, in a bare CSV where holding no key pushed left."""
    path = tmp_path_factory.mktemp("novices") / "novices.csv"
    other_novices.record("tapper", [0.9, 0.4], seed=1, no_key="left").to_csv(path, index=False)
    return path


def mean_score(spec):
    return cogserve.run(
        spec | {"phases": [{"name": "test", "learn": False, "episodes": 6}], "save_trials": False}
    ).episodes.score.mean()


@pytest.mark.parametrize("kind", LEARNERS)
def test_two_poor_novices_teach_far_more_once_their_lag_is_removed(kind, novices):
    assert len(pd.read_csv(novices)) / 30 < 110
    assert (
        mean_score(primed(kind, novices))
        > CAP / 2000
        > 3 * mean_score(primed(kind, novices, priming={"combine": "all"}))
    )


@pytest.mark.parametrize("kind", LEARNERS)
@pytest.mark.parametrize("family", ["random_presses", "random_holds"])
def test_random_presses_teach_nothing(kind, family, tmp_path):
    other_novices.record(family, [0, 0], 2, "left", episodes=40).to_csv(tmp_path / "keys.csv", index=False)
    assert mean_score(primed(kind, tmp_path / "keys.csv")) < 0.3


def test_a_run_and_its_report_give_each_players_lag(novices, tmp_path):
    results = cogserve.run(primed("ibl", novices, cap=10), tmp_path / "out")
    lags = r"Response lags.*: [1-3] for player simulated 1, [1-3] for player simulated 2\."
    assert re.fullmatch(lags, *results.notes)
    assert "consistency" in (tmp_path / "out" / "report.html").read_text()


@pytest.mark.parametrize("learn", [False, True])
@pytest.mark.parametrize("kind", ["ibl", "dqn", "sarsa_cc", "vote"])
def test_one_win_among_losses_is_followed(kind, learn, outside_data):
    shown = {"demonstrations": [str(outside_data / "hard_files" / "play" / "lake_mostly_lost.csv")]}
    quick = {"kind": "dqn", "priming_updates": 200, "epsilon": 0}
    agent = (
        {"dqn": quick, "vote": {"voters": [{"kind": "ibl"}, quick]}}.get(kind, {}) | {"kind": kind} | shown
    )
    spec = {"participants": 4, "task": LAKE, "agent": agent, "phases": [{"name": "play", "learn": learn}]}
    assert cogserve.run(spec).episodes["return"].tolist() == [1] * 4


def test_primed_ibl_keeps_to_what_it_was_shown_in_a_test_but_explores_a_bandit_in_play(tmp_path):
    (tmp_path / "seen.csv").write_text("choice,reward\na,1\nb,2\n")
    task = {"kind": "bandit", "trials": 3, "options": {"a": {"mean": 1}, "b": {"mean": 2}, "c": {"mean": 9}}}
    for participants in 1, 3:
        spec = primed("ibl", tmp_path / "seen.csv", participants) | {"task": task}
        trials = cogserve.run(spec | {"phases": [{"name": "test", "learn": False}, {"name": "play"}]}).trials
        assert trials.choice.tolist() == list("bbbccc") * participants


def test_a_saved_agent_still_prefers_what_it_was_shown(outside_data, tmp_path):
    shown = {
        "kind": "ibl",
        "demonstrations": [str(outside_data / "hard_files" / "play" / "lake_one_win.csv")],
    }
    with cogserve.Agent({"task": LAKE, "agent": shown}) as agent:
        agent.save(tmp_path / "primed.agent")
    with cogserve.Agent.load(tmp_path / "primed.agent") as agent:
        assert agent.choose(observation=0) == 1


@pytest.mark.parametrize("matching", [None, {"retrieval": "per_action"}])
def test_with_their_own_times_recent_steps_count_for_more(matching, tmp_path):
    (tmp_path / "seen.csv").write_text("choice,reward\n" + "a,9\n" * 20 + "b,6\n" * 20 + "a,0\n" * 5)
    task = {"kind": "bandit", "trials": 1, "options": {label: {"mean": 9} for label in "ab"}}
    for keep_times, choice in (False, "a"), (True, "b"):
        spec = primed("ibl", tmp_path / "seen.csv", matching=matching, priming={"keep_times": keep_times})
        assert set(cogserve.run(spec | {"task": task}).trials.choice) == {choice}
    with pytest.raises(cogserve.InputError, match="only ibl remembers when"):
        cogserve.run(primed("dqn", tmp_path / "seen.csv", priming={"keep_times": True}))


@pytest.mark.parametrize("kind", LEARNERS)
def test_what_it_knows_comes_from_the_recordings(kind, novices, tmp_path):
    swapped = pd.read_csv(novices).replace({"left": "right", "right": "left"})
    swapped.to_csv(tmp_path / "swapped.csv", index=False)
    assert cogserve.run(primed(kind, tmp_path / "swapped.csv")).episodes.score.max() < 0.032


@pytest.mark.parametrize("kind", LEARNERS)
def test_a_results_folder_with_none_rows_primes_a_two_action_agent_that_goes_on_learning(kind, tmp_path):
    task = {"kind": "cartpole", "angle_limit": 12, "coast": True}
    players = {"participants": 2, "episodes": 10, "task": task, "agent": {"kind": "simulated_player"}}
    assert "none" in set(cogserve.run(players, tmp_path / "players", report=False).trials.choice)
    assert cogserve.run(primed(kind, tmp_path / "players", learn=True, cap=500)).episodes.score.min() == 0.5


@pytest.mark.parametrize("kind", LEARNERS)
def test_a_primed_member_is_the_same_in_any_cohort_and_over_grpc(kind, novices, served):
    spec = primed(kind, novices, 3, learn=True, cap=100, priming={"steps": 200})
    many = cogserve.run(spec).trials
    alone = cogserve.run(spec | {"participants": 1}, connect=served(kind)).trials
    assert alone.x.tolist() == many[many.participant == 1].x.tolist()


@pytest.mark.parametrize("kind", LEARNERS)
def test_a_primed_live_agent_pushes_under_the_pole(kind, novices):
    no_exploring = {"epsilon": 0} if kind == "dqn" else {}
    with cogserve.Agent(primed(kind, novices, **no_exploring)) as agent:
        for lean, push in [(0.1, "right"), (-0.1, "left")]:
            seen = {"x": 0, "velocity": 0, "angle": lean, "angular_velocity": lean}
            assert agent.choose(["left", "right"], seen) == push
            agent.respond(0.1, choice="left")


@pytest.mark.parametrize("kind", LEARNERS)
def test_demonstrations_prime_a_bandit_too(kind, tmp_path):
    (tmp_path / "seen.csv").write_text("choice,reward\n" + "b,5\n" * 9 + "a,1\nc,2\n")
    task = {"kind": "bandit", "trials": 1, "options": {label: {"mean": 9} for label in "abc"}}
    spec = primed(kind, tmp_path / "seen.csv", 10) | {"task": task}
    assert set(cogserve.run(spec).trials.choice) == {"b"}


@pytest.mark.parametrize("kind", LEARNERS)
def test_an_agent_copies_a_teacher_on_a_task_whose_options_have_attributes(kind, tmp_path):
    task = {"kind": "balls", "balls": 4, "weighings": 3}
    lessons = [{"name": "practice", "epochs": 40}, {"name": "show", "learn": False}]
    teacher = cogserve.run(
        {"participants": 1, "task": task, "agent": {"kind": "ibl"}, "phases": lessons},
        tmp_path / "teacher",
        report=False,
    )
    shown = teacher.trials[teacher.trials.phase == "show"]
    shown.to_csv(tmp_path / "teacher" / "shown.csv", index=False)
    pupil = cogserve.run(
        primed(kind, tmp_path / "teacher" / "shown.csv", 1, priming={"combine": "all", "mirror": False})
        | {"task": task}
    )
    assert pupil.episodes.accuracy.min() == 1
    assert pupil.trials.choice.tolist() == shown.choice.tolist()
