import pandas as pd

from cogserve.replications.balls import experiments
from cogserve.replications.study import Study, replicate


class Shortened(Study):
    """Every run is real, but with few networks, few epochs and, where they cost the most, few balls."""

    def run(self, name, spec):
        spec = {**spec, "participants": 3}
        for phase in spec.get("phases", [spec]):
            if "epochs" in phase:
                phase["epochs"] = min(phase["epochs"], 12)
        if name == "pretraining" or name.startswith("39"):
            spec["task"] = spec["task"] | {"balls": 5, "weighings": 3}
        return super().run(name, spec)


def test_verdicts_come_from_the_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(experiments, "NETWORKS", 3)
    monkeypatch.setattr(experiments, "PUPILS", 3)
    replicate("balls", Shortened(tmp_path / "study"))
    claims = pd.read_csv(tmp_path / "study" / "claims.csv", index_col="claim")
    assert claims.loc["Table I: examples whose complexity or asymmetry agrees", "verdict"] == "reproduced"
    assert claims.loc["Table II: successes of 20 at working memory 5", "verdict"] == "differs"
    assert claims.loc["Table II: successes of 20 at working memory 1", "verdict"] == "no evidence"
    assert (claims["control"].str.startswith("none") == claims.index.str.startswith("Table I:")).all()
    assert claims.loc["Look-ahead and distance rewards: epochs to success", "verdict"] == "holds"
    shown = claims.loc["All 24 cases demonstrated: accuracy in 17 episodes"]
    assert shown["ours"] > shown["control_value"] and shown["control"] == "random demonstrations"

    first_epoch = pd.read_parquet(tmp_path / "study" / "first-epoch" / "trials.parquet").query(
        "condition == 1"
    )
    ours = claims.loc["Table III: accuracy in the first epoch", "ours"]
    assert round(ours * 3 * 24) == (first_epoch["reward"] == 1).sum()
    page = (tmp_path / "study" / "report.html").read_text()
    assert all(
        words in page for words in ("Figure 2.", "Figure 3.", "learning off", "--full", "Labelling errors")
    )
