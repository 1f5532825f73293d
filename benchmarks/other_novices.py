"""Simulated novices that share no code and no mechanism with `simulated_player`, on Gymnasium's own CartPole.

The defaults were tuned on the first four families, and not on those in `UNSEEN`. Each is a generator that
yields -1, 0 or 1 for left, no key or right. `clumsy` runs from 0 to 1, and `seen(k)` is the state k steps
ago.
"""

import math

import gymnasium
import numpy as np
import pandas as pd

FEATURES = ["x", "velocity", "angle", "angular_velocity"]


def tapper(chance, seen, clumsy):
    """Taps a key for longer the further the pole has gone, then lets go and looks again."""
    while True:
        _, _, angle, spin = seen(2)
        error = angle + 0.35 * spin + chance.normal(0, 0.04 + 0.12 * clumsy)
        yield from [int(np.sign(error))] * min(7, 1 + int(abs(error) * (6 + 12 * clumsy)))
        yield from [0] * chance.integers(0, 2 + round(3 * clumsy))


def accumulator(chance, seen, clumsy):
    """Gathers leaky, noisy evidence, and changes key when that crosses a bound."""
    evidence, key = 0.0, 0
    while True:
        _, _, angle, spin = seen(1)
        evidence = 0.6 * evidence + 2 * angle + spin + chance.normal(0, 0.15 + 0.5 * clumsy)
        key = int(np.sign(evidence)) if abs(evidence) > 0.2 + 0.6 * clumsy else key
        yield key


def sticky(chance, seen, clumsy):
    """Keeps its key by habit, with a lag that varies from glance to glance and a liking for one side."""
    key, liking = 0, chance.normal(0, 0.8)
    while True:
        _, _, angle, spin = seen(chance.integers(1, 5))
        urge = (16 - 11 * clumsy) * (angle + 0.4 * spin) + (0.5 + clumsy) * key + liking
        key = 1 if urge + chance.logistic() > 0 else -1
        yield key


def confused(chance, seen, clumsy):
    """Watches the angle more than its speed, and at times presses the opposite key to the one meant."""
    while True:
        _, _, angle, spin = seen(2)
        key = 1 if angle + 0.2 * spin > 0 else -1
        yield from [-key if chance.random() < 0.25 * clumsy else key] * chance.integers(1, 4)


def extrapolator(chance, seen, clumsy):
    """Sees positions only, and guesses where the pole will be from two blurred glances."""
    lag = 1 + round(3 * clumsy)
    while True:
        now, earlier = (seen(lag + back)[2] + chance.normal(0, 0.002 + 0.004 * clumsy) for back in (0, 2))
        yield from [1 if now + 9 * (now - earlier) > 0 else -1] * chance.integers(1, 4)


def switcher(chance, seen, clumsy):
    """Holds one key until alarmed, by a chance that grows with the danger, and then takes the other."""
    key = chance.choice([-1, 1])
    while True:
        _, _, angle, spin = seen(2 + round(clumsy))
        danger = -key * (np.tanh(6 * angle) + np.tanh(1.5 * spin))
        key = -key if chance.random() < 0.06 + (1 - 0.5 * clumsy) * max(danger, 0) else key
        yield key


def distracted(chance, seen, clumsy):
    """Minds the edges too, but now and then looks away and presses whatever comes."""
    while True:
        x, velocity, angle, spin = seen(1 + round(2 * clumsy))
        key = 1 if angle + 0.25 * spin + 0.02 * x + 0.03 * velocity + chance.normal(0, 0.05) > 0 else -1
        if chance.random() < 0.05 + 0.15 * clumsy:
            yield from chance.choice([-1, 0, 1], 3).repeat(2).tolist()
        yield from [key] * chance.integers(1, 4)


def random_presses(chance, seen, clumsy):
    while True:
        yield chance.choice([-1, 1])


def random_holds(chance, seen, clumsy):
    while True:
        yield from [chance.choice([-1, 1])] * chance.integers(1, 5)


UNSEEN = (extrapolator, switcher, distracted)
FAMILIES = {
    family.__name__: family
    for family in (tapper, accumulator, sticky, confused, *UNSEEN, random_presses, random_holds)
}


def record(family, clumsiness, seed, no_key, episodes=15, angle_limit=12):
    """Six columns and the choice, for a player of each clumsiness, who improves with practice.

    `no_key` is `left` (pushes left, as Gymnasium's keyboard player does), `mislabelled` (no force, but
    written as left) or `none`.
    """
    chance, rows = np.random.default_rng(seed), []
    cart = gymnasium.make("CartPole-v1", disable_env_checker=True).unwrapped
    cart.theta_threshold_radians = math.radians(angle_limit)
    for player, clumsy in enumerate(clumsiness):
        for episode in range(episodes):
            past = [cart.reset(seed=int(chance.integers(2**31)))[0]]
            novelty = 1 - episode / episodes
            keys = FAMILIES[family](
                chance, lambda k, past=past: past[max(-1 - k, -len(past))], clumsy * (0.5 + novelty / 2)
            )
            unready, fallen = chance.integers(0, 1 + round(10 * clumsy * novelty)), False
            while not fallen and len(past) <= 1000:
                key = 0 if len(past) <= unready else next(keys)
                cart.force_mag = 10.0 if key or no_key == "left" else 0.0
                choice = "right" if key > 0 else "none" if key == 0 and no_key == "none" else "left"
                rows.append((f"simulated {player + 1}", episode + 1, *past[-1].round(4), choice))
                observation, _, fallen, _, _ = cart.step(int(key > 0))
                past.append(observation)
    return pd.DataFrame(rows, columns=["participant", "episode", *FEATURES, "choice"])
