import copy

import pytest

import cogserve
from benchmarks import other_novices
from cogserve.replications.cartpole import one_or_many
from cogserve.replications.study import Study, replicate

SMALL = one_or_many.Design(
    sets=2,
    volunteers=4,
    shortlisted=2,
    training_trials=10,
    test_episodes=1,
    max_steps=300,
    agents_in_proposals=2,
)


class QuickStudy(Study):
    def run(self, name, spec):
        spec = copy.deepcopy(spec)
        for agent in spec.get("agents", {"only": spec.get("agent")}).values():
            if agent["kind"] == "dqn":
                agent["priming_updates"] = 200
            if agent["kind"] == "vote":
                agent["voters"] = [{"kind": "ibl"}, {"kind": "dqn", "priming_updates": 200}]
        return super().run(name, spec)


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr(one_or_many, "Design", lambda sets: SMALL)
    monkeypatch.delitem(one_or_many.METHODS, "imitation")


def test_simulated_players_test_no_claim_about_people(tmp_path):
    findings = replicate("cartpole", QuickStudy(tmp_path / "study"))
    claims, models = findings.table(), findings.tables["models"]
    assert (claims.verdict == "untestable").all() and claims.claim.str.contains("simulated").all()
    assert claims.ours.notna().all() and (claims.low <= claims.high).all()
    assert (models.groupby(["set", "method"]).size() == 2 * (2 + 1)).all()
    scores = models.groupby("method").score.mean()
    assert scores["literal"] < 0.1 and scores["default"] > 0.25
    assert (claims.control == "random demonstrations").all() and claims.control_value.iloc[-2:].max() < 0.1
    assert set(findings.tables["by_number_of_players"].players) == {"1", "2"}
    assert "Figure 1" in (tmp_path / "study" / "report.html").read_text()


def test_a_users_own_recordings_get_verdicts(tmp_path, monkeypatch):
    monkeypatch.setattr(
        one_or_many,
        "Design",
        lambda sets: SMALL.__class__(1, test_episodes=1, max_steps=50, agents_in_proposals=1),
    )
    other_novices.record("sticky", [0.5] * 3, 1, "left", episodes=3).to_csv(tmp_path / "own.csv", index=False)
    findings = replicate("cartpole", QuickStudy(tmp_path / "study", demonstrations=[tmp_path / "own.csv"]))
    assert "3 players" in findings.about
    assert findings.table().verdict[:4].tolist() == ["differs"] * 4


def test_bad_recordings_are_refused_before_anything_is_written(tmp_path):
    (tmp_path / "own.csv").write_text("episode,x,choice\n1,0,left\n")
    with pytest.raises(cogserve.InputError, match="no column named velocity"):
        replicate("cartpole", QuickStudy(tmp_path / "study", demonstrations=[tmp_path / "own.csv"]))
    assert not (tmp_path / "study").exists()
