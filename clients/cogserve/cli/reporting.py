"""`cogserve report`."""

from pathlib import Path
from typing import Annotated

import typer

from cogserve.cli.options import Plugin


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder of results.")], plugin: Plugin = None
) -> None:
    """Write a folder's report again, from its stored tables."""
    from cogserve.api.reporting import write_report_again
    from cogserve.replications.study import report_again
    from cogserve.storage import folders
    from cogserve_specs.base import InputError

    manifest = folders.read_manifest(folder)
    if "recording" in manifest:
        raise InputError(f"{folder} is a recording, which has no report; `cogserve fit` or `watch` takes it")
    with folders.held(folder):
        (report_again if "study" in manifest else write_report_again)(folder, manifest)
    print(f"Report: {folder / 'report.html'}")
