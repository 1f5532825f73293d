"""Learning models on a bandit, in numpy and scipy, as a modeller would write them for one study."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, ndtr

CHANCES = (0.25, 0.45, 0.7)
"""That each arm pays 1."""
ARMS, STARTS = len(CHANCES), 10


class TwoRates:
    bounds = ((0, 1), (0, 1), (0, 50))

    def __init__(self, gain_rate, loss_rate, inverse_temperature, arms=ARMS):
        self.gain_rate, self.loss_rate, self.inverse_temperature = gain_rate, loss_rate, inverse_temperature
        self.value = np.zeros(arms)

    def chances(self):
        odds = np.exp(self.inverse_temperature * self.value)
        return odds / odds.sum()

    def learn(self, choice, reward):
        error = reward - self.value[choice]
        self.value[choice] += (self.gain_rate if error > 0 else self.loss_rate) * error


class QLearning(TwoRates):
    bounds = ((0, 1), (0, 50))

    def __init__(self, learning_rate, inverse_temperature):
        super().__init__(learning_rate, learning_rate, inverse_temperature)


class Wsls:
    bounds = ((0.001, 0.999), (0.001, 0.999))

    def __init__(self, win_stay, lose_shift):
        self.win_stay, self.lose_shift = win_stay, lose_shift
        self.next = np.full(ARMS, 1 / ARMS)

    def chances(self):
        return self.next

    def learn(self, choice, reward):
        stay = self.win_stay if reward > 0 else 1 - self.lose_shift
        self.next = np.full(ARMS, (1 - stay) / (ARMS - 1))
        self.next[choice] = stay


class IblSoftmax:
    bounds = ((0, 3), (0.05, 3), (0, 50))

    def __init__(self, decay, temperature, inverse_temperature):
        self.decay, self.temperature, self.inverse_temperature = decay, temperature, inverse_temperature
        self.now, self.memory = 1, [{1.0: [0]} for _ in CHANCES]

    def chances(self):
        odds = np.exp(self.inverse_temperature * np.array([self.blend(own) for own in self.memory]))
        return odds / odds.sum()

    def blend(self, instances):
        strengths = np.array(
            [((self.now - np.array(when, float)) ** -self.decay).sum() for when in instances.values()]
        )
        weights = strengths ** (1 / self.temperature)
        return weights @ list(instances) / weights.sum()

    def learn(self, choice, reward):
        self.memory[choice].setdefault(reward, []).append(self.now)
        self.now += 1


MODELS = {"wsls": Wsls, "q_learning": QLearning, "two_rates": TwoRates, "ibl_softmax": IblSoftmax}


def play(agent, trials, random):
    """Its choices and its rewards."""
    choices, rewards = [], []
    for _ in range(trials):
        choices.append(random.choice(ARMS, p=agent.chances()))
        rewards.append(float(random.random() < CHANCES[choices[-1]]))
        agent.learn(choices[-1], rewards[-1])
    return choices, rewards


def nll(parameters, model, choices, rewards):
    agent, total = model(*parameters), 0
    for choice, reward in zip(choices, rewards, strict=True):
        total -= np.log(agent.chances()[choice])
        agent.learn(choice, reward)
    return total


def fit(model, choices, rewards, random, starts=STARTS):
    """The best of L-BFGS-B's ends."""
    bounds = np.array(model.bounds)
    firsts = random.uniform(*bounds.T, (starts, len(bounds)))
    ends = (minimize(nll, first, (model, choices, rewards), bounds=bounds) for first in firsts)
    return min(ends, key=lambda end: end.fun)


def sample_population(choices, rewards, iterations, random):
    """Q-learning's means and spreads, by Metropolis within Gibbs. The first quarter tunes it, and is dropped.

    The arrays are by trial, person and condition, and all people are scored at once. With two conditions, a
    person also has a change in each parameter.
    """
    _, people, conditions = choices.shape
    coding = np.array([[1]] if conditions == 1 else [[1, -0.5], [1, 0.5]])
    lanes = np.arange(people * conditions)

    def log_likelihood(points):
        rate, sharpness = ndtr(coding @ points.reshape(people, conditions, 2)).reshape(-1, 2).T
        value, seen = np.zeros((len(lanes), ARMS)), []
        for choice, reward in zip(
            choices.reshape(-1, len(lanes)), rewards.reshape(-1, len(lanes)), strict=True
        ):
            seen.append(value.copy())
            value[lanes, choice] += rate * (reward - value[lanes, choice])
        logs = log_softmax(20 * sharpness[:, None] * np.array(seen), axis=2)
        chosen = np.take_along_axis(logs, choices.reshape(-1, len(lanes), 1), axis=2)
        return chosen.reshape(-1, people, conditions).sum(axis=(0, 2))

    points, stride = random.normal(0, 0.3, (people, 2 * conditions)), np.full((people, 1), 0.2)
    spread, score, draws = np.ones(2 * conditions), log_likelihood(points), []
    for iteration in range(iterations):
        precision = people / spread**2 + 1
        mean = random.normal(points.sum(axis=0) / spread**2 / precision, precision**-0.5)
        offered = np.sqrt(((points - mean) ** 2).sum(axis=0) / random.chisquare(people - 1, len(mean)))
        spread = np.where(offered**2 - spread**2 < 2 * random.exponential(size=len(mean)), offered, spread)
        tried = points + stride * random.normal(size=points.shape)
        further, scores = ((tried - mean) ** 2 - (points - mean) ** 2) @ spread**-2 / 2, log_likelihood(tried)
        taken = scores - score - further > -random.exponential(size=people)
        points[taken], score[taken] = tried[taken], scores[taken]
        if iteration < iterations // 4:
            stride *= np.exp(0.05 * (taken - 0.3))[:, None]
        else:
            draws.append([*mean, *spread])
    return np.array(draws)
