"""What the reports of all kinds of fit have in common."""

from pathlib import Path

from cogserve.fitting.fit import Fits
from cogserve.report.fits.comparison import comparison_of
from cogserve.report.fits.latex import tabular
from cogserve.report.fits.lookup import lookup_section
from cogserve.report.page import Code, Section, write_page
from cogserve.storage.folders import write_file
from cogserve_specs.fit import Fit, Recovery


def finish_report(folder: Path, results: Fits, title: str, answer: str, sections: list[Section]) -> None:
    write_file(folder / "comparison.tex", tabular(comparison_of(results).table))
    last = [
        lookup_section(folder, results),
        Section("How the data were read", [Code(results.data.describe())]),
    ]
    write_page(folder / "report.html", title, answer, [*sections, *last])


def title_of(spec: Fit | Recovery, usual: str) -> str:
    """The name that the user gave, or else what such a report is usually called."""
    return spec.name if "name" in spec.model_fields_set else usual


def what_was_fitted(results: Fits) -> str:
    totals = results.data.totals()
    who = "one participant" if totals["participants"] == 1 else f"{totals['participants']:,} participants"
    return f"{totals['trials']:,} {results.spec.task} choices by {who}"


def best_first(results: Fits) -> list[str]:
    """The models that have estimates."""
    fitted = set(results.fits.model)
    return [model for model in results.comparison.model if model in fitted]
