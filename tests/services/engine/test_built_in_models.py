import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import cogserve
from cogserve.data.choices import read_choices
from cogserve_specs.fit import Candidate, DataSpec
from tests.scoring import history, likelihood, path_misfit, probabilities, simulated

KINDS = ["wsls", "q_learning", "pvl_delta", "pvl_decay", "vpp", "orl"]


def reference(kind, actions, payoffs, **p):
    """The published equations, one trial at a time. Yields every deck's probability."""
    value, frequency, perseveration = np.zeros((3, 4))
    chances = np.full(4, 0.25)
    for action, x in zip(actions, payoffs, strict=True):
        yield chances
        chosen = np.arange(4) == action
        if kind == "wsls":
            stay = p["win_stay"] if x >= 0 else 1 - p["lose_shift"]
            chances = np.where(chosen, stay, (1 - stay) / 3)
        elif kind == "q_learning":
            value += chosen * p["learning_rate"] * (x - value)
            chances = softmax(p["inverse_temperature"] * value)
        elif kind == "orl":
            own, other = (p["gain_rate"], p["loss_rate"]) if x >= 0 else (p["loss_rate"], p["gain_rate"])
            value += chosen * own * (x - value)
            frequency += np.where(
                chosen, own * (np.sign(x) - frequency), other * (-np.sign(x) / 3 - frequency)
            )
            perseveration = np.where(chosen, 1, perseveration) / (1 + (3 ** p["perseveration_decay"] - 1))
            chances = softmax(
                value + p["frequency_weight"] * frequency + p["perseveration_weight"] * perseveration
            )
        else:
            u = abs(x) ** p["outcome_sensitivity"] * (1 if x >= 0 else -p["loss_aversion"])
            if kind == "pvl_decay":
                value = p["retention"] * value + chosen * u
            else:
                value += chosen * p["learning_rate"] * (u - value)
            strength = value
            if kind == "vpp":
                impact = p["gain_impact"] if x >= 0 else p["loss_impact"]
                perseveration = p["perseveration_retention"] * perseveration + chosen * impact
                strength = p["value_weight"] * value + (1 - p["value_weight"]) * perseveration
            chances = softmax((3 ** p["consistency"] - 1) * strength)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_scores_follow_the_published_equations(kind, seed):
    chance = np.random.default_rng(seed)
    p = {name: chance.uniform(*span.typical) for name, span in Candidate(kind=kind).ranges().items()}
    actions, rewards = chance.integers(4, size=60), chance.choice([100, 50, 0, -25, -200, -1150], 60)
    is_open = (chance.random((60, 4)) < 0.8) | np.eye(4, dtype=bool)[actions]
    expected = np.array(list(reference(kind, actions, rewards / 100, **p))) * is_open
    scored = probabilities(history(actions, rewards, open=is_open), kind, **p)
    assert scored == pytest.approx(expected[np.arange(60), actions] / expected.sum(axis=1), rel=1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_agents_choose_with_the_probabilities_that_are_scored(kind):
    decks = {"A": [[100, 0], [0, 80]], "B": [[0, 50], [150, 0], [20, 20]], "C": [[30, 0]]}
    data = simulated({"kind": "iowa", "decks": decks, "run_out": True, "trials": 4}, {"kind": kind}, 4000)
    assert path_misfit(data, kind) > 1e-3


def test_nothing_is_a_loss_where_no_less_is_possible():
    data = history([0, 0, 0], [1, 0, 1], task="bandit", labels="ab")
    assert probabilities(data, "wsls", win_stay=0.9, lose_shift=0.7) == pytest.approx([0.5, 0.9, 0.3])
    points = history([0, 0, 0], [60, 40, 60], task="bandit", labels="ab")
    assert probabilities(points, "wsls", lose_shift=0.7, aspiration=50) == pytest.approx([0.5, 0.9, 0.3])


def test_extreme_values_stay_finite_in_log_space():
    with likelihood(
        history([0, 0], [-1e6, 0]), "q_learning", learning_rate=1, inverse_temperature=100
    ) as scorer:
        assert scorer.nll(np.zeros(1, np.int64), {}) == pytest.approx([np.log(4) + 1e6 + np.log(3)])


@pytest.mark.parametrize("kind", KINDS)
def test_a_live_agent_learns_which_option_pays(kind):
    with cogserve.Agent({"kind": kind}, seed=1) as agent:
        choices = []
        for _ in range(60):
            choices.append(agent.choose(["poor", "rich"]))
            agent.respond(1 if choices[-1] == "rich" else -1)
    assert choices[10:].count("rich") > 35


@pytest.mark.parametrize("kind", ["q_learning", "pvl_delta"])
def test_the_many_labs_reference_likelihoods_agree(outside_data, kind):
    data = read_choices(DataSpec(data=str(outside_data / "many_labs"), task="iowa"))
    fits = pd.read_csv(outside_data / "many_labs/reference_fits.csv").query("model == @kind")
    fits = fits.rename(columns={"response_consistency": "consistency"})
    names = fits.n_trials.astype(str) + "/Subj_" + fits.subject_id.astype(str)
    person = pd.Index(data.trials.participant.unique()).get_indexer(names)
    with likelihood(data, kind) as scorer:
        nll = scorer.nll(person, {name: fits[name].to_numpy() for name in Candidate(kind=kind).ranges()})
    assert len(nll) == 617
    assert nll == pytest.approx(fits.negative_log_likelihood.to_numpy(), abs=1e-6, rel=0)


def stays_after(rewards, **settings):
    """Whether a live agent that stays after gains, and only then, stays after each reward."""
    agent = cogserve.Agent({"kind": "wsls", "win_stay": 1, "lose_shift": 1, **settings}, seed=1)
    choices = [agent.choose(["a", "b"])]
    for reward in rewards:
        agent.respond(reward)
        agent = agent.clone()
        choices.append(agent.choose(["a", "b"]))
    return [last == choice for last, choice in itertools.pairwise(choices)]


def test_without_a_task_nothing_is_a_gain_once_less_has_been_paid():
    assert stays_after([1, 0, -50, 0]) == [True, False, False, True]
    assert stays_after([0], can_lose=True) == [True]
    assert stays_after([-50, 0], can_lose=False) == [False, False]
