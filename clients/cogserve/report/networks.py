"""Pictures of a Boolean network, from what its inspection found."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch

from cogserve.inspections.boolean_net import ATTRACTORS_SHOWN
from cogserve.report.page import Block, Plot
from cogserve.report.plots import COLOURS, panels

_STATES_SHOWN = 4

_MOST_NEURONS_WITH_ARROWS = 16
_PALE = "#eef1f5"


def wiring_diagram(found: Any) -> Plot:
    weights, names = np.array(found["weights"]), _short(found["names"])
    arrows = len(names) <= _MOST_NEURONS_WITH_ARROWS
    figure, grid = panels(1 + arrows, height=4.6 if arrows else 7)
    if arrows:
        _ring(grid[0], found, weights, names)
    colours = ListedColormap([COLOURS[1], _PALE, COLOURS[0]])
    grid[-1].pcolormesh(weights, cmap=colours, vmin=-1, vmax=1, edgecolors="white", linewidth=0.5)
    centres, size = np.arange(len(names)) + 0.5, 9 if arrows else 6
    thresholds = [""] * found["inputs"] + [f" ({b:.2f})" for b in found["thresholds"][found["inputs"] :]]
    grid[-1].set_xticks(centres, names, rotation=90, fontsize=size)
    grid[-1].set_yticks(centres, list(map(str.__add__, names, thresholds)), fontsize=size)
    grid[-1].set(xlabel="from", ylabel="to (threshold)", ylim=(len(names), 0), aspect=1)
    grid[-1].grid(False)
    keys = [Line2D([], [], color=COLOURS[0]), Line2D([], [], color=COLOURS[1], linestyle="--")]
    figure.legend(keys, ["weight +1", "weight -1"], loc="outside upper center", ncols=2)
    return Plot(figure, "The wiring after learning." + " Inputs are squares, and outputs are dark." * arrows)


def raster(found: Any) -> Plot:
    names, patterns = _short(found["names"]), found["patterns"]
    figure, grid = panels(2, across=1, height=min(1.1 + 0.15 * len(names), 7), sharex=True)
    figure.set_figwidth(min(10, 3 + 1.75 * len(patterns)))
    for axes, when in zip(grid, ("before", "after"), strict=True):
        runs = [pattern[when] for pattern in patterns]
        steps = len(runs[0]["states"])
        for place, run in enumerate(runs):
            left = place * (steps + 2)
            on = np.array([list(state) for state in run["states"]]).T == "1"
            across, down = left + np.arange(steps + 1) - 0.5, np.arange(len(names) + 1) - 0.5
            axes.pcolormesh(across, down, on, cmap=ListedColormap([_PALE, COLOURS[0]]), vmin=0, vmax=1)
            orbit = f"τ {run['transient']}, period {run['period']}" if run["period"] else "no orbit"
            axes.text(left + steps / 2 - 0.5, -0.7, orbit, ha="center", va="bottom", fontsize=8.5)
        ticks = [(place * (steps + 2) + time, time) for place in range(len(runs)) for time in (0, 5, 10)]
        axes.set_xticks([at for at, _ in ticks], [str(time) for _, time in ticks], fontsize=8)
        axes.set_yticks(range(len(names)), names, fontsize=8 if len(names) <= 32 else 6)
        axes.set(ylabel=f"{when} learning", ylim=(len(names) - 0.5, -1.5 - len(names) / 20))
        axes.grid(False)
    grid[-1].set_xlabel("time step")
    return Plot(
        figure,
        "The dynamics from rest, with a block for each input pattern. Dark cells are +1. "
        "τ is the transient before the orbit.",
    )


def _ring(axes: Any, found: Any, weights: Any, names: list[str]) -> None:
    """Inputs on the left, and the rest around a circle."""
    angles = np.pi + 2 * np.pi * (np.arange(len(names)) - (found["inputs"] - 1) / 2) / len(names)
    places = np.column_stack([np.cos(angles), np.sin(angles)])
    for target, source in zip(*np.nonzero(weights), strict=True):
        excites, to_output = weights[target, source] > 0, target >= len(names) - found["outputs"]
        axes.add_patch(
            FancyArrowPatch(
                places[source],
                places[target],
                arrowstyle="-|>",
                connectionstyle="arc3,rad=0.1",
                mutation_scale=10,
                shrinkA=15,
                shrinkB=15,
                color=COLOURS[0 if excites else 1],
                linestyle="-" if excites else "--",
                linewidth=1.8 if to_output else 0.8,
            )
        )
    for neuron, (name, (x, y)) in enumerate(zip(names, places, strict=True)):
        is_output = neuron >= len(names) - found["outputs"]
        marker, fill = "s" if neuron < found["inputs"] else "o", "#1c2430" if is_output else _PALE
        axes.scatter(x, y, s=700, marker=marker, color=fill, edgecolors="#1c2430", zorder=3)
        if len(name) <= 4:
            axes.text(x, y, name, ha="center", va="center", color="white" if is_output else "black", size=8.5)
        else:
            axes.text(1.2 * x, 1.2 * y, name, ha="right" if x < 0 else "left", va="center", size=8.5)
    axes.set(xlim=(-1.4, 1.4), ylim=(-1.3, 1.3), aspect=1)
    axes.axis("off")


def _short(names: list[str]) -> list[str]:
    return [name if len(name) <= 12 else f"{name[:11]}…" for name in names]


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


def verdict(participants: pd.DataFrame) -> str | None:
    """Whether one condition's networks learned their truth table."""
    if "learned" not in participants:
        return None
    missed, count = participants.loc[participants["learned"] == 0, "best_energy"], len(participants)
    if missed.empty:
        return f"Learned by {count:,} of {count:,} networks, with best energy 0."
    energies = " to ".join(dict.fromkeys(f"{each:.4g}" for each in (missed.min(), missed.max())))
    networks = f"{len(missed):,} of {count:,} networks"
    return f"Not learned within the budget by {networks}, with best energy {energies}."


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
            + " → …" * (len(states) > _STATES_SHOWN),
            "period": len(states),
            "basin": basin / 2**free,
            "reached from rest": "no" if place else "yes",
        }
        for pattern in found["patterns"]
        for place, (states, basin) in enumerate(pattern["attractors"])
    )
