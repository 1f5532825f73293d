import pandas as pd
import pytest

import cogserve


def test_distinct_models_and_their_parameters_are_recovered():
    task = {"kind": "bandit", "trials": 300, "options": {name: {"outcomes": [1, -1]} for name in "abc"}}
    results = cogserve.recover(task=task, models="wsls,q_learning", participants=40, effort=0.5)
    assert (results.recovery.rank_correlation > 0.7).all()
    assert 0.88 < results.recovery.interval_coverage.mean() < 0.995
    confusion = results.confusion.query("criterion == 'aic'").set_index("true_model")
    assert min(confusion.wsls["wsls"], confusion.q_learning["q_learning"]) > 0.8
    assert confusion.sum(axis=1, numeric_only=True).tolist() == pytest.approx([1, 1])


def test_true_values_can_come_from_a_fit(tmp_path):
    fits = pd.DataFrame(
        {"model": ["wsls", "orl", "wsls"], "win_stay": [0.2, None, 0.7], "lose_shift": [0.4, None, 0.9]}
    )
    fits.to_csv(tmp_path / "fits.csv", index=False)
    settings = {"task": "iowa", "participants": 4, "parameters": str(tmp_path / "fits.csv")}
    truths = cogserve.recover(models="wsls", **settings).parameters.groupby("participant")["true"].agg(tuple)
    assert sorted(truths) == [(0.2, 0.4)] * 2 + [(0.7, 0.9)] * 2
    with pytest.raises(cogserve.InputError, match="holds no fits of vpp"):
        cogserve.recover(models="vpp", **settings)
