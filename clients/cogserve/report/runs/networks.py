"""Pictures of a Boolean network, from what its inspection found."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import FancyArrowPatch

from cogserve.inspections.boolean_net import ATTRACTORS_SHOWN, PATTERNS_SHOWN
from cogserve.report.page import Block
from cogserve.report.plots import COLOURS, INK, PANEL_WIDTH, Key, Plot, literal
from cogserve.wording import sentences

_STATES_SHOWN = 4

_MOST_NEURONS_WITH_ARROWS = 16
_PALE = "#eef1f5"
_EXCITES, _INHIBITS = Key("weight +1", COLOURS[0]), Key("weight -1", COLOURS[1], line="--")


def wiring_diagram(found: Any) -> Plot:
    neurons = len(found["names"])
    arrows = {"ring": partial(_ring, found)} if neurons <= _MOST_NEURONS_WITH_ARROWS else {}
    side = max(PANEL_WIDTH, 1.4 + 0.13 * neurons)
    return Plot(
        arrows | {"weights": partial(_weights, found)},
        sentences(
            "The wiring after learning.", "Inputs are squares, and outputs are dark." if arrows else ""
        ),
        [_EXCITES, _INHIBITS],
        height=side - 0.3,
        width=side,
    )


def _weights(found: Any, axes: Axes) -> None:
    names, colours = _short(found["names"]), ListedColormap([_INHIBITS.colour, _PALE, _EXCITES.colour])
    axes.pcolormesh(found["weights"], cmap=colours, vmin=-1, vmax=1, edgecolors="white", linewidth=0.5)
    centres = np.arange(len(names)) + 0.5
    thresholds = [""] * found["inputs"] + [f" ({b:.2f})" for b in found["thresholds"][found["inputs"] :]]
    axes.set_xticks(centres, names, rotation=90)
    axes.set_yticks(centres, list(map(str.__add__, names, thresholds)))
    axes.set(xlabel="from", ylabel="to (threshold)", ylim=(len(names), 0))
    axes.grid(False)


def raster(found: Any) -> Plot:
    patterns = found["patterns"]
    return Plot(
        {when: partial(_dynamics, found, when) for when in ("before", "after")},
        f"The dynamics from rest, with a block for each input pattern, up to {PATTERNS_SHOWN} of them. Dark "
        "cells are +1. τ is the transient before the orbit.",
        height=1 + 0.125 * len(found["names"]),
        width=max(PANEL_WIDTH, 1 + 0.95 * len(patterns)),
    )


def _dynamics(found: Any, when: str, axes: Axes) -> None:
    names, runs = _short(found["names"]), [pattern[when] for pattern in found["patterns"]]
    steps = len(runs[0]["states"])
    for place, run in enumerate(runs):
        left = place * (steps + 2)
        on = np.array([list(state) for state in run["states"]]).T == "1"
        # An image takes a hundredth of the room that its cells would as shapes.
        extent = (left - 0.5, left + steps - 0.5, len(names) - 0.5, -0.5)
        colours = ListedColormap([_PALE, COLOURS[0]])
        axes.imshow(on, colours, vmin=0, vmax=1, extent=extent, aspect="auto", interpolation="none")
        orbit = f"τ {run['transient']}, period {run['period']}" if run["period"] else "no orbit"
        axes.text(left + steps / 2 - 0.5, -0.7, orbit, ha="center", va="bottom")
    ticks = [(place * (steps + 2) + time, time) for place in range(len(runs)) for time in (0, 10)]
    axes.set_xticks([at for at, _ in ticks], [str(time) for _, time in ticks])
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="time step", xlim=(-1, len(runs) * (steps + 2) - 2))
    axes.set(ylabel=f"{when} learning", ylim=(len(names) - 0.5, -2))
    axes.grid(False)


def _ring(found: Any, axes: Axes) -> None:
    """Inputs on the left, and the rest around a circle."""
    weights, names = np.array(found["weights"]), _short(found["names"])
    angles = np.pi + 2 * np.pi * (np.arange(len(names)) - (found["inputs"] - 1) / 2) / len(names)
    places = np.column_stack([np.cos(angles), np.sin(angles)])
    for target, source in zip(*np.nonzero(weights), strict=True):
        key = _EXCITES if weights[target, source] > 0 else _INHIBITS
        to_output = target >= len(names) - found["outputs"]
        axes.add_artist(
            FancyArrowPatch(
                places[source],
                places[target],
                arrowstyle="-|>",
                connectionstyle="arc3,rad=0.1",
                mutation_scale=10,
                shrinkA=11,
                shrinkB=11,
                color=key.colour,
                linestyle=key.line,
                linewidth=1.6 if to_output else 0.7,
                in_layout=False,
            )
        )
    for neuron, (name, (x, y)) in enumerate(zip(names, places, strict=True)):
        is_output = neuron >= len(names) - found["outputs"]
        marker, fill = "s" if neuron < found["inputs"] else "o", INK if is_output else _PALE
        axes.scatter(x, y, s=380, marker=marker, color=fill, edgecolors=INK, zorder=3)
        if len(name) <= 4:
            axes.text(x, y, name, ha="center", va="center", color="white" if is_output else "black")
        else:
            axes.text(1.2 * x, 1.2 * y, name, ha="right" if x < 0 else "left", va="center")
    axes.set(xlim=(-1.4, 1.4), ylim=(-1.3, 1.3), aspect=1)
    axes.axis("off")


def _short(names: list[str]) -> list[str]:
    return [literal(name if len(name) <= 12 else f"{name[:11]}…") for name in names]


def draw_network(found: Any) -> list[Block]:
    blocks: list[Block] = [_outcome(found)] if "learned" in found else []
    blocks += [wiring_diagram(found), raster(found)]
    if len(table := _attractor_table(found)):
        blocks += [
            f"The attractors after learning, up to {ATTRACTORS_SHOWN} for each pattern. A state lists the "
            "neurons after the inputs, and a basin is the share of those neurons' states that lead there.",
            table,
        ]
    return blocks


def verdict(networks: pd.DataFrame) -> str:
    """Whether one condition's networks learned their truth table."""
    missed, count = networks[networks["learned"] == 0], len(networks)
    if missed.empty:
        return f"Learned by {count:,} of {count:,} networks, with best energy 0."
    energies = " to ".join(dict.fromkeys(f"{each:.4g}" for each in missed["best_energy"].agg(["min", "max"])))
    how_many = f"{len(missed):,} of {count:,} networks"
    sentence = f"Not learned within the budget by {how_many}, with best energy {energies}."
    if right := np.sum(missed.get("accuracy", 0) == 1):
        sentence += (
            f" Yet {right:,} of those {'answers' if right == 1 else 'answer'} every row correctly: 'learned' "
            "means an energy of 0, and answers that come slowly or in a cycle cost energy too."
        )
    return sentence


def _outcome(found: Any) -> str:
    return (
        f"This network has {'' if found['learned'] else 'not '}learned the function: its best energy is "
        f"{found['best_energy']:.4g}, after {found['perturbations']:,.0f} perturbations."
    )


def _attractor_table(found: Any) -> pd.DataFrame:
    inputs, free = found["inputs"], len(found["names"]) - found["inputs"]
    return pd.DataFrame(
        {
            "inputs": pattern["inputs"],
            "orbit": " → ".join(state[inputs:] for state in states[:_STATES_SHOWN])
            + (" → …" if len(states) > _STATES_SHOWN else ""),
            "period": len(states),
            "basin": basin / 2**free,
            "reached from rest": "no" if place else "yes",
        }
        for pattern in found["patterns"]
        for place, (states, basin) in enumerate(pattern["attractors"])
    )
