"""Figures 2 to 4: haphazard trials, annealing, and the dynamics of a learned scheme."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from cogserve.replications.boolean.runs import (
    AND,
    DEFAULTS,
    FITTED,
    HAPHAZARD,
    LITERAL,
    MENDED,
    RUNS,
    by_run,
    median_ratio,
    resampled,
    run,
)
from cogserve.replications.study import Part, Study
from cogserve.replications.verdicts import Claim, off
from cogserve.report.networks import raster, wiring_diagram
from cogserve.report.page import Block, Plot, Section, with_interval
from cogserve.report.plots import COLOURS, draw_mean, panels
from cogserve.storage.results import Results
from cogserve.storage.summary import interval
from cogserve_api.arrays import Floats

WALK, ANNEAL, BUDGET = 5000, 5000, 20_000  # perturbations
FUNCTIONS, SIZES = (["and"], ["and", "or"], ["and", "or", "nand"]), (5, 10, 20)

LARGER = (1.2, math.inf)
NO_TREND = Claim("Fig. 2: mean E of haphazard trials, second half less first", "a random walk", (-0.05, 0.05))
RARER = Claim("Fig. 2: share of steps at E = 0, with 5 neurons over that with 10", "harder with more", LARGER)
REACHES_ZERO = {
    method: Claim(
        f"Fig. 3a, {method}: mean E after {ANNEAL:,} perturbations",
        "falls to 0",
        (0, 0.05),
        fitted=FITTED[method],
    )
    for method in ("literal", "mended")
}
MORE_FUNCTIONS = Claim(
    "Fig. 3b, mended: median perturbations, 3 functions over 1",
    "harder with more",
    LARGER,
    fitted=FITTED["mended"],
)
MORE_NEURONS = Claim(
    "Fig. 3c, mended: median perturbations, 20 neurons over 5",
    "harder with more",
    LARGER,
    fitted=FITTED["mended"],
)
QUICK = Claim(
    "Fig. 4, mended: share of runs that end with a transient of at most 1",
    "all",
    (0.9, 1),
    fitted=FITTED["mended"],
)
FIXED = {
    method: Claim(
        f"Fig. 4, {method}: share of runs that end in fixed points", "all", (0.9, 1), fitted=FITTED[method]
    )
    for method in ("mended", "defaults")
}


def haphazard(study: Study) -> Part:
    walk = HAPHAZARD | {"perturbations": WALK, "stop_when_learned": False, "trace_every": 1}
    results = run(study, "haphazard", task=AND, agent=LITERAL | walk, sweep={"agent.neurons": [5, 10]})
    small, large = walks = results.training["energy"].to_numpy().reshape(2, RUNS, WALK + 1)
    figure, grid = panels(2, sharey=True)
    for axes, neurons, (energy, *_) in zip(grid, (5, 10), walks, strict=True):
        axes.plot(energy, linewidth=0.6)
        solved = np.flatnonzero(energy == 0)
        axes.plot(solved, energy[solved], "o", fillstyle="none", color=COLOURS[1])
        axes.set(title=f"N = {neurons}", xlabel="perturbation", ylabel="E")
    drift = large[:, WALK // 2 :].mean(axis=1) - large[:, : WALK // 2].mean(axis=1)
    at_zero = (small == 0).sum(axis=1), (large == 0).sum(axis=1)
    rarity = resampled(study, lambda five, ten: five.sum() / max(ten.sum(), 1), *at_zero)
    caption = (
        f"The first run at each size, with circles where E = 0. Over all runs, {np.mean(small == 0):.2%} "
        f"of steps are at E = 0 with 5 neurons, and {np.mean(large == 0):.2%} with 10."
    )
    claims = [NO_TREND.given(*interval(drift), control=None), RARER.given(*rarity, control=None)]
    return Part(claims, [Section("Figure 2: haphazard trials", [Plot(figure, caption)])], {})


def annealing(study: Study) -> Part:
    whole = {"perturbations": ANNEAL, "stop_when_learned": False}
    cooling = run(study, "cooling", task=AND, agents={"literal": LITERAL | whole, "mended": MENDED | whole})
    agent = MENDED | {"perturbations": BUDGET}
    functions = run(study, "functions", task=AND, agent=agent, sweep={"task.function": list(FUNCTIONS)})
    sizes = run(study, "sizes", task=AND, agent=agent, sweep={"agent.neurons": list(SIZES)})
    walk = run(study, "cooling-control", task=AND, agent=LITERAL | whole | HAPHAZARD)
    ends = {"task.function": [FUNCTIONS[0], FUNCTIONS[-1]]}, {"agent.neurons": [SIZES[0], SIZES[-1]]}
    controls = [
        by_run(run(study, f"{name}-control", task=AND, agent=agent | HAPHAZARD, sweep=sweep), "perturbations")
        for name, sweep in zip(("functions", "sizes"), ends, strict=True)
    ]

    figure, grid = panels(4, across=2)
    _draw(grid[0], cooling, "energy", list(REACHES_ZERO), "a) N = 10, one function")
    _draw(grid[1], cooling, "temperature", list(REACHES_ZERO), "a) the same runs' temperature")
    _draw(
        grid[2], functions, "energy", [" + ".join(names).upper() for names in FUNCTIONS], "b) mended, N = 10"
    )
    _draw(grid[3], sizes, "energy", [f"N = {size}" for size in SIZES], "c) mended, one function")
    caption = (
        "Means and 95% intervals against accepted perturbations, as in the paper. In b and c a run stops at "
        f"E = 0 or after {BUDGET:,} perturbations, and keeps its last value."
    )
    last = cooling.training.query(f"iteration == {ANNEAL}")["energy"].to_numpy().reshape(2, RUNS)
    walked_to = walk.training.query(f"iteration == {ANNEAL}")["energy"]
    spent = by_run(functions, "perturbations"), by_run(sizes, "perturbations")
    claims = [
        *(
            claim.given(*resampled(study, np.mean, energy), control=off(walked_to.mean()))
            for claim, energy in zip(REACHES_ZERO.values(), last, strict=True)
        ),
        *(
            claim.given(
                *median_ratio(study, own[-1], own[0]), control=off(median_ratio(study, walks[1], walks[0])[0])
            )
            for claim, own, walks in zip((MORE_FUNCTIONS, MORE_NEURONS), spent, controls, strict=True)
        ),
    ]
    return Part(claims, [Section("Figure 3: annealing", [Plot(figure, caption)])], {})


def schemes(study: Study) -> Part:
    budget = {"perturbations": BUDGET}
    agents = {
        "mended": MENDED | budget,
        "untrained": MENDED | {"perturbations": 0},
        "defaults": DEFAULTS | budget,
    }
    results = run(study, "schemes", task=AND, agents=agents)
    transient = dict(zip(agents, by_run(results, "transient"), strict=True))
    fixed = dict(zip(agents, (by_run(results, "period") == 1).astype(np.float64), strict=True))
    table = pd.DataFrame(
        {
            "network": name,
            "longest transient": with_interval(*interval(transient[name])),
            "share with only fixed points": fixed[name].mean(),
        }
        for name in ("untrained", "mended", "defaults")
    )
    claims = [
        QUICK.given(
            *resampled(study, lambda steps: np.mean(steps <= 1), transient["mended"]),
            control=off(np.mean(transient["untrained"] <= 1)),
        ),
        *(
            claim.given(*resampled(study, np.mean, fixed[method]), control=off(fixed["untrained"].mean()))
            for method, claim in FIXED.items()
        ),
    ]
    note = (
        "The paper reports a transient of 0 and a period of 1. From rest, an output needs one step to "
        "answer, and Eq. 2 charges nothing for that step. Eq. 2 also lets other neurons cycle while the "
        "output holds still; the defaults charge for that. The pictures are of the first mended run."
    )
    first = results.inspections[0]["found"]
    blocks: list[Block] = [note, table, raster(first), wiring_diagram(first)]
    return Part(claims, [Section("Figure 4: the dynamics before and after learning", blocks)], {})


def _draw(axes: Axes, results: Results, measure: str, labels: list[str], title: str) -> None:
    accepted = np.geomspace(1, ANNEAL, 80)
    for label, (_, rows) in zip(labels, results.training.groupby("condition"), strict=True):
        curves = [
            np.interp(accepted, _accepted(trace), trace[measure]) for _, trace in rows.groupby("participant")
        ]
        draw_mean(axes, accepted, curves, label=label)
    axes.set(title=title, xlabel="accepted perturbations", ylabel=measure, xscale="log")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.legend()


def _accepted(trace: pd.DataFrame) -> Floats:
    return np.asarray(np.nancumsum(trace["acceptance"] * trace["iteration"].diff()))
