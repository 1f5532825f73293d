"""Any results folder as the object that its work gave."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn, TypeVar, cast

from cogserve.data.choice_data import ChoiceData
from cogserve.data.stored_choices import stored_choices
from cogserve.fitting.fit import CHOICES, Fits, stored_fits
from cogserve.fitting.hierarchical import fit as hierarchical
from cogserve.fitting.hierarchical.covariates import design_of
from cogserve.fitting.hierarchical.power import Power
from cogserve.fitting.new_people.fit import PredictedFits
from cogserve.fitting.new_people.leaderboard import stored_leaderboard
from cogserve.fitting.own_ids import with_own_ids
from cogserve.fitting.recovery import Recovered
from cogserve.storage import folders
from cogserve.storage.tables import table_names
from cogserve_specs.base import InputError
from cogserve_specs.files import load
from cogserve_specs.fit import Candidate, Fit, Recovery
from cogserve_specs.hierarchical import Sampling

Study = TypeVar("Study", Fit, Recovery)


def reopen_fit(folder: Path, manifest: Mapping[str, Any]) -> Fits:
    _check_finished(folder, "checks")
    spec = _stored_spec(manifest, Fit)
    data = stored_choices(folder / CHOICES) if (folder / CHOICES).exists() else cast(ChoiceData, _NoTrials())
    if spec.hierarchical:
        design = design_of(spec.model_copy(update={"people": None}), data)[1]
        design = replace(design, notes=tuple(manifest.get("design_notes", ())))
        found: Fits = hierarchical.reopened(folder, spec, data, design)
    else:
        found = stored_fits(PredictedFits if spec.new_people else Fits, folder, data=data, spec=spec)
    found.checks.attrs["note"] = manifest.get("checks_note", "")
    board = stored_leaderboard(folder, spec) if spec.new_people else None
    return with_own_ids(replace(found, leaderboard=board, folder=folder))


def reopen_recovery(folder: Path, manifest: Mapping[str, Any]) -> Recovered | Power:
    spec = _stored_spec(manifest, Recovery)
    kind: type[Recovered | Power] = Power if spec.hierarchical else Recovered
    _check_finished(folder, table_names(kind)[-1])
    return kind(**folders.read_tables(folder, table_names(kind)), spec=spec)


def _check_finished(folder: Path, last_table: str) -> None:
    if not (folder / f"{last_table}.csv").exists():
        raise InputError(f"the work in {folder} did not finish; --resume carries it on")


def _stored_spec(manifest: Mapping[str, Any], study: type[Study]) -> Study:
    """Its files may be gone, and the user's own models not loaded. The tables open all the same."""
    stored = manifest["spec"]
    files = {name: stored[name] for name in ("data", "people", "parameters") if stored.get(name)}
    try:
        spec = load(stored | dict.fromkeys(files, "."), study).model_copy(update=files)
    except InputError:
        models = [Candidate.model_construct(**each) for each in stored["models"]]
        sampling = Sampling(**stored.get("sampling", {}))
        spec = study.model_construct(**stored | {"models": models, "sampling": sampling})
    spec.model_fields_set.intersection_update(manifest.get("given", stored))
    return spec


class _NoTrials:
    """Stands for the data of a fit whose folder has no copy of them."""

    id_type = None

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise InputError("a fit by release 0.1.0 kept no copy of its trials; fit it anew")
