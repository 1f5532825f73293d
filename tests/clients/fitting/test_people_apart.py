"""A person's fit is theirs alone, and says only what their data can tell."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import cogserve

MODELS = [
    "wsls",
    "q_learning",
    "orl",
    "ibl_softmax",
    {"kind": "ibl", "fixed": {"default_utility": None, "noise": 0.5}},
]
PAYOFFS = [[0, 1], [-1, 0, 1], [0, 3000, 5000], [0.01, 0.03], [-200, 100]]


def person(name, chance, options="abc", payoffs=(0, 1), trials=24):
    choices = chance.permutation(np.resize(list(options), trials))
    return pd.DataFrame({"participant": name, "choice": choices, "net": chance.choice(payoffs, trials)})


def fit(folder, *people, task="bandit", models="wsls", out=None, **settings):
    pd.concat(people).to_csv(folder / "trials.csv", index=False)
    return cogserve.fit(
        folder / "trials.csv", out, task=task, models=models, effort=0.2, draws=16, **settings
    )


@pytest.mark.parametrize("design", ["shared", "own", "offered", "iowa"])
def test_a_fit_is_the_same_alone_as_in_any_file(tmp_path, design):
    chance, people = np.random.default_rng(len(design)), []
    for number, payoffs in enumerate(PAYOFFS):
        options = {
            "shared": "abc",
            "own": [f"{name}{number // 2}" for name in "abcd"[: 2 + number // 2]],
            "offered": chance.permutation(list("abcde"))[: 2 + number % 3].tolist(),
            "iowa": "ABCD"[number % 3 :],
        }[design]
        rows = person(f"p{number}", chance, options, payoffs, trials=20 + number)
        as_in_a_run = rows.assign(options=json.dumps(options), reward=rows.net, terminated=False)
        people.append(as_in_a_run if design == "offered" else rows)
    settings = {"task": "iowa" if design == "iowa" else "bandit", "models": MODELS, "columns": {"net": "net"}}
    everybody = fit(tmp_path, *people, **settings)
    assert everybody.fits.participant.tolist() == [f"p{number}" for number in range(5)] * len(MODELS)
    for number in chance.choice(len(people), 3, replace=False):
        alone = fit(tmp_path, people[number], **settings)
        for table in ("fits", "parameters"):
            among = getattr(everybody, table).query(f"participant == 'p{number}'").reset_index(drop=True)
            pd.testing.assert_frame_equal(among, getattr(alone, table), check_exact=True)


def test_options_that_only_partly_agree_must_be_listed(tmp_path):
    chance = np.random.default_rng(0)
    narrow, wide, stuck = (person(name, chance, name) for name in ("ab", "abc", "c"))
    with pytest.raises(cogserve.InputError, match=r"Participant ab never chose c.* --options a,b,c;"):
        fit(tmp_path, wide, narrow)
    for results in (fit(tmp_path, wide, narrow, options=list("abc")), fit(tmp_path, wide, stuck)):
        assert results.fits.chance_nll.tolist() == pytest.approx([24 * np.log(3)] * 2)


def test_a_pooled_fit_and_the_checks_keep_to_each_persons_own_options(tmp_path):
    people = [
        pd.DataFrame({"participant": options, "choice": list(options[0] * 30 + options[1] * 11), "net": 1})
        for options in ("ab", "cd")
    ]
    results = fit(tmp_path, *people, pooled=True, held_out=0)
    assert results.fits.win_stay[0] == pytest.approx(39 / 40, abs=1e-4)
    checks = results.checks.query("source == 'wsls' and first_trial == 1 and last_trial == 41")
    means = checks.set_index("measure")["mean"]
    assert means["share of a"] + means["share of b"] == pytest.approx(0.5)
    assert means["switches"] == pytest.approx(1 / 40, abs=0.005)


def test_what_the_data_cannot_identify_is_flagged_and_kept_out_of_summaries(tmp_path):
    chance = np.random.default_rng(1)
    lucky = [person(f"lucky {number}", chance, payoffs=[1, 2]) for number in range(3)]
    results = fit(tmp_path, *lucky, person("usual", chance, trials=60), out=tmp_path / "out")
    shift = results.parameters.query("parameter == 'lose_shift'")
    assert shift.identified.tolist() == [False, False, False, True]
    assert shift[["low", "high"]].iloc[0].tolist() == [0.001, 0.999]
    assert results.parameters.query("parameter == 'win_stay'").identified.all()
    assert results.fits["flags"].str.contains("lose_shift not identified").tolist() == [True] * 3 + [False]
    cells = re.sub(r"<[^>]+>|\s+", " ", (tmp_path / "out/report.html").read_text())
    assert re.search(rf"lose_shift +0.001 to 0.999 +{shift.estimate.iloc[-1]:.3g} +3 of 4", cells)


def test_a_parameter_that_another_can_make_up_for_is_not_identified(tmp_path):
    """With one size of gain, a change in its utility is a change in the temperature."""
    task = {
        "kind": "bandit",
        "trials": 300,
        "options": {"a": {"outcomes": [2, 0]}, "b": {"outcomes": [2, 0, 0]}},
    }
    played = cogserve.run({"participants": 1, "task": task, "agent": {"kind": "pvl_delta"}})
    found = cogserve.fit(played.folder, task="bandit", models="pvl_delta").parameters.set_index("parameter")
    assert set(found.index[~found.identified]) == {"outcome_sensitivity", "loss_aversion"}


def test_the_report_counts_the_flagged_fits_that_the_tables_do(tmp_path):
    loyal = pd.DataFrame({"participant": "loyal", "choice": list("aabb" * 10), "net": [1, 0] * 20})
    results = fit(
        tmp_path, loyal, person("brief", np.random.default_rng(2), "ab", trials=4), out=tmp_path / "out"
    )
    assert results.fits["flags"][0] == "win_stay at a bound; lose_shift at a bound"
    assert results.comparison.set_index("model").flagged["wsls"] == 2
    assert "Flagged: 2 of 2 fits" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize("kind", ["wsls", "orl", "pvl_delta", "ibl_softmax"])
def test_a_fitted_agent_reads_payoffs_as_it_did_in_the_fit(tmp_path, kind):
    played = cogserve.run({"participants": 1, "task": {"kind": "iowa"}, "agent": {"kind": kind}})
    results = cogserve.fit(played.folder, task="iowa", models=kind, effort=0.2, held_out=0)
    estimates = results.parameters.set_index("parameter").estimate.to_dict()
    on_iowa = cogserve.Agent({"task": {"kind": "iowa"}, "agent": {"kind": kind, **estimates}}, seed=1)
    with_unit = cogserve.Agent(
        {
            "task": {"kind": "bandit", "options": {deck: {"mean": 1} for deck in "ABCD"}},
            "agent": results.agent_spec(kind),
        },
        seed=1,
    )
    for reward in np.random.default_rng(3).choice([0, 100, 50, -250], 60).tolist():
        assert with_unit.choose() == on_iowa.choose()
        on_iowa.respond(reward)
        with_unit.respond(reward)
