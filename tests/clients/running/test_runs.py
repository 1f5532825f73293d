import itertools
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cogserve
from cogserve.playing import testing
from cogserve.running import assembly, recorder
from cogserve.storage.summary import SHARE, interval
from cogserve_specs.base import TaskSpec
from cogserve_specs.tasks.bandit import BanditSpec
from tests.examples import PAIRS, small_agent, small_task
from tests.processes import cogserve as command

RISKY = {
    "participants": 300,
    "task": {"kind": "bandit"},
    "agent": {"kind": "ibl", "default_utility": 5},
    "sweep": {"agent.decay": [0.1, 1.0]},
}
STAGED = {
    "participants": 5,
    "task": {"kind": "cartpole", "angle_limit": 12},
    "agent": {"kind": "random"},
    "phases": [
        {
            "name": "train",
            "episodes": 8,
            "evaluate": {"every": 2, "episodes": 3},
            "stop": {"measure": "steps", "at_least": 25},
        },
        {"name": "test", "episodes": 4, "learn": False},
    ],
}


def same(left, right):
    pd.testing.assert_frame_equal(left.reset_index(drop=True), right.reset_index(drop=True), check_exact=True)


@pytest.fixture(scope="module")
def risky():
    return cogserve.run(RISKY)


@pytest.fixture(scope="module")
def staged():
    return cogserve.run(STAGED)


def test_trials_are_identical_over_grpc(risky, served):
    same(cogserve.run(RISKY, connect=served("environment", "ibl")).trials, risky.trials)


def test_trials_are_identical_with_two_workers(risky):
    same(cogserve.run(RISKY, workers=2).trials, risky.trials)


def test_trials_are_identical_for_the_first_7_of_300(risky):
    same(cogserve.run(RISKY | {"participants": 7}).trials, risky.trials.query("participant <= 7"))


def test_a_condition_does_not_depend_on_the_rest_of_the_sweep(risky):
    alone = cogserve.run(RISKY | {"sweep": {"agent.decay": [1]}}).trials
    same(alone.assign(condition=np.int32(2)), risky.trials.query("condition == 2"))


def test_another_seed_gives_other_trials(risky):
    assert (cogserve.run(RISKY | {"seed": 2}).trials["choice"] != risky.trials["choice"]).mean() > 0.1


def test_the_tables_agree_with_each_other(risky):
    trials = risky.trials.assign(risky=lambda rows: rows.choice == "risky")
    people = trials.groupby(["condition", "participant"]).agg(
        total=("reward", "sum"), share=("risky", "mean")
    )
    assert risky.episodes["return"].tolist() == people.total.tolist()
    assert risky.episodes["share_risky"].tolist() == people.share.tolist()
    assert trials.step.tolist() == list(range(1, 101)) * 600
    assert (trials.terminated == (trials.step == 100)).all()
    expected = stats.ttest_1samp(people.share[2], 0).confidence_interval()
    assert risky.summary.loc[1, ["share_risky_low", "share_risky_high"]].tolist() == pytest.approx(expected)


def test_spilling_and_batching_change_nothing(staged, monkeypatch):
    monkeypatch.setattr(recorder, "_MOST_BYTES", 20_000)
    monkeypatch.setattr(assembly, "_ROWS_AT_ONCE", 150)
    monkeypatch.setattr(testing, "_STEPS_IN_MEMORY", 30_000)
    again = cogserve.run(STAGED)
    for table in ("trials", "episodes", "evaluations", "participants"):
        same(again.table(table), staged.table(table))
    assert (
        staged.trials.replace({"train": 0, "test": 1})
        .set_index(["participant", "phase", "episode", "step"])
        .index.is_monotonic_increasing
    )


def test_each_participant_stops_at_its_own_first_passing_test(staged):
    trained = staged.participants.query("phase == 'train'").set_index("participant")
    assert trained.episodes.nunique() > 1
    for participant, tests in staged.evaluations.groupby("participant"):
        assert tests.episode.tolist() == list(range(2, trained.episodes[participant] + 1, 2))
        assert (tests.steps >= 25).tolist() == [False] * (len(tests) - 1) + [
            bool(trained.stopped[participant])
        ]
    assert len(staged.episodes.query("phase == 'test'")) == 5 * 4


def test_a_stop_rule_without_tests_reads_the_latest_episode():
    rule = {"measure": "return", "at_most": 12}
    spec = {"participants": 20, "episodes": 9, "stop": rule, "task": {"kind": "bandit", "trials": 5}}
    for _, episodes in cogserve.run(spec | {"agent": {"kind": "random"}}).episodes.groupby("participant"):
        assert (episodes["return"].iloc[:-1] > 12).all()
        assert episodes["return"].iloc[-1] <= 12 or len(episodes) == 9


def test_only_an_episodes_last_row_has_its_final_observation(staged):
    trials = staged.trials
    assert (trials.final_angle.notna() == trials.terminated).all()
    assert (trials.final_angle.dropna().abs() > np.radians(12)).all()
    assert (trials.angle.abs() <= np.radians(12)).all()


def test_testing_between_epochs_does_not_change_what_is_learned():
    spec = RISKY | {"participants": 4, "episodes": 3}
    same(cogserve.run(spec | {"evaluate": {"every": 1}}).trials, cogserve.run(spec).trials)


def test_each_participant_gets_its_own_parameters():
    spec = {key: RISKY[key] for key in ("task", "agent")} | {"participants": 3}
    mixed = cogserve.run(spec | {"per_participant": {"agent.decay": [0.1, 2, 0.1]}})
    alike = cogserve.run(spec | {"agent": spec["agent"] | {"decay": 2}})
    same(mixed.trials.query("participant == 2"), alike.trials.query("participant == 2"))
    assert mixed.participants["agent.decay"].tolist() == [0.1, 2, 0.1]
    drawn = cogserve.run(
        spec | {"participants": 500, "per_participant": {"agent.noise": {"log_uniform": [0.01, 1]}}}
    )
    assert stats.kstest(np.log10(drawn.participants["agent.noise"]), stats.uniform(-2, 2).cdf).pvalue > 0.001


def test_agents_that_are_compared_meet_the_same_draws():
    task = {"kind": "bandit", "forgone": True, "trials": 20}
    results = cogserve.run({"participants": 5, "task": task, "agents": [{"kind": "ibl"}, {"kind": "random"}]})
    first, second = (rows for _, rows in results.trials.groupby("condition"))
    assert first.payoff_risky.tolist() == second.payoff_risky.tolist()
    assert first.choice.tolist() != second.choice.tolist()
    assert results.summary.agent.tolist() == ["ibl", "random"]


def test_conditions_may_have_different_columns():
    results = cogserve.run(
        RISKY | {"participants": 2, "task": {"kind": "iowa"}, "sweep": {"task.use": [["A"], ["C", "D"]]}}
    )
    assert results.summary.share_A.tolist()[0] == 1
    assert np.isnan(results.summary.share_A[1])


def test_options_too_many_to_list_are_looked_up():
    results = cogserve.run({"participants": 2, "task": {"kind": "balls"}, "agent": {"kind": "random"}})
    joined = results.trials.merge(
        results.table("option_sets"), on=["options", "choice"], validate="many_to_one"
    )
    assert len(joined) == len(results.trials)


@pytest.mark.parametrize(("agent", "task"), PAIRS)
def test_every_accepted_pair_runs(agent, task):
    results = cogserve.run({"participants": 2, "task": small_task(task), "agent": small_agent(agent)})
    assert np.isfinite(results.summary["return"]).all()
    assert results.trials.reward.sum() == pytest.approx(results.episodes["return"].sum())


def test_users_text_stays_text(tmp_path):
    label, name = "<b>=1+1 $\\x$", "=cmd|../x"
    task = {"kind": "bandit", "options": {label: {"mean": 1}, "日本": {"mean": 2}}}
    agents = {name: {"kind": "ibl"}, "_b": {"kind": "random"}}
    results = cogserve.run({"name": "<script>", "participants": 3, "task": task, "agents": agents}, tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "<script>" not in page
    assert "<b>" not in page
    assert pd.read_csv(tmp_path / "summary.csv").agent[0] == f"'{name}"
    assert json.loads(results.trials.options[0]) == [label, "日本"]


def test_a_tasks_own_column_may_be_called_ending():
    task = {"kind": "boolean", "columns": ["ending", "y"], "table": [[0, 1], [1, 0]]}
    trials = cogserve.run({"participants": 1, "task": task, "agent": {"kind": "random"}}).trials
    assert sorted(trials.ending) == [0, 1]
    assert trials.terminated.all()


@pytest.mark.parametrize(
    "labels", [["gamble", "gamble_high", "gamble_"], ["gamble_low", "gamble"], ["low", "high"]]
)
def test_no_label_collides_with_a_name_in_the_summary(labels, tmp_path):
    options = {label: {"mean": mean} for mean, label in enumerate(labels)}
    spec = {
        "participants": 9,
        "task": {"kind": "bandit", "options": options},
        "agents": {"measure": {"kind": "ibl"}},
    }
    (tmp_path / "spec.json").write_text(json.dumps(spec))
    printed = command("run", tmp_path / "spec.json", "--out", tmp_path / "out").stdout
    results, summary = cogserve.Results(tmp_path / "out"), pd.read_csv(tmp_path / "out/summary.csv").iloc[0]
    for label, measure in zip(labels, results.measures[-len(labels) :], strict=True):
        assert measure.mean == f"share_{label}"
        assert measure.mean in printed.split()
        expected = interval(results.participants[measure.mean], SHARE)
        assert summary[list(measure)].tolist() == pytest.approx(expected)


def test_no_phase_collides_with_another_in_the_summary():
    task = {"kind": "bandit", "options": {"a": {"mean": 0}, "return": {"mean": 5}}}
    phases = [{"name": "x"}, {"name": "x_share"}]
    summary = cogserve.run(
        {"participants": 2, "task": task, "agent": {"kind": "ibl"}, "phases": phases}
    ).summary
    assert summary.x_share_return[0] <= 1 < summary.x_share_return_[0]


@pytest.mark.parametrize("name", ["member", "reward", "condition"])
def test_a_tasks_own_column_cannot_take_the_place_of_ours(name):
    task = {"kind": "boolean", "columns": [name, "out"], "table": [[0, 1], [1, 0]]}
    with pytest.raises(cogserve.InputError, match=f"two columns called '{name}'"):
        cogserve.run({"task": task, "agent": {"kind": "random"}})


def test_an_outcome_that_cannot_occur_changes_nothing():
    def trials(outcomes, probabilities):
        options = {"safe": {"outcomes": [3]}, "risky": {"outcomes": outcomes, "probabilities": probabilities}}
        task, agents = {"kind": "bandit", "options": options}, [{"kind": "ibl"}, {"kind": "wsls"}]
        return cogserve.run({"participants": 20, "task": task, "agents": agents}).trials

    pd.testing.assert_frame_equal(
        trials([-9, 4, 1000, 0, 50], [0, 0.8, 0, 0.2, 0]), trials([4, 0], [0.8, 0.2])
    )


def test_a_folder_may_be_named_like_an_address(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spec = {
        "participants": 2,
        "episodes": 2,
        "task": {"kind": "iowa", "trials": 10},
        "agent": {"kind": "wsls"},
    }
    assert len(cogserve.run(spec, "run-12:30").trials) == 40
    assert cogserve.Agent.from_run("run-12:30", participant=1).decision == 1
    assert len(cogserve.fit("run-12:30", "fit-12:30", task="iowa", models="wsls").fits) == 2


def test_the_limit_on_steps_holds_where_only_the_service_knows_the_task(monkeypatch):
    monkeypatch.setattr(BanditSpec, "extent", TaskSpec.extent)
    spec = {"participants": 10**4, "task": {"kind": "bandit"}, "agent": {"kind": "random"}}
    with pytest.raises(cogserve.InputError, match=r"1.3e\+11 steps"):
        cogserve.run(spec | {"sweep": {"task.trials": [6 * 10**6, 7 * 10**6]}})


@pytest.mark.parametrize("workers", [1, 2])
def test_conditions_that_share_a_cohort_need_not_be_neighbours(workers, monkeypatch):
    monkeypatch.setattr(BanditSpec, "cohort_size", lambda _: 8)
    monkeypatch.setattr(assembly, "_ROWS_AT_ONCE", 12)
    sweep = {"agent.decay": [0.1, 0.5, 1], "task.trials": [4, 6, 5]}
    spec = RISKY | {"participants": 5, "sweep": sweep}
    whole = cogserve.run(spec, workers=workers)
    assert whole.manifest["cohorts"] == [[7, 8]] * 3
    assert [each["condition"] for each in whole.inspections] == list(range(1, 10))
    alone = [
        cogserve.run(spec | {"sweep": {"agent.decay": [decay], "task.trials": [trials]}})
        for decay, trials in itertools.product(*sweep.values())
    ]
    for name in ("trials", "episodes", "participants"):
        tables = [each.table(name).assign(condition=np.int32(n)) for n, each in enumerate(alone, 1)]
        same(whole.table(name), pd.concat(tables))
