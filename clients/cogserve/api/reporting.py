"""The report that goes with each kind of results."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from cogserve.fitting.fit import available
from cogserve.storage.results import Results
from cogserve_specs.base import InputError

_MODULES = {
    "Results": "experiment",
    "Fits": "fit",
    "HierarchicalFits": "hierarchical",
    "PredictedFits": "new_people",
    "Recovered": "recovery",
    "Power": "power",
}


def write_report(folder: Path, results: object) -> None:
    """The module is imported only now, since matplotlib takes a while."""
    import_module(f"cogserve.report.{_MODULES[type(results).__name__]}").write_report(folder, results)


def write_report_again(folder: Path, manifest: Mapping[str, Any]) -> None:
    results: Any = Results(folder)
    if not isinstance(results, Results):
        if "given" not in manifest:
            raise InputError(
                f"{folder} is from release 0.1.0, which kept too little for this report; fit it anew"
            )
        for model in results.spec.models:  # these reports describe the models, so they must be the same ones
            available(model)
    write_report(folder, results)
