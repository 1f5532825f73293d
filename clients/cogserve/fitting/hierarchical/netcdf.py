"""Draws as a file that ArviZ opens: NetCDF, with a group for each sort of variable."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import h5netcdf
import h5py
import numpy as np
import pandas as pd

from cogserve.fitting.hierarchical.convergence import Draws
from cogserve.fitting.hierarchical.study import TYPICAL, Study
from cogserve.storage import folders
from cogserve_api.arrays import AnyArray

_AXES = ("chain", "draw", "term", "participant", "condition")


def draws_path(folder: Path, title: str) -> Path:
    return folder.absolute() / f"draws-{quote(title, safe='')[:200]}.nc"


def posterior(study: Study, draws: Draws) -> pd.DataFrame:
    """A row for each chain and draw, and a column for each parameter and term."""
    terms = study.terms(draws.population) | {
        f"{TYPICAL}:{column}[{level}]": study.scale.values(study.centre(draws.population, {column: level}))
        for column, levels in study.design.levels().items()
        for level in levels
    }
    return _frame(np.stack(list(terms.values()), axis=-1), study.scale.names, list(terms))


def write_draws(folder: Path, study: Study, draws: Draws) -> None:
    table, names, design = posterior(study, draws), study.scale.names, study.design
    terms = {name: table[name].to_numpy().reshape(*draws.spread.shape[:2], -1) for name in names}
    people: dict[str, Sequence[str]] = {"participant": list(design.people.index)}
    values = np.stack([study.values(chain).astype(np.float32) for chain in draws.people])
    own = dict(zip(names, np.moveaxis(values if design.within else values[:, :, :, 0], -1, 0), strict=True))
    with folders.replacing(draws_path(folder, study.title)) as scratch, h5netcdf.File(scratch, "w") as file:
        _add(file, "posterior", {"term": list(table[names[0]].columns)}, terms)
        _add(file, "participants", people | ({"condition": design.conditions} if design.within else {}), own)
        _add(file, "log_likelihood", people, {"choices": draws.log_marginal})


def read_posterior(folder: Path, title: str) -> pd.DataFrame:
    with h5netcdf.File(draws_path(folder, title), "r", decode_vlen_strings=True) as file:
        group = file["posterior"]
        variables = [each for name, each in group.variables.items() if name not in _AXES]
        values = np.stack([each[...] for each in variables], axis=2)
        names = [each.attrs["long_name"] for each in variables]
        return _frame(values, names, list(group["term"][...]))


def _frame(values: AnyArray, parameters: Sequence[str], terms: Sequence[str]) -> pd.DataFrame:
    rows = pd.MultiIndex.from_product([range(size) for size in values.shape[:2]], names=["chain", "draw"])
    columns = pd.MultiIndex.from_product([parameters, terms], names=["parameter", "term"])
    return pd.DataFrame(values.reshape(len(rows), -1), rows, columns)


def _add(
    file: Any, name: str, labels: Mapping[str, Sequence[str]], variables: Mapping[str, AnyArray]
) -> None:
    group, shape = file.create_group(name), next(iter(variables.values())).shape
    axes = ("chain", "draw", *labels)
    group.dimensions = dict(zip(axes, shape, strict=True))
    for axis, size in zip(axes, shape, strict=True):
        if axis in labels:
            group.create_variable(axis, (axis,), h5py.string_dtype(), data=np.array(labels[axis], object))
        else:
            group.create_variable(axis, (axis,), data=np.arange(size))
    for variable, values in variables.items():
        stored = group.create_variable(f"{variable}_" if variable in _AXES else variable, axes, data=values)
        stored.attrs["long_name"] = variable
