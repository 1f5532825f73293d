"""`cogserve.fit`: from a lab's files to fits, a comparison, checks and a report."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from cogserve import folders
from cogserve.connections import Services
from cogserve.data.choice_data import ChoiceData
from cogserve.data.choices import read_choices
from cogserve.fitting.checks import predictive_checks
from cogserve.fitting.comparison import compare
from cogserve.fitting.estimation import Job, estimate_all
from cogserve.fitting.setting import setting_of
from cogserve.running.inputs import hash_files
from cogserve_specs.files import Source
from cogserve_specs.fit import Fit, load_with


@dataclass(frozen=True, repr=False)
class Fits:
    fits: pd.DataFrame
    """A row for each participant and model."""
    parameters: pd.DataFrame
    """A row for each estimate, with its 95% interval."""
    comparison: pd.DataFrame
    """A row for each model, and one for chance."""
    checks: pd.DataFrame
    """What people did, beside what the fitted agents do."""
    data: ChoiceData

    def __repr__(self) -> str:
        return repr(self.comparison)


def fit(
    source: Source,
    out: str | Path | None = None,
    *,
    connect: Mapping[str, str] | None = None,
    workers: int | None = 1,
    scheduler: str | None = None,
    **settings: Any,
) -> Fits:
    """Fit and compare models: `fit("choices.csv", task="iowa", models=["pvl_delta", "orl"])`.

    `source` is a data file or folder, a fit spec's path, or a fit spec as a mapping. `settings` are fields
    of a fit spec, and override it. `out` is a new folder for the tables and the report. `workers=None` uses
    up to 8 cores if the fit is large. `connect` and `scheduler` are as for `cogserve.run`.
    """
    spec, services = load_with(source, Fit, settings), Services(dict(connect or {}))
    if out is not None:
        folders.check_unused(Path(out))
    data = read_choices(spec)
    setting = setting_of(spec.task, data.labels, data.trials.reward.to_numpy(), data.forgone is not None)
    jobs = [Job(model, data, setting, spec, services, spec.pooled, spec.held_out) for model in spec.models]
    folder = None if out is None else folders.claim(out)
    estimates = estimate_all(jobs, workers, scheduler)
    fits = _side_by_side(each.fits for each in estimates)
    parameters = pd.concat([each.parameters for each in estimates], ignore_index=True)
    results = Fits(
        fits, parameters, compare(fits), predictive_checks(spec, data, setting, fits, services), data
    )
    if folder:
        from cogserve.report.fit import write_report

        for name in ("fits", "parameters", "comparison", "checks"):
            folders.write_csv(folder / f"{name}.csv", getattr(results, name))
        described = {"totals": data.totals(), "notes": data.notes, "files": hash_files(data.files)}
        folders.write_manifest(folder, {"spec": spec.model_dump(mode="json"), **described})
        write_report(folder, spec, setting, results)
    return results


def _side_by_side(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Every model's parameters after `bic`, and the other measures last."""
    fits = pd.concat(tables, ignore_index=True)
    last = list(fits.loc[:, "aic":"flags"])
    return fits[[*fits.columns.drop(last), *last]]
