import itertools
import json

import numpy as np
import pandas as pd
import pytest

import cogserve
from cogserve.fitting import likelihood
from cogserve_services.engine.running import engine_for
from tests import scoring
from tests.own_models import REFERENCES, Counting, Uncertain
from tests.scoring import path_misfit, simulated

each_model = pytest.mark.parametrize("model", REFERENCES, ids=lambda model: model.kind)


def random_table(chance, labels, forgone):
    """Two people with two sessions each, who are offered only some of the options."""
    rows = []
    for person, session, _ in itertools.product("pq", "12", range(40)):
        offered = sorted(chance.choice(labels, chance.integers(2, len(labels) + 1), replace=False))
        payoffs, choice = (
            dict(zip(labels, chance.integers(-2, 4, len(labels)) / 2, strict=True)),
            chance.choice(offered),
        )
        row = {"participant": person, "session": session, "choice": choice, "reward": payoffs[choice]}
        shown = {f"payoff_{label}": payoffs[label] for label in labels if forgone}
        rows.append(row | {"options": json.dumps(offered), "terminated": False} | shown)
    return pd.DataFrame(rows)


def expected_regressors(model, table, labels, parameters):
    rows = []
    for _, session in table.groupby(["participant", "session"]):
        forgone = session.reindex(columns=[f"payoff_{label}" for label in labels]).to_numpy(float)
        is_open = [np.isin(labels, json.loads(text)) for text in session.options]
        choices = session.choice.map(labels.index)
        trials = zip(choices, session.reward, is_open, forgone, strict=True)
        for choice, found in zip(choices, REFERENCES[model](trials, len(labels), **parameters), strict=True):
            rows.append({"probability": found["probability"][choice]})
            for name, values in found.items():
                axis = "012" if name == "recent" else labels
                places = itertools.product(*[axis] * np.ndim(values))
                rows[-1] |= {
                    "_".join([name, *place]): value
                    for place, value in zip(places, np.ravel(values), strict=True)
                }
    return pd.DataFrame(rows)


@each_model
@pytest.mark.parametrize(
    ("labels", "forgone", "plain"), [("ab", False, ""), ("abcde", True, ""), ("abc", True, "1")]
)
def test_likelihoods_and_regressors_equal_plain_numpys(model, labels, forgone, plain, tmp_path, monkeypatch):
    monkeypatch.setenv("COGSERVE_PLAIN", plain)
    monkeypatch.setattr(likelihood, "_NUMBERS_PER_CALL", 700)
    monkeypatch.setattr("cogserve.fitting.checks._PLAYERS_ENOUGH", 4)
    chance, labels = np.random.default_rng(len(labels)), list(labels)
    table = random_table(chance, labels, forgone)
    table.to_csv(tmp_path / "trials.csv", index=False)
    parameters = {name: chance.uniform(*span.typical) for name, span in model.spec_class().free.items()}
    results = cogserve.fit(
        tmp_path / "trials.csv", task="bandit", models=[{"kind": model, "fixed": parameters}]
    )
    expected = expected_regressors(model, table, labels, parameters)
    pd.testing.assert_frame_equal(
        results.regressors[expected.columns], expected, check_dtype=False, rtol=1e-9, atol=1e-12
    )
    assert results.regressors.trial.tolist() == [*range(1, 81)] * 2
    assert results.fits.nll.tolist() == pytest.approx(
        -np.log(expected.probability).groupby(table.participant).sum().to_numpy(), rel=1e-12
    )
    assert results.fits.free_parameters.tolist() == [0, 0]
    assert plain or len(engine_for(model.spec_class())._compiled.replay.signatures) == 1  # for any options


def test_a_likelihood_does_not_depend_on_what_is_scored_beside_it():
    offered = [["a", "b"], ["a", "b", "c"], ["c"]]
    task = {"kind": "bandit", "options": {name: {"mean": 0, "sd": 1} for name in "abc"}, "offered": offered}
    chance, data = np.random.default_rng(0), simulated(task, {"kind": "random"}, 3)
    person, rates = chance.integers(3, size=150), chance.random(150)
    with scoring.likelihood(data, "q_learning") as scorer:
        alone = [scorer.nll(person[[row]], {"learning_rate": rates[[row]]})[0] for row in range(150)]
        assert scorer.nll(person, {"learning_rate": rates}).tolist() == alone
    assert len(set(alone)) == 150


@each_model
def test_agents_choose_with_the_probabilities_that_are_scored(model):
    task = {
        "kind": "bandit",
        "trials": 4,
        "options": {"a": {"mean": 0.5}, "b": {"mean": -0.2}, "c": {"mean": 0}},
    }
    assert path_misfit(simulated(task, model, 4000), model.kind) > 1e-3


def test_plain_python_plays_as_compiled_code_does(monkeypatch):
    spec = {"participants": 5, "task": {"kind": "bandit", "trials": 30}, "agent": Counting(curiosity=1)}
    compiled = cogserve.run(spec).trials
    monkeypatch.setattr(Counting, "compiled", False)
    assert engine_for(Counting.spec_class())._compiled is None
    pd.testing.assert_frame_equal(cogserve.run(spec).trials, compiled)


def test_a_live_agent_explains_its_latest_choice_even_after_learning_and_saving(tmp_path):
    parameters = {"prior_mean": 1.0, "prior_deviation": 2.0, "bonus": 0.5}
    agent, trials = cogserve.Agent(Uncertain(**parameters), seed=1), []
    for reward, offered in ((3, "abc"), (-1, "abc"), (2, "ca")):
        trials.append(
            ("abc".index(agent.choose(list(offered))), reward, np.isin(list("abc"), list(offered)), None)
        )
        agent.respond(reward)
    agent.save(tmp_path / "saved")
    *_, before, expected = REFERENCES[Uncertain](trials, 3, **parameters)
    for explained in (agent.explain(), cogserve.Agent.load(tmp_path / "saved").explain()):
        assert list(explained.columns) == ["option", "preference", "probability", "gain", "mean", "variance"]
        assert explained.option.tolist() == ["c", "a"]
        assert explained.gain.tolist() == [before["gain"]] * 2
        for name in ("probability", "mean", "variance"):
            assert explained[name].tolist() == pytest.approx(expected[name][[2, 0]])


def test_a_models_parameters_are_recovered():
    task = {"kind": "bandit", "trials": 400, "options": {name: {"outcomes": [1, 0]} for name in "abc"}}
    results = cogserve.recover(task=task, models=Counting, participants=20, effort=0.5)
    assert results.recovery.set_index("parameter").rank_correlation["curiosity"] > 0.5
