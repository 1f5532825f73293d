import os
import pty
import re
import subprocess
import tracemalloc
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import cogserve
from cogserve.fitting import estimation, parts, separate
from tests.processes import COGSERVE

SETTINGS = {"task": "iowa", "models": "wsls,q_learning", "effort": 0.2}


@pytest.fixture
def played(tmp_path, monkeypatch):
    """Six simulated people, who are fitted two at a time."""
    monkeypatch.setattr(estimation, "_PEOPLE_AT_ONCE", 2)
    trials = cogserve.run({"participants": 6, "task": {"kind": "iowa"}, "agent": {"kind": "wsls"}}).trials
    trials.assign(participant="-" + trials.participant.astype(str)).to_csv(
        tmp_path / "trials.csv", index=False
    )
    return tmp_path / "trials.csv"


def count_parts(monkeypatch, most=None):
    """A list that grows with each part estimated. After `most`, the fit is interrupted."""
    done = []

    def estimate(job):
        if len(done) == most:
            raise KeyboardInterrupt
        done.append(job)
        return estimation.estimate(job)

    monkeypatch.setattr(parts, "estimate", estimate)
    return done


def test_a_fit_carries_on_from_its_saved_parts(played, tmp_path, monkeypatch):
    whole, out = cogserve.fit(played, **SETTINGS), tmp_path / "out"
    count_parts(monkeypatch, most=4)
    with pytest.raises(KeyboardInterrupt):
        cogserve.fit(played, out, **SETTINGS)
    for settings, complaint in (({}, "or --resume"), ({"resume": True, "seed": 2}, "another spec")):
        with pytest.raises(cogserve.InputError, match=complaint):
            cogserve.fit(played, out, **SETTINGS | settings)
    for parts_left in (2, 0):
        done = count_parts(monkeypatch)
        resumed = cogserve.fit(played, out, resume=True, **SETTINGS)
        assert len(done) == parts_left
        for table in ("fits", "parameters", "comparison", "checks"):
            pd.testing.assert_frame_equal(getattr(resumed, table), getattr(whole, table), check_exact=True)
    assert not (out / "unfinished").exists()


def test_a_recovery_study_carries_on_too(tmp_path, monkeypatch):
    settings = SETTINGS | {"participants": 3}
    whole = cogserve.recover(**settings)
    count_parts(monkeypatch, most=3)
    with pytest.raises(KeyboardInterrupt):
        cogserve.recover(out=tmp_path, **settings)
    done = count_parts(monkeypatch)
    resumed = cogserve.recover(out=tmp_path, resume=True, **settings)
    assert len(done) == 1
    pd.testing.assert_frame_equal(resumed.parameters, whole.parameters, check_exact=True)


def test_changed_data_cannot_resume_a_fit(played, tmp_path, monkeypatch):
    count_parts(monkeypatch, most=1)
    with pytest.raises(KeyboardInterrupt):
        cogserve.fit(played, tmp_path / "out", **SETTINGS)
    pd.read_csv(played)[:-1].to_csv(played, index=False)
    with pytest.raises(cogserve.InputError, match="an input file has changed"):
        cogserve.fit(played, tmp_path / "out", resume=True, **SETTINGS)


def test_the_estimates_outlive_checks_that_fail(played, tmp_path, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr(separate, "predictive_checks", exhausted)
    with pytest.raises(MemoryError):
        cogserve.fit(played, tmp_path / "out", **SETTINGS)
    assert len(pd.read_csv(tmp_path / "out/fits.csv")) == 12


def test_the_checks_of_a_long_session_need_little_memory(tmp_path):
    chance = np.random.default_rng(0)
    trials = pd.DataFrame({"choice": chance.choice(list("ab"), 5000), "net": chance.integers(2, size=5000)})
    trials.to_csv(tmp_path / "long.csv", index=False)
    settings = {"task": "bandit", "models": "wsls", "effort": 0.1, "held_out": 0}
    trials[:20].to_csv(tmp_path / "short.csv", index=False)
    cogserve.fit(tmp_path / "short.csv", **settings)  # compiles
    tracemalloc.start()
    cogserve.fit(tmp_path / "long.csv", **settings)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6  # a thousand repeats would take 40 MB for each measure


def test_a_terminal_shows_the_time_left(tmp_path):
    screen, terminal = pty.openpty()
    arguments = ["recover", "--task", "iowa", "--models", "vpp", "--participants", "16", "--out", tmp_path]
    shown = b""
    with subprocess.Popen([*COGSERVE, *arguments], stderr=terminal, env=os.environ | {"TERM": "xterm"}):
        os.close(terminal)
        with suppress(OSError):  # how a terminal says that its last writer has gone
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    assert re.search(r"\d+:\d\d:\d\d left", re.sub(r"\x1b\[[\d;?]*\w", "", shown.decode()))
