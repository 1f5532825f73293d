import json
import signal
import subprocess
import sys

import pandas as pd
import pytest

from tests.processes import COGSERVE, cogserve, free_port


def test_a_run_leaves_its_results_and_never_overwrites_them(tmp_path):
    finished = cogserve("run", "risky-choice", "--out", tmp_path)
    assert finished.returncode == 0
    assert str(tmp_path / "report.html") in finished.stdout
    names = {
        "run.json",
        "trials.parquet",
        "episodes.parquet",
        "participants.parquet",
        "summary.csv",
        "report.html",
    }
    assert {path.name for path in tmp_path.iterdir()} == names | {"inspections.json"}
    assert json.loads((tmp_path / "run.json").read_text())["spec"]["agent"]["base_level"] == "exact"
    assert pd.read_csv(tmp_path / "summary.csv")["agent.decay"].tolist() == [0.1, 0.5, 1.0]

    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    again = cogserve("run", "risky-choice", "--out", tmp_path)
    assert again.returncode == 2
    assert "will not be overwritten" in again.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["check", "absent.yaml"], "cannot read absent.yaml"),
        (["run", "risky-choice", "--out", "out", "--connect", "ibl"], "KIND=HOST:PORT"),
        (["run", "risky-choice", "--out", "out", "--connect", "ilb=127.0.0.1:1"], "no service called 'ilb'"),
        (["run", "risky-choice", "--out", "out", "--workers", "0"], "workers"),
        (["serve", "sarsa", "--port", "0"], "no service called 'sarsa'"),
        (["replicate", "techno", "--out", "out"], "the studies are technion"),
    ],
)
def test_bad_input_is_one_line_and_status_2(arguments, cause, tmp_path):
    refused = cogserve(*arguments, cwd=tmp_path)
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
    assert cause in refused.stderr
    assert not any(tmp_path.iterdir())


def test_an_unreachable_service_is_named_with_its_address(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    failed = cogserve("run", "risky-choice", "--out", tmp_path / "out", "--connect", f"ibl={address}")
    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1)
    assert f"cannot reach the ibl service at {address}" in failed.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("arguments", [["--help"], ["check", "risky-choice"]])
def test_help_and_check_import_nothing_heavy(arguments):
    traced = subprocess.run(
        [sys.executable, "-X", "importtime", *COGSERVE[1:], *arguments], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in traced.stderr.splitlines()}
    assert traced.returncode == 0
    assert "cogserve.cli" in imported
    assert not imported & {"numba", "torch", "matplotlib", "numpy", "pandas", "grpc"}


def test_a_plain_run_imports_none_of_the_slow_libraries_that_it_can_do_without():
    run = "cogserve.run({'participants': 1, 'task': {'kind': 'bandit'}, 'agent': {'kind': 'ibl'}})"
    code = f"import sys, cogserve; {run}; print(*sys.modules)"
    imported = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "numba" in imported
    assert not imported & {"torch", "matplotlib", "scipy.signal", "scipy.stats"}


def test_up_serves_the_technion_study_with_the_embedded_result(tmp_path):
    with subprocess.Popen(
        [*COGSERVE, "up", "--port", str(free_port(6))], stdout=subprocess.PIPE, text=True
    ) as up:
        try:
            assert "All services are up" in up.stdout.readline()
            remote = cogserve(
                "replicate", "technion", "--out", tmp_path / "remote", *up.stdout.readline().split()
            )
        finally:
            up.send_signal(signal.SIGINT)
    assert (up.returncode, remote.returncode) == (0, 0)
    assert cogserve("replicate", "technion", "--out", tmp_path / "embedded").returncode == 0
    for table in ("claims.csv", "problems.csv"):
        assert (tmp_path / "remote" / table).read_bytes() == (tmp_path / "embedded" / table).read_bytes()

    problems = pd.read_csv(tmp_path / "remote" / "problems.csv").query("set == 'competition'")
    claim = pd.read_csv(tmp_path / "remote" / "claims.csv").iloc[0]
    assert len(problems) == 60
    assert claim.ours == pytest.approx(((problems.model - problems.people) ** 2).mean())
    assert claim.ours <= 0.0066
    assert claim.verdict == "reproduced"
