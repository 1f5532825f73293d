"""`cogserve.fit`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from cogserve.api.reporting import write_report
from cogserve.api.similarity_functions import load_study
from cogserve.data.choice_data import ChoiceData
from cogserve.data.choices import read_choices
from cogserve.data.stored_choices import write_choices
from cogserve.fitting import separate
from cogserve.fitting.fit import CHOICES, Fits
from cogserve.fitting.own_ids import with_own_ids
from cogserve.fitting.parts import prepare, workers_for
from cogserve.playing.inputs import hash_files
from cogserve.running.interruption import interruptible
from cogserve.storage import folders
from cogserve.storage.results import Results
from cogserve.storage.resuming import check_available, working_in
from cogserve.transport.connections import Services
from cogserve_specs.files import Source
from cogserve_specs.fit import Fit

if TYPE_CHECKING:
    import pandas as pd


@interruptible()
def fit(
    source: "Source | pd.DataFrame",
    out: str | Path | None = None,
    *,
    connect: Mapping[str, str] | None = None,
    workers: int | None = 1,
    scheduler: str | None = None,
    resume: bool = False,
    **settings: Any,
) -> Fits:
    """Fit and compare models: `fit("choices.csv", task="iowa", models=["pvl_delta", "orl"])`.

    `source` is a DataFrame, a data file or folder, a fit spec's path, or a fit spec as a mapping. `settings`
    are fields of a fit spec, and override it. `out` is a new folder for the tables and the report.
    `workers=None` uses up to 8 cores if the fit is large. `connect`, `scheduler` and `resume` are as for
    `cogserve.run`.

    With `hierarchical=True`, `between`, `within` or `covariates`, the result is a `HierarchicalFits`. With
    `new_people=True` it has a `leaderboard`.
    """
    services = Services(dict(connect or {}))
    spec = load_study(cast(Source, source), Fit, settings, services)
    if out is not None:
        check_available(Path(out), resume)
    plan = _plan_population if spec.hierarchical or spec.new_people else _plan_separate
    data, notes, carry_out = plan(spec, read_choices(spec), services, workers, scheduler)
    if out is None:
        return with_own_ids(carry_out(None))
    folder, files = Path(out), hash_files([*data.files, *spec.model_files()])
    described = {"totals": data.totals(), "notes": data.notes, "design_notes": notes, "files": files}
    with working_in(folder, spec, described, resume=resume, last_file="report.html") as manifest:
        if (folder / "report.html").exists():
            return cast(Fits, Results(folder))
        with folders.replacing(folder / CHOICES) as scratch:
            write_choices(scratch, data)
        results = carry_out(folder)
        folders.write_manifest(folder, manifest | {"checks_note": results.checks.attrs["note"]})
        write_report(folder, results)
    return with_own_ids(replace(results, folder=folder.absolute()))


class _Plan(NamedTuple):
    """A fit that has been checked, and is ready to begin."""

    data: ChoiceData
    design_notes: tuple[str, ...]
    carry_out: Callable[[Path | None], Fits]


def _plan_separate(
    spec: Fit, data: ChoiceData, services: Services, workers: int | None, scheduler: str | None
) -> _Plan:
    jobs = separate.fit_jobs(spec, data, services)
    return _Plan(data, (), partial(separate.carry_out, spec, data, jobs, prepare(jobs, workers, scheduler)))


def _plan_population(
    spec: Fit, data: ChoiceData, services: Services, workers: int | None, scheduler: str | None
) -> _Plan:
    from cogserve.fitting.hierarchical import chains, covariates
    from cogserve.fitting.hierarchical import fit as hierarchical
    from cogserve.fitting.new_people import fit as new_people
    from cogserve.fitting.new_people import leaderboard, predictors

    data, design = covariates.design_of(spec, data)
    studies = hierarchical.studies_of(spec, data, design, services) if spec.hierarchical else []
    folds = leaderboard.plan_folds(spec, data, services) if spec.new_people else []
    work = sum(chains.work(study, spec.sampling) for study in studies) + sum(map(predictors.work, folds))
    pool = workers_for(work, workers, scheduler)
    services.check_names(used=[model.any_agent().service for model in spec.models])
    for study in studies:
        study.job.rehearse()
    for fold in {fold.model.title: fold for fold in folds}.values():
        predictors.rehearse(fold)

    def carry_out(folder: Path | None) -> Fits:
        if not folds:
            return hierarchical.carry_out(spec, studies, pool, folder)
        found = leaderboard.predict_all(folds, pool, folder)
        board = leaderboard.rank(folds, found, folder)
        if not studies:
            return new_people.carry_out(folds, found, board, folder)
        return new_people.with_leaderboard(hierarchical.carry_out(spec, studies, pool, folder), board, folder)

    return _Plan(data, design.notes, carry_out)
