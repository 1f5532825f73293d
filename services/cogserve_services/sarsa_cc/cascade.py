"""Cascade-correlation (Fahlman and Lebiere 1990), trained by quickprop (Fahlman 1988).

Training alternates two phases. The output weights are fitted until every pattern is within the score
threshold or the error stagnates. Then a pool of candidates is trained to covary with the remaining error,
and the best becomes a hidden unit whose input weights never change again.
"""

import math
from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import Floats, Keys
from cogserve_services.numerics.compiled import kernel, lean_kernel, unsigned_range
from cogserve_services.sarsa_cc.network import BLOCK, Networks, Singles, fire, padded, present, weighted_sum
from cogserve_services.streams import uniform
from cogserve_specs.agents.sarsa_cc import CascadeSpec

GROWTH_LIMIT = 2.0  # quickprop's mu
SLOPE_OFFSET = 0.1  # keeps a saturated output learning
DESCENDANT_HANDICAP = 0.8  # Baluja and Fahlman 1994
LARGEST_WEIGHT = 1e4  # far into saturation; without it a step that keeps doubling would overflow


class Phase(NamedTuple):
    epsilon: float
    decay: float
    iterations: int
    patience: int
    change_threshold: float


class Recipe(NamedTuple):
    """`CascadeSpec` describes the fields."""

    output: Phase
    candidates: Phase
    pool: int
    score_threshold: float
    weight_range: float
    siblings: bool

    def for_share(self, share: float) -> "Recipe":
        """With only this share of the output phase's passes, so that a larger batch costs no more."""
        passes = math.ceil(self.output.iterations * min(share, 1))
        return self._replace(output=self.output._replace(iterations=passes))


def recipe_of(spec: CascadeSpec) -> Recipe:
    def phase(prefix: str) -> Phase:
        kinds = Phase.__annotations__.items()  # a default written as 1 would be compiled for as an int
        return Phase(*(kind(getattr(spec, f"{prefix}_{name}")) for name, kind in kinds))

    numbers = spec.pool, float(spec.score_threshold), float(spec.weight_range)
    return Recipe(phase("output"), phase("candidate"), *numbers, spec.sibling_descendant)


class Batch(NamedTuple):
    """Activations in both layouts: units fire along the rows of one, and slopes add up along the other's."""

    by_unit: Singles
    by_pattern: Singles
    targets: Singles
    errors: Singles  # (output - target) x the output's slope; zero in the spare columns


@kernel
def train(
    networks: Networks,
    member: int,
    patterns: Singles,
    targets: Singles,
    recipe: Recipe,
    recruits: int,
    streams: Keys,
) -> float:
    """Fit targets between -0.5 and 0.5, recruiting at most so many units. Returns the worst miss.

    The caller has made room for the recruits.
    """
    count, first_hidden = len(patterns), 1 + patterns.shape[1]
    units = first_hidden + networks.recruits[member]
    batch = Batch(
        np.zeros((units + recruits, padded(count)), np.float32),
        np.zeros((padded(count), padded(units + recruits)), np.float32),
        targets,
        np.zeros(padded(count), np.float32),
    )
    for start in range(0, len(batch.errors), BLOCK):  # a block stays in the cache while every unit fires
        present(patterns[start : start + BLOCK], batch.by_unit, start)
        for unit in range(first_hidden, units):
            _activate(batch, networks.hidden[member, unit - first_hidden, :unit], start)
        _transpose(batch, 0, units, start)
    while True:
        worst = _train_output(networks.output[member, :units], batch, recipe)
        if worst <= recipe.score_threshold or units == len(batch.by_unit):
            return worst
        _recruit(networks, member, units, batch, recipe, streams)
        units += 1


@kernel
def _train_output(weights: Singles, batch: Batch, recipe: Recipe) -> float:
    phase, count = recipe.output, len(batch.targets)
    memory, slopes = np.zeros((2, len(weights))), np.zeros(padded(len(weights)), np.float32)
    iteration, reference, deadline = 0, 0.0, phase.patience
    while True:
        squared, worst = _miss(weights, batch)
        if abs(squared - reference) > reference * phase.change_threshold:
            reference, deadline = squared, iteration + phase.patience
        if worst <= recipe.score_threshold or iteration >= min(deadline, phase.iterations):
            return worst
        weighted_sum(batch.errors, batch.by_pattern, 0, slopes)
        quickprop(weights, slopes, memory, phase.epsilon / count, phase.decay)
        iteration += 1


@lean_kernel
def _miss(weights: Singles, batch: Batch) -> tuple[float, float]:
    """Sets the batch's errors. Returns the summed squared miss and the worst one."""
    errors, targets = batch.errors, batch.targets
    for start in range(0, len(errors), 8 * BLOCK):
        fire(weights, batch.by_unit, start, errors[start : start + 8 * BLOCK])
    squared, worst = 0.0, np.float32(0)
    for pattern in range(len(targets)):
        output = errors[pattern]
        miss = output - targets[pattern]
        errors[pattern] = miss * (np.float32(0.25 + SLOPE_OFFSET) - output * output)
        squared, worst = squared + miss * miss, max(worst, abs(miss))
    for spare in range(len(targets), len(errors)):
        errors[spare] = 0
    return squared, float(worst)


@kernel
def _recruit(
    networks: Networks, member: int, units: int, batch: Batch, recipe: Recipe, streams: Keys
) -> None:
    """Train a pool of candidates, and freeze the best into the network."""
    phase, pool, recruit = recipe.candidates, recipe.pool, networks.recruits[member]
    layer = networks.layer[member]
    depth = layer[recruit - 1] if recruit else 0
    below_top = units  # a sibling joins the deepest layer, so it sees only the units below that
    for unit in range(recruit):
        below_top -= layer[unit] == depth
    siblings = pool // 2 if recipe.siblings and recruit else 0

    weights, sources = np.zeros((pool, units), np.float32), np.empty(pool, np.int64)
    for candidate in range(pool):
        sources[candidate] = below_top if candidate < siblings else units
        for source in range(sources[candidate]):
            weights[candidate, source] = recipe.weight_range * (2 * uniform(streams, member) - 1)

    _centre(batch.errors[: len(batch.targets)])
    memory, slopes = np.zeros((pool, 2, units)), np.zeros((pool, units), np.float32)
    covariance, epsilon = np.zeros(pool), phase.epsilon / (len(batch.targets) * units)
    iteration, reference, deadline = 0, 0.0, phase.patience
    while True:
        _covary(weights, batch, covariance, slopes)
        winner, score = 0, -1.0
        for candidate in range(pool):
            handicap = DESCENDANT_HANDICAP if candidate >= siblings > 0 else 1.0
            if handicap * abs(covariance[candidate]) > score:
                winner, score = candidate, handicap * abs(covariance[candidate])
        if abs(score - reference) > reference * phase.change_threshold:
            reference, deadline = score, iteration + phase.patience
        if iteration >= min(deadline, phase.iterations):
            break
        for candidate in range(pool):
            own = weights[candidate, : sources[candidate]]
            quickprop(own, slopes[candidate], memory[candidate], epsilon, phase.decay)
        iteration += 1

    for source in range(units):
        networks.hidden[member, recruit, source] = weights[winner, source]
    networks.output[member, units] = -min(max(covariance[winner], -1.0), 1.0)  # a guess that cancels error
    layer[recruit] = depth + (winner >= siblings)
    networks.recruits[member] += 1
    for start in range(0, len(batch.errors), BLOCK):
        _activate(batch, weights[winner], start)
        _transpose(batch, units, units + 1, start)


@lean_kernel
def _centre(errors: Singles) -> None:
    """E - mean(E), over the sum of E squared: a unit's sum of V x this is Fahlman's normalised score."""
    total, squared = 0.0, 1e-30
    for error in errors:
        total, squared = total + error, squared + error * error
    for pattern in range(len(errors)):
        errors[pattern] = (errors[pattern] - total / len(errors)) / squared


@kernel
def _covary(weights: Singles, batch: Batch, covariance: Floats, slopes: Singles) -> None:
    """Each candidate's covariance S with the error, and the slopes of -|S| along its weights."""
    pool, units = weights.shape
    values, partial = np.empty(BLOCK, np.float32), np.empty(padded(units), np.float32)
    products = np.zeros((pool, min(BLOCK, len(batch.errors))), np.float32)
    slopes.fill(0)
    for start in range(0, len(batch.errors), BLOCK):
        errors = batch.errors[start : start + BLOCK]
        block = values[: len(errors)]
        for candidate in range(pool):
            fire(weights[candidate], batch.by_unit, start, block)
            for pattern in range(len(errors)):
                products[candidate, pattern] += block[pattern] * errors[pattern]
                block[pattern] = (np.float32(0.25) - block[pattern] * block[pattern]) * errors[pattern]
            weighted_sum(block, batch.by_pattern[start:], 0, partial)
            for source in range(units):
                slopes[candidate, source] += partial[source]
    for candidate in range(pool):
        covariance[candidate] = 0
        for product in products[candidate]:
            covariance[candidate] += product
        for source in range(units):
            slopes[candidate, source] *= -1 if covariance[candidate] > 0 else 1


@lean_kernel
def quickprop(weights: Singles, slopes: Singles, memory: Floats, epsilon: float, decay: float) -> None:
    """Move each weight to the bottom of the parabola through its last two slopes.

    `memory` holds each weight's last step and last slope.
    """
    steps, last_slopes = memory[0], memory[1]
    for index in range(len(weights)):
        slope, step, last = slopes[index] + decay * weights[index], steps[index], last_slopes[index]
        downhill = -epsilon * slope if step * slope <= 0 else 0.0
        still_steep = step * slope <= step * last * (GROWTH_LIMIT / (1 + GROWTH_LIMIT))
        growth = GROWTH_LIMIT if still_steep or slope == last else slope / (last - slope)
        moved = min(max(weights[index] + downhill + growth * step, -LARGEST_WEIGHT), LARGEST_WEIGHT)
        steps[index], last_slopes[index] = moved - weights[index], slope
        weights[index] = moved


@lean_kernel
def _activate(batch: Batch, weights: Singles, start: int) -> None:
    """Fill in a block of the row of the unit that has these weights, one for each unit before it."""
    fire(weights, batch.by_unit, start, batch.by_unit[len(weights), start : start + BLOCK])


@lean_kernel
def _transpose(batch: Batch, first: int, end: int, start: int) -> None:
    """A block of the units from `first` up to `end`."""
    for pattern in unsigned_range(start, min(start + BLOCK, len(batch.targets))):
        for unit in unsigned_range(first, end):
            batch.by_pattern[pattern, unit] = batch.by_unit[unit, pattern]
