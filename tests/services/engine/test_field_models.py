"""The models of the tasks beyond Iowa, against plain statements of their equations."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import cogserve
from cogserve import Model, Parameter, Tracked
from cogserve_specs.fit import Candidate
from tests.scoring import history, probabilities

TRIALS = 80


def design(seed, labels="abc", stimuli="xyz"):
    """Random trials with every feature of the record."""
    chance, options = np.random.default_rng(seed), len(labels)
    action, stimulus = chance.integers(options, size=TRIALS), chance.choice(list(stimuli), TRIALS)
    is_open = (chance.random((TRIALS, options)) < 0.7) | np.eye(options, dtype=bool)[action]
    paid, shown = chance.choice([0.0, 1, -1], (TRIALS, options)), chance.random(TRIALS) < 0.8
    forgone = np.where((chance.random((TRIALS, options)) < 0.4) & shown[:, None], paid, np.nan)
    observation = pd.DataFrame(
        {"stimulus": pd.Categorical(stimulus), "set_size": chance.integers(2, 7, TRIALS)}
    )
    rewards = paid[np.arange(TRIALS), action]
    data = history(action, rewards, "bandit", labels, open=is_open, forgone=forgone, observation=observation)
    data.trials["feedback"] = shown
    return data


def steps(data):
    columns = data.stimulus_numbers(), data.observation.set_size, data.open, data.trials.action
    return zip(*columns, data.shown_rewards(), data.forgone, strict=True)


def among(offered, log_odds):
    return softmax(np.where(offered, log_odds, -np.inf))


def two_rates(data, gain_rate, loss_rate, inverse_temperature):
    value = np.zeros((3, 3))
    for stimulus, _, offered, action, reward, forgone in steps(data):
        yield among(offered, inverse_temperature * value[stimulus])[action]
        chosen = np.arange(3) == action
        error = np.nan_to_num(np.where(chosen, reward, forgone) - value[stimulus])
        value[stimulus] += np.where((error > 0) == chosen, gain_rate, loss_rate) * error


def kalman(data, start_value, start_variance, drift_variance, inverse_temperature, uncertainty_weight):
    mean, variance = np.full((3, 3), start_value), np.full((3, 3), start_variance)
    for s, _, offered, action, reward, forgone in steps(data):
        yield among(offered, inverse_temperature * mean[s] + uncertainty_weight * np.sqrt(variance[s]))[
            action
        ]
        seen = np.where(np.arange(3) == action, reward, forgone)
        precision = 1 / variance[s] + ~np.isnan(seen)  # Bayes' rule, and not the gain that the model uses
        mean[s] = (mean[s] / variance[s] + np.nan_to_num(seen)) / precision
        variance[s] = 1 / precision + drift_variance


def rlwm(data, learning_rate, capacity, reliance, forgetting, loss_weight, lapse):
    slow, quick = np.full((2, 3, 3), 1 / 3)
    for s, set_size, offered, action, reward, _ in steps(data):
        weight = reliance * min(1, capacity / set_size)
        mixed = weight * among(offered, 25 * quick[s]) + (1 - weight) * among(offered, 25 * slow[s])
        yield (1 - lapse) * mixed[action] + lapse / offered.sum()
        quick += forgetting * (1 / 3 - quick)
        if not np.isnan(reward):
            heed = loss_weight if reward < slow[s, action] else 1
            slow[s, action] += heed * learning_rate * (reward - slow[s, action])
            quick[s, action] += heed * (reward - quick[s, action])


def pavlovian(data, learning_rate, sensitivity, go_bias, pavlovian_weight, lapse):
    value, promise, go = np.zeros((3, 2)), np.zeros(3), data.labels.index("go")
    for s, _, offered, action, reward, _ in steps(data):
        goes = expit(value[s, go] - value[s, 1 - go] + go_bias + pavlovian_weight * promise[s])
        yield (1 - lapse) * (goes if action == go else 1 - goes) + lapse / 2 if offered.all() else 1
        if not np.isnan(reward):
            value[s, action] += learning_rate * (sensitivity * reward - value[s, action])
            promise[s] += learning_rate * (sensitivity * reward - promise[s])


def value_habit_curiosity(data, **p):
    def felt(difference):
        return difference / (abs(difference) + p["saturation"])

    value, habit, neglect, path = *np.zeros((3, 3, 3)), np.zeros((3, 3, 3))
    payoffs, level = [[[] for _ in range(3)] for _ in range(3)], p["expectation"]
    last, staying, change = [None] * 3, np.zeros(3), np.zeros(3)
    for s, _, offered, action, reward, forgone in steps(data):
        means, tries = (
            [np.mean(own or p["expectation"]) for own in payoffs[s]],
            np.array([*map(len, payoffs[s])]),
        )
        pull = (
            p["value_weight"] * value[s] + p["mean_weight"] * np.array(means) + p["habit_weight"] * habit[s]
        )
        pull += p["novelty_weight"] / (1 + tries) ** 2
        if last[s] is not None:
            stay = p["stickiness"] + p["staying_weight"] * staying[s] + p["change_weight"] * change[s]
            leave = p["path_weight"] * path[s, last[s]] + p["neglect_weight"] * np.log1p(neglect[s])
            pull += np.where(np.arange(3) == last[s], stay, leave)
        yield among(offered, pull)[action]
        chosen = np.arange(3) == action
        if offered.sum() > 1:
            habit[s] += p["habit_rate"] * (chosen - habit[s])
            staying[s] += p["habit_rate"] * ((action == last[s]) - staying[s])
            if last[s] not in (None, action):
                path[s, last[s]] += 0.3 * (chosen - path[s, last[s]])
        neglect[s], last[s], change[s] = (neglect[s] + 1) * ~chosen, action, 0
        if not np.isnan(reward):
            change[s] = felt(reward - [p["expectation"], *payoffs[s][action]][-1])
            seen = np.where(chosen, reward, forgone)
            worth = felt(seen - level) * np.where(seen < level, p["loss_aversion"], 1)
            value[s] += np.where(
                np.isnan(seen), -p["forgetting"] * value[s], p["learning_rate"] * (worth - value[s])
            )
            for option in np.flatnonzero(~np.isnan(seen)):
                payoffs[s][option].append(seen[option])
            level += p["adaptation"] * (reward - level)


@pytest.mark.parametrize("equations", [two_rates, kalman, rlwm, pavlovian, value_habit_curiosity])
@pytest.mark.parametrize("seed", range(3))
def test_scores_follow_the_equations(equations, seed):
    chance, kind = np.random.default_rng(seed), equations.__name__
    p = {name: chance.uniform(*span.typical) for name, span in Candidate(kind=kind).ranges().items()}
    data = design(seed, ["no_go", "go"]) if kind == "pavlovian" else design(seed)
    assert probabilities(data, kind, **p) == pytest.approx(list(equations(data, **p)), rel=1e-9)


@pytest.mark.parametrize("kind", ["wsls", "q_learning", "pvl_delta", "pvl_decay", "vpp", "orl"])
def test_each_stimulus_is_learned_as_if_it_were_alone(kind):
    data = design(4)
    together = probabilities(data, kind, can_lose=True)
    for stimulus in range(3):
        own = data.stimulus_numbers() == stimulus
        assert together[own] == pytest.approx(probabilities(data.rows(own), kind, can_lose=True), rel=1e-12)


class Valuer(Model):
    """Values what it is shown, and after no feedback shuns what it chose."""

    weight = Parameter(0, 5)
    shunned = Tracked(start=-1)

    def prefer(self, trial, option):
        return self.weight * trial.attributes[1] * trial.observation[0] - (option == self.shunned)

    def learn_without_feedback(self, trial):
        self.shunned = trial.choice


def test_a_model_sees_attributes_observations_and_withheld_feedback():
    data, chance = design(5), np.random.default_rng(0)
    data.observation["stakes"] = stakes = chance.random(TRIALS)
    data.attributes.update(colour=np.zeros((TRIALS, 3)), size=chance.random((TRIALS, 3)))
    shunned, expected = -1, []
    for trial, (_, _, offered, action, reward, _) in enumerate(steps(data)):
        log_odds = 2 * data.attributes["size"][trial] * stakes[trial] - (np.arange(3) == shunned)
        expected.append(among(offered, log_odds)[action])
        shunned = action if np.isnan(reward) else shunned
    assert probabilities(data, "valuer", weight=2) == pytest.approx(expected)


def test_a_live_model_learns_for_each_new_stimulus_and_keeps_it_through_a_snapshot():
    agent = cogserve.Agent({"kind": "q_learning", "learning_rate": 1, "inverse_temperature": 50}, seed=1)
    right = {"cat": "left", "dog": "right", "owl": "right"}
    for stimulus in right:
        choice = agent.choose(["left", "right"], observation={"stimulus": stimulus})
        agent.respond(1 if choice == right[stimulus] else -1)
        agent = agent.clone()
    for stimulus in [*right] * 3:
        assert agent.choose(["left", "right"], observation={"stimulus": stimulus}) == right[stimulus]
        agent.respond(1)


@pytest.mark.parametrize(
    ("kind", "message"),
    [("pavlovian", "between go and no_go"), ("two_step_hybrid", "stimuli are first, second_1")],
)
def test_a_model_of_one_task_refuses_another(kind, message):
    with pytest.raises(cogserve.InputError, match=message):
        cogserve.run({"task": {"kind": "bandit"}, "agent": {"kind": kind}})
    with pytest.raises(Exception, match=message):
        probabilities(design(0), kind)


def test_rlwm_chooses_and_is_fitted_alike_whatever_the_size_of_payoffs():
    def played(prize):
        options = {"a": {"outcomes": [prize, 0], "probabilities": [0.8, 0.2]}, "b": {"outcomes": [0, prize]}}
        trials = cogserve.run(
            {"task": {"kind": "bandit", "options": options}, "agent": {"kind": "rlwm"}}
        ).trials
        fits = cogserve.fit(trials[["participant", "choice", "reward"]], task="bandit", models=["rlwm"]).fits
        return trials.choice.tolist(), fits[fits.model == "rlwm"].nll.tolist()

    assert played(1) == played(64)
