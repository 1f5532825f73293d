"""What every replication shares: its settings, its claims and their verdicts, and its folder."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, Self

import pandas as pd

from cogserve.api.run import run
from cogserve.playing.inputs import hash_files
from cogserve.replications import STUDIES
from cogserve.replications.verdicts import HOW_TO_READ, Finding, tally
from cogserve.report.page import Section, write_page
from cogserve.report.plots import Plot
from cogserve.running.workers import Workers
from cogserve.storage import folders
from cogserve.storage.results import Results
from cogserve_specs.base import InputError


class Part(NamedTuple):
    """One figure or table of a study."""

    findings: Sequence[Finding]
    sections: Sequence[Section]
    tables: Mapping[str, pd.DataFrame]


@dataclass(frozen=True)
class Findings:
    title: str
    about: str
    claims: Sequence[Finding]
    sections: Sequence[Section]
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # each is written as NAME.csv

    @classmethod
    def of(cls, title: str, about: str, parts: Sequence[Part]) -> Self:
        return cls(
            title,
            about,
            [finding for part in parts for finding in part.findings],
            [section for part in parts for section in part.sections],
            {name: table for part in parts for name, table in part.tables.items()},
        )

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(finding.row() for finding in self.claims)

    def readable(self) -> pd.DataFrame:
        return pd.DataFrame(finding.readable() for finding in self.claims)


@dataclass(frozen=True)
class Study:
    folder: Path
    seed: int = 1
    connect: Mapping[str, str] = field(default_factory=dict)
    workers: int = 1
    full: bool = False
    demonstrations: Sequence[Path] = ()
    is_finished: bool = False  # then its experiments are only opened

    def run(self, name: str, spec: Mapping[str, Any]) -> Results:
        """Run one of the study's experiments under its seed, into a folder of its own."""
        if self.is_finished:
            return Results(self.folder / name)
        spec = {"name": name, "seed": self.seed, **spec}
        return run(spec, self.folder / name, connect=self.connect, workers=self.workers, report=False)

    def run_each(self, specs: Mapping[str, Mapping[str, Any]]) -> dict[str, Results]:
        """For experiments too small to be worth dividing: each goes whole to a worker."""
        alone = replace(self, workers=1)
        jobs = [partial(alone.run, name, spec) for name, spec in specs.items()]
        done = list(Workers(self.workers).map(operator.call, jobs, "Experiments"))
        return dict(zip(specs, done, strict=True))


def replicate(name: str, study: Study) -> Findings:
    if name not in STUDIES:
        raise InputError(f"there is no study called {name!r}; the studies are {', '.join(STUDIES)}")
    if study.demonstrations and name not in ("cartpole", "iowa"):
        raise InputError("--demonstrations is only for the cartpole and iowa studies")
    folders.check_unused(study.folder)
    findings = _findings(name, study)
    study.folder.mkdir(parents=True, exist_ok=True)
    for table_name, table in {"claims": findings.table(), **findings.tables}.items():
        folders.write_csv(study.folder / f"{table_name}.csv", table)
    given = [str(path.absolute()) for path in study.demonstrations]
    settings = {"seed": study.seed, "full": study.full, "demonstrations": given, "files": hash_files(given)}
    folders.write_manifest(study.folder, {"study": name, **settings})
    _write_report(study.folder, findings)
    return findings


def report_again(folder: Path, manifest: Mapping[str, Any]) -> None:
    _write_report(folder, _judged_again(folder, manifest))


def plots_of(folder: Path, manifest: Mapping[str, Any]) -> list[Plot]:
    """In its report's order."""
    blocks = (block for section in _judged_again(folder, manifest).sections for block in section.blocks)
    return [block for block in blocks if isinstance(block, Plot)]


def _judged_again(folder: Path, stored: Mapping[str, Any]) -> Findings:
    """A study describes its page as it judges its experiments, so it judges the stored ones again."""
    if "files" not in stored or stored["versions"].get("cogserve") != folders.versions().get("cogserve"):
        raise InputError(f"another release made {folder}, and its study may differ; replicate it anew")
    if hash_files(stored["demonstrations"]) != stored["files"]:
        raise InputError(f"the demonstrations of the study in {folder} have changed since")
    given = [*map(Path, stored["demonstrations"])]
    study = Study(folder, stored["seed"], full=stored["full"], demonstrations=given, is_finished=True)
    return _findings(stored["study"], study)


def _findings(name: str, study: Study) -> Findings:
    findings: Findings = import_module(f"cogserve.replications.{name}").replicate(study)
    return findings


def _write_report(folder: Path, findings: Findings) -> None:
    claims = Section("Claims", [HOW_TO_READ, findings.readable()])
    lead = f"{tally(findings.claims)}\n\n{findings.about}"
    write_page(folder / "report.html", findings.title, lead, [claims, *findings.sections])
