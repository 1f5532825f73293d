"""From one study's draws to its rows of each table."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from cogserve.fitting.hierarchical.convergence import (
    Draws,
    ess,
    is_enough,
    leave_one_out,
    rhat,
    tail_ess,
)
from cogserve.fitting.hierarchical.design import Contrast
from cogserve.fitting.hierarchical.study import Study
from cogserve.fitting.setting import values_from_task
from cogserve_api.arrays import Floats, Ints
from cogserve_specs.hierarchical import Sampling

_DRAWS_PLAYED = 100
_CELLS_AT_ONCE = 32
_INTERVAL = ["mean", "low", "high"]
_DIFFERENCES = [
    *("parameter", "term", "contrast", *_INTERVAL),
    *("excludes_zero", "chance_above_zero", "in_spreads", "statement"),
]


def summarise(study: Study, draws: Draws, sampling: Sampling) -> dict[str, pd.DataFrame]:
    population, parameters = population_table(study, draws), _parameters(study, draws)
    model = study.job.group.model
    worst = population.rhat.max(), population[["ess", "tail_ess"]].min().min(), parameters.rhat.max()
    convergence = {
        "converged": is_enough(*worst, sampling),
        **dict(zip(("rhat", "ess", "person_rhat"), worst, strict=True)),
        "chains": draws.spread.shape[0],
        "draws": draws.spread.shape[1],
        "approximate": model.agent().simulated_likelihood,
    }
    cells, estimates = _cells(study)[0], parameters.estimate.to_numpy().reshape(-1, len(study.scale.names))
    settings = values_from_task(model)
    tables = {
        "convergence": pd.DataFrame([convergence]),
        "population": population,
        "groups": pd.DataFrame(
            _groups(study, draws), columns=["parameter", "column", "level", "people", *_INTERVAL]
        ),
        "differences": pd.DataFrame(_differences(study, draws), columns=_DIFFERENCES),
        "parameters": parameters,
        "fits": cells.assign(**dict(zip(study.scale.names, estimates.T, strict=True)), **settings),
        "left_out": _left_out(study, draws),
    }
    for table in tables.values():
        table.insert(len(table.columns.intersection(["participant", "condition"])), "model", study.title)
    return tables


def population_table(study: Study, draws: Draws) -> pd.DataFrame:
    terms = study.terms(draws.population)
    labels = {each.term: each.label for each in study.design.contrasts() if each.from_reference}
    return pd.DataFrame(
        {
            "parameter": name,
            "term": term,
            **_interval(own := values[..., place]),
            "rhat": float(rhat(own)),
            "ess": float(ess(own)),
            "tail_ess": float(tail_ess(own)),
            "contrast": labels.get(term, ""),
        }
        for place, name in enumerate(study.scale.names)
        for term, values in terms.items()
    )


def some_draws(study: Study, draws: Draws) -> pd.DataFrame:
    """Parameters by participant and condition, for some draws at random."""
    (chains, steps, *_), (cells, numbers) = draws.people.shape, _cells(study)
    turn = np.random.default_rng(study.key).permutation(chains * steps)[:_DRAWS_PLAYED]
    values = study.values(draws.people[np.divmod(turn, steps)])
    values = values.reshape(len(turn), -1, values.shape[-1])[:, numbers].reshape(-1, values.shape[-1])
    return pd.concat([cells] * len(turn), ignore_index=True).join(
        pd.DataFrame(values, columns=study.scale.names)
    )


def interval_text(mean: float, low: float, high: float) -> str:
    """To two digits of the interval's width, or three if an end would look like 0."""
    decimals = 1 - math.floor(math.log10(high - low)) if high > low else 3
    decimals += not (round(low, decimals) and round(high, decimals))
    return "{} [{}, {}]".format(*(f"{each:,.{max(decimals, 0)}f}" for each in (mean, low, high)))


def _interval(values: Floats) -> dict[str, float]:
    return dict(zip(_INTERVAL, (values.mean(), *np.quantile(values, [0.025, 0.975])), strict=True))


def _groups(study: Study, draws: Draws) -> Iterator[dict[str, Any]]:
    design, cells = study.design, _cells(study)[0]
    for place, name in enumerate(study.scale.names):
        for column, levels in design.levels().items():
            counts = (cells.condition if column == design.within else design.people[column]).value_counts()
            for level in levels:
                typical = study.scale.values(study.centre(draws.population, {column: level}))[..., place]
                yield {
                    "parameter": name,
                    "column": column,
                    "level": level,
                    "people": counts[level],
                    **_interval(typical),
                }


def _differences(study: Study, draws: Draws) -> Iterator[dict[str, Any]]:
    population, contrasts = draws.population, list(study.design.contrasts())
    own = [study.difference(population, each) for each in contrasts]
    normal = [sum(sign * study.centre(population, end) for sign, end in each.ends) for each in contrasts]
    for place, name in enumerate(study.scale.names):
        for contrast, values, shifts in zip(contrasts, own, normal, strict=True):
            found = _interval(values[..., place])
            yield {
                "parameter": name,
                "term": contrast.term,
                "contrast": contrast.label,
                **found,
                "excludes_zero": found["low"] > 0 or found["high"] < 0,
                "chance_above_zero": (values[..., place] > 0).mean(),
                "in_spreads": np.median(np.asarray(shifts)[..., place] / population.spread[..., place]),
                "statement": _statement(name, contrast, **found),
            }


def _statement(name: str, contrast: Contrast, mean: float, low: float, high: float) -> str:
    subject = f"the change in {name} {contrast.change}" if contrast.change else name
    size, low, high, way = (mean, low, high, "higher") if mean >= 0 else (-mean, -high, -low, "lower")
    return f"{subject} is {interval_text(size, low, high)} {way} {contrast.where}"


def _cells(study: Study) -> tuple[pd.DataFrame, Ints]:
    """Each participant in each condition that they played, and its place in a table of all."""
    design, numbers = study.design, np.unique(study.cell_numbers(study.job.group.data))
    person, condition = np.divmod(numbers, len(design.conditions))
    cells = pd.DataFrame({"participant": design.people.index[person]})
    return cells.assign(condition=np.array(design.conditions)[condition]) if design.within else cells, numbers


def _parameters(study: Study, draws: Draws) -> pd.DataFrame:
    (cells, numbers), names, columns = _cells(study), study.scale.names, []
    for some in np.split(numbers, range(_CELLS_AT_ONCE, len(numbers), _CELLS_AT_ONCE)):
        person, condition = np.divmod(some, len(study.design.conditions))
        values = study.values(draws.people[:, :, person])[:, :, np.arange(len(some)), condition]
        quantiles = np.quantile(values, [0.5, 0.025, 0.975], axis=(0, 1))
        columns.append(np.stack([*quantiles, values.mean(axis=(0, 1)), rhat(values), ess(values)], axis=-1))
    found = pd.DataFrame(
        np.vstack(columns).reshape(-1, 6), columns=["estimate", "low", "high", "mean", "rhat", "ess"]
    )
    keys = cells.loc[cells.index.repeat(len(names))].reset_index(drop=True)
    return keys.assign(parameter=np.tile(names, len(cells))).join(found)


def _left_out(study: Study, draws: Draws) -> pd.DataFrame:
    data, (log_likelihood, pareto_k) = study.job.group.data, leave_one_out(draws.log_marginal)
    person = study.cell_numbers(data) // len(study.design.conditions)
    return pd.DataFrame(
        {
            "participant": study.design.people.index,
            "left_out_nll": -log_likelihood,
            "pareto_k": pareto_k,
            "chance_nll": np.bincount(person, data.chance_nll()),
            "trials": np.bincount(person, data.is_free()).astype(np.int64),
        }
    )
