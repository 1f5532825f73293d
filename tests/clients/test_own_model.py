"""One class, wherever a built-in model works."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import cogserve
from tests.processes import cogserve as command

EXAMPLES = Path(__file__).parents[2] / "examples"
SPEC = {
    "participants": 6,
    "task": {"kind": "bandit", "trials": 40},
    "agent": {"kind": "optimistic_learner", "gain_rate": 0.4, "inverse_temperature": 1},
    "sweep": {"agent.loss_rate": [0.1, 0.9]},
}


@pytest.fixture
def plugin(tmp_path):
    (tmp_path / "spec.json").write_text(json.dumps(SPEC))
    return Path(shutil.copy(EXAMPLES / "own_model" / "optimistic.py", tmp_path))


def run(plugin, out, *options, **settings):
    return command(
        "run", "spec.json", "--plugin", plugin, "--out", out, *options, cwd=plugin.parent, **settings
    )


def trials(folder, *done):
    assert [each.stderr for each in done if each.returncode] == []
    return cogserve.Results(folder).trials


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_plugin_runs_alike_embedded_on_workers_and_served(plugin, tmp_path, start_service, served):
    embedded = trials(tmp_path / "a", run(plugin, "a"))
    first, second = (embedded.choice == "risky").groupby(embedded.condition).mean()
    assert first > second
    address = start_service("baselines", "--plugin", plugin).address
    edit(plugin, "    error = Tracked()", "    error = Tracked()  # a comment makes no new version")
    for out, options in {"b": ["--workers", 2], "c": ["--connect", f"baselines={address}"]}.items():
        pd.testing.assert_frame_equal(trials(tmp_path / out, run(plugin, out, *options)), embedded)
    assert command("conform", "spec.json", "--plugin", plugin, cwd=tmp_path).returncode == 0
    assert "OptimisticLearnerSpec" in json.loads(command("schema", "--plugin", plugin).stdout)["$defs"]

    without = run(plugin, "d", "--connect", f"baselines={served('baselines')['baselines']}")
    assert (without.returncode, "needs --plugin" in without.stderr) == (2, True)
    edit(plugin, "self.error > 0", "self.error < 0")
    for stale in (run(plugin, "d", "--connect", f"baselines={address}"), run(plugin, "a", "--resume")):
        assert (stale.returncode, "another" in stale.stderr) == (2, True)
    assert not trials(tmp_path / "d", run(plugin, "d")).equals(embedded)
    again = run(plugin, "e", env={"NUMBA_DEBUG_CACHE": "1"})
    assert "optimistic_learner_learn" in again.stdout
    assert "data saved" not in again.stdout


def test_a_plugin_file_may_hold_a_task_and_a_learner(tmp_path):
    package = EXAMPLES / "plugin" / "cogserve_example"
    text = (package / "specs.py").read_text() + (package / "models.py").read_text()
    text = text.replace("cogserve_example.models:", "levers:").replace(
        "from cogserve_example.specs import", "#"
    )
    (tmp_path / "levers.py").write_text(text)
    spec = {"participants": 4, "task": {"kind": "reversal"}, "agent": {"kind": "running_mean"}}
    (tmp_path / "spec.json").write_text(json.dumps(spec))
    assert len(trials(tmp_path / "out", run(tmp_path / "levers.py", "out", "--workers", 2))) == 400


NOTEBOOK = """
import cogserve, pandas as pd
cell = '''
from cogserve import Model, Parameter, Tracked
SIGN = 1
def signed(amount):
    return SIGN * amount
class Greedy(Model):
    rate = Parameter(0, 1)
    value = Tracked("option")
    def prefer(self, trial, option):
        return 5 * self.value[option]
    def learn(self, trial):
        self.value[trial.choice] += self.rate * (signed(trial.reward) - self.value[trial.choice])
'''
exec(cell)
task = {"kind": "bandit", "trials": 30, "options": {"bad": {"mean": -1}, "good": {"mean": 1}}}
play = lambda **where: cogserve.run({"participants": 8, "task": task, "agent": Greedy}, **where)
first = play()
assert first.summary.share_good[0] > 0.9
cogserve.Agent.from_run(first.folder, 1).save("saved")
fit = lambda **where: cogserve.fit(first.folder, task="bandit", models=[Greedy, "wsls"], **where).fits
pd.testing.assert_frame_equal(fit(workers=2), fit())
SIGN = -1
assert play().summary.share_good[0] < 0.1
pd.testing.assert_frame_equal(play(workers=2).trials, play().trials)
for stale in (lambda: cogserve.Agent.load("saved"), lambda: cogserve.Agent.from_run(first.folder, 1)):
    try:
        stale()
    except cogserve.InputError as error:
        print(error)
"""


def test_a_class_without_a_file_reaches_workers_and_an_edit_takes_effect(tmp_path):
    printed = subprocess.check_output([sys.executable, "-c", NOTEBOOK], cwd=tmp_path, text=True)
    assert printed.count("another version of greedy") == 2


def test_a_model_arrives_by_entry_point(plugin, tmp_path):
    (info := tmp_path / "optimistic-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: optimistic\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[cogserve.agents]\noptimistic_learner = optimistic:OptimisticLearner\n"
    )
    installed = command(
        "run", tmp_path / "spec.json", "--out", tmp_path / "a", env={"PYTHONPATH": str(tmp_path)}
    )
    pd.testing.assert_frame_equal(trials(tmp_path / "a", installed), trials(tmp_path / "b", run(plugin, "b")))
