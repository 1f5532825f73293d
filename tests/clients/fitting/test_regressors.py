import numpy as np
import pandas as pd
import pytest

import cogserve

MODELS = ["wsls", "q_learning", "pvl_delta", "pvl_decay", "vpp", "orl", "ibl_softmax", "ibl"]


@pytest.mark.parametrize("pooled", [False, True])
def test_every_fit_writes_the_probabilities_behind_its_likelihoods(tmp_path, pooled):
    played = cogserve.run(
        {"participants": 3, "task": {"kind": "iowa", "trials": 30}, "agent": {"kind": "orl"}}
    )
    settings = {"task": "iowa", "models": MODELS, "effort": 0.1, "held_out": 0, "draws": 16, "pooled": pooled}
    results = cogserve.fit(played.folder, tmp_path, **settings)
    table = pd.read_parquet(tmp_path / "regressors.parquet")
    assert table.choice.tolist() == played.trials.choice.tolist() * len(MODELS)
    nll = (
        -np.log(table.probability)
        .groupby([table.model, table.participant if not pooled else table.model], sort=False)
        .sum()
    )
    assert nll.tolist() == pytest.approx(results.fits.nll.tolist(), rel=1e-9)
    q = table.query("model == 'q_learning' and participant == '1'")
    chosen = [getattr(row, f"value_{row.choice}") for row in q.itertuples()]
    assert q.error.tolist() == pytest.approx((q.reward / 100 - chosen).tolist())
    chances = table[[f"probability_{deck}" for deck in "ABCD"]].to_numpy()
    assert chances.sum(axis=1) == pytest.approx(1)
    assert chances[np.arange(len(table)), table.choice.map("ABCD".index)] == pytest.approx(table.probability)
    assert table.query("model == 'wsls'").frequency_A.isna().all()


@pytest.mark.parametrize(
    "model",
    [
        {"kind": "ibl_softmax", "fixed": {"inverse_temperature": 1, "perseveration": 0}},
        {"kind": "ibl", "fixed": {"noise": 0, "lapse": 0.1}},
    ],
)
def test_ibl_s_regressors_are_its_blended_values_and_their_errors(tmp_path, model):
    (tmp_path / "log.csv").write_text("choice,reward\na,1\na,0\nb,3\n")
    model["fixed"] |= {"decay": 1, "temperature": 1, "default_utility": 2}
    table = cogserve.fit(tmp_path / "log.csv", task="bandit", models=[model]).regressors
    a = [2, (2 / 2 + 1) / (1 / 2 + 1), (2 / 3 + 1 / 2) / (1 / 3 + 1 / 2 + 1)]
    assert table.value_a.tolist() == pytest.approx(a)
    assert table.value_b.tolist() == [2, 2, 2]
    assert table.error.tolist() == pytest.approx([-1, -a[1], 1])


def test_regressors_say_where_in_the_file_each_trial_is(tmp_path):
    (tmp_path / "log.csv").write_text("trial,choice,reward\n11,a,1\n12,timeout,0\n14,b,1\n13,a,0\n")
    table = cogserve.fit(tmp_path / "log.csv", task="bandit", models="wsls").regressors
    assert table[["trial", "file_trial", "file_row"]].to_numpy().tolist() == [
        [1, 11, 2],
        [2, 13, 5],
        [3, 14, 4],
    ]


def test_a_fit_of_fixed_models_has_a_report(tmp_path):
    (tmp_path / "log.csv").write_text("choice,reward\na,1\na,0\nb,1\n")
    fixed = [{"kind": "wsls", "fixed": {"win_stay": 0.9, "lose_shift": 0.7}}]
    results = cogserve.fit(tmp_path / "log.csv", tmp_path / "out", task="bandit", models=fixed)
    assert results.regressors.probability.tolist() == pytest.approx([0.5, 0.9, 0.7])
    assert results.fits.bic[0] == pytest.approx(-2 * np.log(0.5 * 0.9 * 0.7))
    assert "win_stay is fixed at 0.9" in (tmp_path / "out/report.html").read_text()
    confusion = cogserve.recover(
        out=tmp_path / "again", task="bandit", models=fixed, participants=5
    ).confusion
    assert confusion.wsls.tolist() == [1, 1]
