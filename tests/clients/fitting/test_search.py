import numpy as np
import pytest
from scipy.stats import norm

from cogserve.fitting.intervals import profile
from cogserve.fitting.search import Surface, minimise
from cogserve.fitting.space import Space
from cogserve_specs.agents.fittable import Range

SPACE = Space({"x": Range(-10, 10, typical=(0, 1)), "y": Range(0, 10, typical=(0, 1), knee=0.1)})


def surface(cost):
    return Surface(lambda problem, points: cost(problem, *SPACE.values(points).T), 2, rough=False)


def test_a_narrow_deep_basin_is_found_beside_a_wide_shallow_one():
    centres = np.array([-7.0, -3.0, 8.0])

    def cost(problem, x, y):
        return (
            -np.exp(-((x - 2) ** 2) / 30)
            - 2 * np.exp(-((x - centres[problem]) ** 2) / 0.2)
            + (y - 3) ** 2 / 50
        )

    found = SPACE.values(minimise(surface(cost), 3, effort=1, seed=5).at[:, 0])
    assert found == pytest.approx(np.column_stack([centres, [3, 3, 3]]), abs=0.02)


def test_an_optimum_beyond_a_bound_ends_on_the_bound():
    found = minimise(surface(lambda _, x, y: (x - 12) ** 2 + (y + 1) ** 2), 1, effort=1, seed=1)
    assert SPACE.values(found.at[0, 0]) == pytest.approx([10, 0], abs=1e-5)


def test_intervals_are_those_of_a_correlated_gaussian_cut_at_the_bounds():
    def cost(problem, x, y):
        a, b = (x - 1) / 2, (y - np.array([5, 0.5])[problem]) / 0.5
        return (a * a - 2 * 0.9 * a * b + b * b) / (2 * (1 - 0.9**2))

    low, high, _, is_flat = profile(surface(cost), minimise(surface(cost), 2, effort=1, seed=1))
    assert not is_flat.any()
    z = norm.ppf(0.975)
    assert SPACE.values(low[0]) == pytest.approx([1 - 2 * z, 5 - 0.5 * z], abs=0.03)
    assert SPACE.values(high[0]) == pytest.approx([1 + 2 * z, 5 + 0.5 * z], abs=0.03)
    assert SPACE.values(low[1])[1] == pytest.approx(0, abs=1e-4)


def test_a_parameter_that_does_not_matter_gets_the_whole_range():
    flat = surface(lambda _, x, y: (x - 1) ** 2)
    low, high, _, is_flat = profile(flat, minimise(flat, 1, effort=0.1, seed=1))
    assert is_flat.tolist() == [[False, True]]
    assert (SPACE.values(low)[0, 1], SPACE.values(high)[0, 1]) == (0, 10)
