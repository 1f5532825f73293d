"""Priming as a user meets it. `benchmarks/priming.py` is the full-size study."""

import pandas as pd
import pytest

import cogserve
from benchmarks import other_novices

CAP = 2500
LEARNERS = {"ibl": {"kind": "ibl"}, "dqn": {"kind": "dqn", "priming_updates": 600}}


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


@pytest.mark.parametrize("kind", LEARNERS)
def test_two_poor_novices_prime_an_agent_past_the_papers_best_score(kind, novices):
    assert len(pd.read_csv(novices)) / 30 < 110
    assert cogserve.run(primed(kind, novices)).episodes.score.min() > 2.36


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
    with cogserve.Agent(primed(kind, novices)) as agent:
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
        primed(kind, tmp_path / "teacher" / "shown.csv", 1, priming={"combine": "all"}) | {"task": task}
    )
    assert pupil.episodes.accuracy.min() == 1
    assert pupil.trials.choice.tolist() == shown.choice.tolist()
