"""SARSA with cascade-correlation, and the annealing of a Boolean network, in plain numpy."""

import numpy as np

from tests.services.boolean_net import reference

BATCH, POOL, OUTPUT_PASSES, CANDIDATE_PASSES = 200, 8, 200, 30
"""The passes are fixed, where ours go on for as long as they help: for at least 100, and 8."""


def squash(net):
    return np.tanh(net / 2) / 2


def quickprop(weights, slope_at, rate, passes):
    step, before = np.zeros_like(weights), np.zeros_like(weights)
    for _ in range(passes):
        slope = slope_at(weights)
        step = step * np.clip(slope / (before - slope + 1e-12), -2, 2) - rate * slope * (slope * step <= 0)
        weights, before = weights + step, slope
    return weights


class Cascade:
    def __init__(self, inputs, random):
        self.hidden, self.output, self.random = [], random.uniform(-1, 1, inputs + 1), random

    def units(self, patterns):
        units = np.column_stack([np.ones(len(patterns)), patterns])
        for weights in self.hidden:
            units = np.column_stack([units, squash(units @ weights)])
        return units

    def predict(self, patterns):
        return squash(self.units(patterns) @ self.output)

    def train(self, patterns, targets):
        error = self.train_output(units := self.units(patterns), targets)
        if np.abs(error).max() < 0.025:
            return
        error -= error.mean()

        def slope_at(pool):
            values = squash(units @ pool)
            return -units.T @ (np.sign(error @ values) * error[:, None] * (0.25 - values**2))

        pool = self.random.uniform(-1, 1, (len(self.output), POOL))
        pool = quickprop(pool, slope_at, 1 / units.size, CANDIDATE_PASSES)
        self.hidden.append(pool[:, np.abs(error @ squash(units @ pool)).argmax()])
        self.output = np.append(self.output, 0)
        self.train_output(self.units(patterns), targets)

    def train_output(self, units, targets):
        def slope_at(weights):
            outputs = squash(units @ weights)
            return (outputs - targets) * (0.35 - outputs**2) @ units

        self.output = quickprop(self.output, slope_at, 3 / len(units), OUTPUT_PASSES)
        return squash(units @ self.output) - targets


def sarsa_cc(environment, steps, random):
    """On a Gymnasium environment with two actions and rewards of 1."""
    network, cache = Cascade(environment.observation_space.shape[0] + 1, random), {}

    def choose(state):
        pairs = [(*state, action) for action in (0, 1)]
        values = [cache.get(*each) for each in zip(pairs, network.predict(np.array(pairs)), strict=True)]
        action = int(random.random() < 1 / (1 + np.exp(values[0] - values[1])))
        return pairs[action], values[action]

    pair, value = choose(environment.reset(seed=1)[0])
    for step in range(1, steps + 1):
        state, reward, fell, ran_out, _ = environment.step(pair[-1])
        following, worth = choose(environment.reset()[0] if fell or ran_out else state)
        cache[pair] = value + 0.5 * (reward / 50 + (-0.5 if fell else 0.95 * worth) - value)
        pair, value = following, worth
        if step % BATCH == 0:
            network.train(np.array(list(cache)), np.array(list(cache.values())))
            cache.clear()


def anneal(table, perturbations, random, neurons=10):
    patterns, targets = 2 * np.array(table.patterns) - 1, 2 * np.array(table.targets) - 1
    (weights, thresholds), energy = reference.random_network(random, neurons, 0.5), np.inf
    for perturbation in range(perturbations):
        tried = weights.copy()
        tried[tuple(random.integers(neurons, size=2))] = random.integers(-1, 2)
        found = reference.energy(tried, thresholds, patterns, targets, 2, 0.01, 0.01, 64)
        if found - energy < 5 * 0.6 ** (perturbation // 10) * random.exponential():
            weights, energy = tried, found
