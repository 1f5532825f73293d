"""Haphazard trials against annealing and reheating, on the same budgets."""

import math

import numpy as np
import pandas as pd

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
    run,
)
from cogserve.replications.study import Part, Study
from cogserve.replications.verdicts import Claim, off
from cogserve.report.page import Section

BUDGETS = {"and": 20_000, "or": 20_000, "xor": 20_000, "parity": 100_000, "and+or+nand": 50_000}
METHODS = {
    "paper, haphazard": LITERAL | HAPHAZARD,
    "literal": LITERAL,
    "mended": MENDED,
    "defaults, haphazard": DEFAULTS | HAPHAZARD,
    "defaults, annealing": DEFAULTS | {"search": "annealing"},
    "defaults": DEFAULTS,
}

FASTER = {
    method: Claim(
        f"Fig. 2 against 3, {method}: median perturbations to learn OR, haphazard over annealing",
        "annealing is quicker",
        (2, math.inf),
        fitted=FITTED[method],
    )
    for method in ("literal", "mended")
}


def compare(study: Study) -> Part:
    specs = {
        f"search-{function}": {
            "participants": RUNS,
            "task": {"kind": "boolean", "function": function.split("+")},
            "agents": {name: agent | {"perturbations": budget} for name, agent in METHODS.items()},
        }
        for function, budget in BUDGETS.items()
    }
    rows, spent = [], {}
    for (function, budget), results in zip(BUDGETS.items(), study.run_each(specs).values(), strict=True):
        measures = (by_run(results, name) for name in ("learned", "perturbations", "period", "best_energy"))
        for method, learned, perturbations, period, energy in zip(METHODS, *measures, strict=True):
            spent[function, method] = perturbations
            rows.append(
                {"function": function.upper(), "budget": budget, "method": method}
                | {"learned": int(learned.sum()), "in_fixed_points": int(learned[period == 1].sum())}
                | {"median_perturbations": np.median(perturbations), "mean_best_energy": energy.mean()}
            )
    table = pd.DataFrame(rows)
    cells = [
        f"{learned} ({median:,.0f})" if 2 * learned > RUNS else str(learned)
        for learned, median in zip(table["learned"], table["median_perturbations"], strict=True)
    ]
    shown = table.assign(cell=cells).pivot_table(
        "cell", ["function", "budget"], "method", "first", sort=False
    )
    note = (
        f"Runs of {RUNS} that reach E = 0 with 10 neurons, and the median perturbations where most do. The "
        "first three columns use Eq. 2, under which XOR and parity cannot reach 0: they need a transient of "
        "2. The last three use the default energy, which allows that and demands fixed points."
    )
    walker, walks = LITERAL | HAPHAZARD | {"perturbations": BUDGETS["or"]}, spent["or", "paper, haphazard"]
    other_walks = run(
        study, "search-control", seed=study.seed + 1, task=AND | {"function": "or"}, agent=walker
    )
    control = off(median_ratio(study, walks, by_run(other_walks, "perturbations")[0])[0])
    claims = [
        claim.given(*median_ratio(study, walks, spent["or", method]), control=control)
        for method, claim in FASTER.items()
    ]
    return Part(claims, [Section("The searches compared", [note, shown.reset_index()])], {"searches": table})
