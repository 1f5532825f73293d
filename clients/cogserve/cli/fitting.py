"""The commands that fit models to recorded choices."""

from pathlib import Path
from typing import Annotated

import typer

from cogserve.cli.options import Connect, Out, Plugin, Resume, Scheduler, addresses, pairs, resumable
from cogserve.cli.reading import Columns, Encoding, File, Missed, Options, Practice, Task, Where, reading

Models = Annotated[
    str | None,
    typer.Option(
        metavar="A,B,...",
        help="Kinds such as q_learning, orl, ibl_softmax or your own. By default the task's usual ones.",
    ),
]
Seed = Annotated[int | None, typer.Option(metavar="S", help="Fixes all randomness; 1 by default.")]
Effort = Annotated[float | None, typer.Option(metavar="X", help="Search from X times as many places.")]
Workers = Annotated[
    int | None,
    typer.Option(metavar="N", help="Processes to use. By default a large job takes up to 8 cores."),
]


def fit(
    file: File,
    out: Out,
    task: Task = None,
    models: Models = None,
    columns: Columns = None,
    options: Options = None,
    where: Where = None,
    missed: Missed = None,
    practice: Practice = False,
    encoding: Encoding = None,
    pooled: Annotated[bool, typer.Option("--pooled", help="One set of parameters for everybody.")] = False,
    held_out: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The last trials to predict; 0.25 by default.")
    ] = None,
    new_people: Annotated[
        bool, typer.Option("--new-people", help="Score models by how they predict people they never saw.")
    ] = False,
    hierarchical: Annotated[
        bool, typer.Option("--hierarchical", help="Fit a population and its people. The next six imply it.")
    ] = False,
    between: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Compare these groups of people.")
    ] = None,
    within: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Compare these conditions, within people.")
    ] = None,
    covariates: Annotated[
        list[str] | None, typer.Option(metavar="A,B,...", help="Columns that describe each person.")
    ] = None,
    people: Annotated[
        str | None, typer.Option(metavar="FILE", help="A table of those columns, with a row for each person.")
    ] = None,
    reference: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=LEVEL", help="The level that the others are compared with."),
    ] = None,
    most_draws: Annotated[
        int | None, typer.Option(metavar="N", help="The budget of each chain; 8,000 by default.")
    ] = None,
    seed: Seed = None,
    effort: Effort = None,
    connect: Connect = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    resume: Resume = False,
    plugin: Plugin = None,
) -> None:
    """Fit models to recorded choices, compare them and check them."""
    from cogserve_specs.fit import Fit, load_with

    settings = {
        "models": models,
        "pooled": pooled or None,
        "held_out": held_out,
        "new_people": new_people or None,
        "hierarchical": hierarchical or None,
        "between": ",".join(between or []) or None,
        "within": within,
        "covariates": ",".join(covariates or []) or None,
        "people": people,
        "reference": pairs("--reference", "group=control", reference),
        "seed": seed,
        "effort": effort,
    }
    spec = load_with(file, Fit, reading(task, columns, options, where, missed, practice, encoding) | settings)
    if most_draws is not None:
        spec = load_with(spec, Fit, {"sampling": {**dict(spec.sampling), "most_draws": most_draws}})
    from cogserve.api.fit import fit

    with resumable():
        results = fit(
            spec, out, connect=addresses(connect), workers=workers, scheduler=scheduler, resume=resume
        )
    print(results.data.describe(), results.summary(), sep="\n\n")
    print(f"Report: {out / 'report.html'}")


def recover(
    out: Out,
    spec: Annotated[Path | None, typer.Argument(metavar="[SPEC]", help="A recovery spec.")] = None,
    task: Task = None,
    models: Models = None,
    participants: Annotated[
        int | None, typer.Option(metavar="N", help="For each model, or each group; 50 by default.")
    ] = None,
    trials: Annotated[int | None, typer.Option(metavar="N", help="With --task; 100 by default.")] = None,
    parameters: Annotated[
        str | None,
        typer.Option(metavar="FITS", help="Draw true values from this fits.csv or population.csv."),
    ] = None,
    hierarchical: Annotated[
        bool,
        typer.Option("--hierarchical", help="Find the chance of detecting a difference between two groups."),
    ] = False,
    difference: Annotated[
        list[str] | None,
        typer.Option(metavar="PARAMETER=X,...", help="That difference. It implies --hierarchical."),
    ] = None,
    studies: Annotated[
        int | None, typer.Option(metavar="N", help="How many to simulate; 100 by default.")
    ] = None,
    seed: Seed = None,
    effort: Effort = None,
    connect: Connect = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    resume: Resume = False,
    plugin: Plugin = None,
) -> None:
    """See whether fitting finds simulated models and parameters."""
    from cogserve_specs.base import InputError
    from cogserve_specs.fit import Recovery, load_with

    if trials is not None and task is None:
        raise InputError("--trials goes with --task; in a spec, set the task's own 'trials'")
    settings = {
        "models": models,
        "participants": participants,
        "parameters": parameters,
        "hierarchical": hierarchical or None,
        "difference": pairs("--difference", "learning_rate=0.1", difference),
        "studies": studies,
        "seed": seed,
        "effort": effort,
    }
    played = task if trials is None else {"kind": task, "trials": trials}
    recovery = load_with(spec or {}, Recovery, {"task": played, **settings})
    from cogserve.api.recover import recover

    with resumable():
        results = recover(
            recovery, out, connect=addresses(connect), workers=workers, scheduler=scheduler, resume=resume
        )
    print(results.summary(), end="\n\n")
    print(f"Report: {out / 'report.html'}")
