import json
import os
import signal
import threading

import distributed
import pandas as pd
import pytest

import cogserve
from cogserve.running.workers import Workers
from tests.processes import cogserve as command
from tests.processes import wait_until

SPEC = {"participants": 64, "task": {"kind": "iowa", "trials": 300}, "agent": {"kind": "ibl"}}


@pytest.fixture(scope="module")
def cluster():
    # Naming the host keeps Dask from looking up an outward address.
    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **local) as cluster:
        yield cluster


def test_a_cluster_gives_the_same_trials_even_if_a_worker_dies(cluster):
    def kill_a_busy_worker():
        workers, tasks = cluster.scheduler.workers, cluster.scheduler.tasks
        wait_until(lambda: any(task.state == "memory" for task in list(tasks.values())), "a first result")
        busy = wait_until(
            lambda: next((each for each in list(workers.values()) if each.processing), None), "a task"
        )
        os.kill(cluster.workers[busy.name].pid, signal.SIGKILL)
        killed.append(busy.name)

    killed, alone = [], cogserve.run(SPEC).trials
    assassin = threading.Thread(target=kill_a_busy_worker)
    assassin.start()
    disturbed = cogserve.run(SPEC, scheduler=cluster.scheduler_address).trials
    assassin.join()
    assert killed
    pd.testing.assert_frame_equal(disturbed, alone, check_exact=True)
    pd.testing.assert_frame_equal(
        cogserve.run(SPEC, scheduler=cluster.scheduler_address).trials, alone, check_exact=True
    )


def test_a_cluster_gives_the_same_fits(cluster, tmp_path):
    cogserve.run(
        SPEC | {"participants": 4, "task": {"kind": "iowa", "trials": 40}}, tmp_path / "run", report=False
    )
    settings = {"task": "iowa", "models": ["q_learning", "wsls"]}
    there = cogserve.fit(tmp_path / "run" / "trials.parquet", scheduler=cluster.scheduler_address, **settings)
    pd.testing.assert_frame_equal(
        there.fits, cogserve.fit(tmp_path / "run" / "trials.parquet", **settings).fits
    )


def test_a_workers_refusal_is_one_line_that_gives_the_remedy(cluster, start_service, tmp_path):
    token = {"COGSERVE_TOKEN": "known to the client alone"}
    (tmp_path / "spec.json").write_text(json.dumps(SPEC))
    where = [
        "--scheduler",
        cluster.scheduler_address,
        "--connect",
        f"ibl={start_service('ibl', env=token).address}",
    ]
    refused = command("run", tmp_path / "spec.json", "--out", tmp_path / "out", *where, env=token)
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
    assert "start the workers with the client's COGSERVE_TOKEN" in refused.stderr


def test_a_job_that_keeps_killing_workers_is_named_as_such(cluster, monkeypatch):
    monkeypatch.setattr(cluster.scheduler, "allowed_failures", 1)
    with pytest.raises(cogserve.InputError, match="killed 2 Dask workers in turn"):
        list(Workers(scheduler=cluster.scheduler_address).map(os._exit, [1], "dying"))
    cluster.wait_for_workers(2)


def test_a_cluster_runs_a_model_that_only_the_client_has(cluster):
    class Stubborn(cogserve.Model):
        pull = cogserve.Parameter(0, 3)

        def prefer(self, trial, option):
            return self.pull * option

    spec = {"participants": 16, "task": {"kind": "bandit"}, "agent": Stubborn}
    there = cogserve.run(spec, scheduler=cluster.scheduler_address).trials
    pd.testing.assert_frame_equal(there, cogserve.run(spec).trials)
