import json
import os
import shutil
import signal
import subprocess
from unittest import mock

import pandas as pd
import pytest
import yaml

import cogserve
from cogserve.running import assignment, checkpoints
from tests.processes import COGSERVE, wait_until
from tests.processes import cogserve as command

SPEC = {
    "participants": 4,
    "task": {"kind": "iowa", "decks": "bechara2000", "shuffle": "deck", "trials": 130},
    "agent": {"kind": "ibl"},
    "sweep": {"task.shuffle": ["none", "deck"]},
    "phases": [
        {"name": "a", "episodes": 2, "evaluate": {"episodes": 2}},
        {"name": "b", "learn": False},
        {"name": "c"},
    ],
}


@pytest.fixture(scope="module")
def undisturbed():
    return cogserve.run(SPEC)


def interrupt(folder, monkeypatch, saves):
    save, count = checkpoints.save, iter(range(1, saves + 1))

    def save_near_the_end(*arguments):
        number = next(count, None)
        if number is None:
            raise KeyboardInterrupt
        if number >= saves - 2:
            save(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "save", save_near_the_end)
        with pytest.raises(KeyboardInterrupt):
            cogserve.run(SPEC, folder, checkpoint_seconds=0)


def assert_finishes_as(undisturbed, folder):
    resumed = cogserve.run(SPEC, folder, resume=True, report=False)
    for table in ("trials", "episodes", "evaluations", "participants"):
        pd.testing.assert_frame_equal(resumed.table(table), undisturbed.table(table), check_exact=True)
    assert not (folder / "unfinished").exists()


@pytest.mark.parametrize("saves", [0, 1, 129, 130, 131, 250, 261, 520])
def test_a_run_resumes_exactly_from_any_step(saves, undisturbed, tmp_path, monkeypatch):
    interrupt(tmp_path, monkeypatch, saves)
    with pytest.raises(cogserve.InputError, match="did not finish"):
        cogserve.Results(tmp_path)
    assert_finishes_as(undisturbed, tmp_path)


def test_a_truncated_checkpoint_is_named_and_the_one_before_still_opens(undisturbed, tmp_path, monkeypatch):
    interrupt(tmp_path, monkeypatch, 50)
    _, latest = sorted(tmp_path.glob("unfinished/1/checkpoint-*"))
    os.truncate(latest, 300)
    with pytest.raises(cogserve.InputError, match=f"{latest.name} is truncated"):
        cogserve.run(SPEC, tmp_path, resume=True)
    latest.unlink()
    assert_finishes_as(undisturbed, tmp_path)


def test_a_disk_that_takes_no_more_is_a_clear_error_and_loses_nothing(undisturbed, tmp_path, monkeypatch):
    interrupt(tmp_path / "out", monkeypatch, 50)
    (tmp_path / "spec.yaml").write_text(yaml.safe_dump(SPEC))

    limited = ["bash", "-c", 'ulimit -f 8; exec "$@"', "bash", *COGSERVE]
    arguments = ["run", tmp_path / "spec.yaml", "--out", tmp_path / "out", "--resume"]
    plain = os.environ | {"COGSERVE_TRACEBACK": "", "PYTHONDONTWRITEBYTECODE": "1"}
    failed = subprocess.run([*limited, *arguments], capture_output=True, text=True, env=plain)
    assert failed.returncode == 1
    assert failed.stderr.startswith(f"cogserve: {tmp_path / 'out'}")
    assert failed.stderr.endswith(": File too large\n")
    assert_finishes_as(undisturbed, tmp_path / "out")


def test_another_spec_cannot_resume_a_run(tmp_path, monkeypatch):
    interrupt(tmp_path, monkeypatch, 1)
    with pytest.raises(cogserve.InputError, match="another spec"):
        cogserve.run(SPEC | {"seed": 2}, tmp_path, resume=True)


@pytest.fixture
def swept_decks(tmp_path, monkeypatch):
    """A spec that sweeps two files beside it, in another folder than the working one."""
    monkeypatch.chdir(tmp_path)
    (study := tmp_path / "study").mkdir()
    for name, loss in ("mild", 150), ("harsh", 250):
        (study / f"{name}.csv").write_text(f"deck,win,loss\nX,100,0\nX,100,{loss}\nY,50,0\n")
    sweep = {"agent.noise": [0.2, 0.5], "task.decks_file": ["mild.csv", "harsh.csv"]}
    spec = {"participants": 3, "task": {"kind": "iowa"}, "agent": {"kind": "ibl"}, "sweep": sweep}
    (study / "spec.yaml").write_text(yaml.safe_dump(spec))
    return "study/spec.yaml"


def test_moving_swept_files_changes_no_result(swept_decks):
    shutil.copytree("study", "moved")
    pd.testing.assert_frame_equal(cogserve.run(swept_decks).trials, cogserve.run("moved/spec.yaml").trials)


@pytest.mark.parametrize("spelling", ["study/spec.yaml", "out/../study/spec.yaml", "link/spec.yaml"])
def test_swept_files_are_found_again_however_the_path_is_spelt(spelling, swept_decks, tmp_path):
    (tmp_path / "link").symlink_to("study")
    save = mock.Mock(side_effect=KeyboardInterrupt)
    with mock.patch.object(checkpoints, "save", save), pytest.raises(KeyboardInterrupt):
        cogserve.run(swept_decks, "out", checkpoint_seconds=0)
    resumed = cogserve.run(spelling, "out", resume=True, report=False)
    pd.testing.assert_frame_equal(resumed.trials, cogserve.run(swept_decks).trials)
    assert cogserve.Agent.from_run("out", participant=2, condition=4).choose() in ("X", "Y")


def test_ctrl_c_stops_the_workers_and_leaves_a_resumable_folder(tmp_path):
    spec = {"participants": 4, "episodes": 60, "task": {"kind": "bandit"}, "agent": {"kind": "ibl"}}
    (tmp_path / "spec.yaml").write_text(yaml.safe_dump(spec))
    arguments = [
        "run",
        tmp_path / "spec.yaml",
        "--out",
        tmp_path / "out",
        "--workers",
        "2",
        "--checkpoint-seconds",
        "0",
    ]
    with subprocess.Popen(
        [*COGSERVE, *arguments], stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as run:
        wait_until(lambda: any(tmp_path.glob("out/unfinished/*/checkpoint-*")), "a checkpoint")
        os.killpg(run.pid, signal.SIGINT)
        complaint = run.communicate(timeout=60)[1]
    assert (run.returncode, complaint) == (
        1,
        "cogserve: interrupted; the same command with --resume carries on\n",
    )
    resumed = cogserve.run(spec, tmp_path / "out", resume=True, report=False)
    pd.testing.assert_frame_equal(resumed.trials, cogserve.run(spec).trials)


@pytest.mark.parametrize(("package", "starts_over"), [("cogserve", True), ("numba", True), ("torch", False)])
def test_a_run_never_mixes_two_releases(package, starts_over, undisturbed, tmp_path, monkeypatch, caplog):
    interrupt(tmp_path, monkeypatch, 50)
    manifest = json.loads((tmp_path / "run.json").read_text())
    manifest["versions"][package] = "0.0.1"
    (tmp_path / "run.json").write_text(json.dumps(manifest))
    interrupt_again = mock.patch.object(assignment, "open_session", side_effect=KeyboardInterrupt)
    with interrupt_again, pytest.raises(KeyboardInterrupt):
        cogserve.run(SPEC, tmp_path, resume=True)
    assert (f"started under {package} 0.0.1" in caplog.text) == starts_over
    assert any(tmp_path.glob("unfinished/1/checkpoint-*")) != starts_over
    assert any(tmp_path.glob("unfinished-*/unfinished/1/checkpoint-*")) == starts_over
    assert_finishes_as(undisturbed, tmp_path)
    assert not any(tmp_path.glob("unfinished*"))
    assert (cogserve.Results(tmp_path).manifest["versions"][package] != "0.0.1") == starts_over


def test_a_folder_has_one_writer_and_a_dead_one_is_no_obstacle(undisturbed, tmp_path):
    (tmp_path / "spec.yaml").write_text(yaml.safe_dump(SPEC, sort_keys=False))
    arguments = ["run", tmp_path / "spec.yaml", "--out", tmp_path / "out", "--resume"]
    with subprocess.Popen([*COGSERVE, *arguments, "--checkpoint-seconds", "0"]) as first:
        wait_until(lambda: any(tmp_path.glob("out/unfinished/*/checkpoint-*")), "a checkpoint")
        first.send_signal(signal.SIGSTOP)
        second = command(*arguments)
        first.kill()
    assert (second.returncode, second.stderr.count("\n")) == (2, 1)
    assert "another cogserve is writing" in second.stderr
    assert_finishes_as(undisturbed, tmp_path / "out")
    assert not any((tmp_path / "out").glob(".*"))


@pytest.mark.parametrize("saves", [9, 10, 14, 21])
def test_a_run_whose_phases_change_the_task_resumes_exactly(saves, tmp_path, monkeypatch):
    task = {"kind": "bandit", "trials": 10, "drift": {"sd": 0.5}}
    phases = [{"name": "a"}, {"name": "b", "task": {"kind": "iowa", "trials": 8}}, {"name": "c"}]
    for key, value in {"task": task, "sweep": {}, "phases": phases}.items():
        monkeypatch.setitem(SPEC, key, value)
    interrupt(tmp_path, monkeypatch, saves)
    resumed = cogserve.run(SPEC, tmp_path, resume=True, report=False)
    pd.testing.assert_frame_equal(resumed.trials, cogserve.run(SPEC).trials, check_exact=True)
