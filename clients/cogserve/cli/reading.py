"""The options that say how recorded choices are read, and the command that shows the result."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from cogserve.cli.options import Plugin, comma_separated, pairs

_FIRST_TRIALS = 6

File = Annotated[Path, typer.Argument(metavar="FILE", help="A data file or folder, or a fit spec.")]
Task = Annotated[
    str | None, typer.Option(metavar="KIND", help="What was played: bandit, iowa, two_step or go_nogo.")
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        metavar="ROLE=NAME,...",
        help="Name the column of participant, session, condition, trial, choice, win, loss, net, stimulus, "
        "offered, forced, feedback, forgone or another role. Join several with +.",
    ),
]
Options = Annotated[
    str | None, typer.Option(metavar="A,B,...", help="How the file spells the options, in their order.")
]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN=VALUE", help="Read only these rows. It also takes !=, >, >=, < and <=."),
]
Missed = Annotated[
    list[str] | None, typer.Option(metavar="CODE,...", help="Choices that mark a missed trial, or 'blank'.")
]
Practice = Annotated[bool, typer.Option("--practice", help="Read practice trials too.")]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="Of text files, such as cp1250.")]


def data(
    file: File,
    task: Task = None,
    columns: Columns = None,
    options: Options = None,
    where: Where = None,
    missed: Missed = None,
    practice: Practice = False,
    encoding: Encoding = None,
    out: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Write the clean table to this new file.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    plugin: Plugin = None,
) -> None:
    """Show how a data file is understood."""
    from cogserve_specs.base import InputError
    from cogserve_specs.fit import Fit, load_with

    spec = load_with(file, Fit, reading(task, columns, options, where, missed, practice, encoding))
    if out and (out.exists() or out.suffix.lower() != ".csv"):
        raise InputError(f"--out takes the name of a new .csv file, and {out} is not one")
    from cogserve.data.choices import read_choices
    from cogserve.data.clean_table import clean_table
    from cogserve.storage.folders import write_csv

    found = read_choices(spec)
    first = clean_table(found.rows(slice(_FIRST_TRIALS)))
    if out:
        write_csv(out, clean_table(found))
    if as_json:
        notes = [*found.notes, *filter(None, [found.doubt])]
        understood = {
            "columns": found.columns,
            "notes": notes,
            "first_trials": json.loads(first.to_json(orient="records")),
        }
        print(json.dumps(found.totals() | understood, indent=2))
        return
    if found.open is None:
        first = first.drop(columns="options")
    shown = (
        first.loc[:, :"file_row"]
        .astype("str")
        .fillna("")
        .to_string(index=False, max_cols=16, max_colwidth=30)
    )
    print(found.describe(), "", "The first trials, as they were understood:", shown, sep="\n")


def reading(
    task: str | None,
    columns: list[str] | None,
    options: str | None,
    where: list[str] | None,
    missed: list[str] | None,
    practice: bool,
    encoding: str | None,
) -> dict[str, Any]:
    """As fields of a `DataSpec`, with None for those that were not given."""
    return {
        "task": task and task.lower(),
        "columns": pairs("--columns", "choice=Deck", columns),
        "options": options and comma_separated([options]),
        "where": where or None,
        "missed": [code or "blank" for code in comma_separated(missed)] or None,
        "practice": practice or None,
        "encoding": encoding,
    }
