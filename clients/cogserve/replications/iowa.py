"""The question of Gupta et al. (2022), one teacher or many, put to real people on another task."""

import math
from pathlib import Path
from typing import Any

import pandas as pd

from cogserve.data.choices import read_choices
from cogserve.replications.study import Findings, Study
from cogserve.replications.verdicts import RANDOM_DEMONSTRATIONS, Claim, Control
from cogserve.report.page import Section, with_interval
from cogserve.storage.summary import SHARE, interval
from cogserve_specs.base import InputError
from cogserve_specs.data_spec import DataSpec
from cogserve_specs.files import load

AGENTS, MORE_AGENTS, MANY = 100, 500, 10
TASK = {"kind": "iowa", "shuffle": "blocks"}
DECKS, GOOD_DECKS = ["A", "B", "C", "D"], ["C", "D"]
PEOPLE, RANDOM = "people", "random choosers"

TEN_ARE_BETTER = {
    kind: Claim(
        f"{kind.upper()}: gain in the share of good decks, from a tenth each of ten people over one",
        f"on cart-pole, +{gain}% in score",
        (0.05, math.inf),
        proposal=True,
    )
    for kind, gain in (("ibl", 177), ("dqn", 30))
}


def replicate(study: Study) -> Findings:
    people = read_people(study)
    count = people["participant"].nunique()
    choosers = study.run(
        "random-choosers", {"participants": count, "task": TASK, "agent": {"kind": "random"}}
    )
    people.to_parquet(path := study.folder / "people.parquet", index=False)
    sources = {PEOPLE: path, RANDOM: choosers.folder}
    cells = [
        (kind, source, teachers) for kind in TEN_ARE_BETTER for source in sources for teachers in (1, MANY)
    ]
    specs = {
        f"{kind}-{source.split()[0]}-{teachers}": _primed(kind, sources[source], teachers, study.full)
        for kind, source, teachers in cells
    }
    shares = pd.concat(
        {
            cell: results.participants.pivot_table("advantageous", "participant", "phase")[["test", "play"]]
            for cell, results in zip(cells, study.run_each(specs).values(), strict=True)
        },
        names=["agent", "shown", "teachers"],
    )

    def gains(kind: str, source: str) -> "pd.Series[float]":
        tested = shares["test"].unstack("teachers").xs((kind, source))
        return pd.Series(tested[MANY] - tested[1])

    findings = [
        claim.given(
            *interval(gains(kind, PEOPLE)), control=Control(RANDOM_DEMONSTRATIONS, gains(kind, RANDOM).mean())
        )
        for kind, claim in TEN_ARE_BETTER.items()
    ]
    table = shares.groupby(shares.index.names[:3], sort=False).agg(_estimate)
    notes = (
        "The share of decks C and D, on the 1994 decks shuffled in blocks. In the test an agent chooses "
        "greedily from what it was shown, so it keeps to one deck. In play it goes on learning for 100 "
        f"trials. The people themselves took C or D on {people['choice'].isin(GOOD_DECKS).mean():.0%} of "
        "their trials."
    )
    about = (
        "Gupta et al. (2022) found that agents learn cart-pole better from a tenth each of ten people than "
        "from one. This is another task than the paper's, so it reproduces nothing. The teachers are your "
        f"{count:,} people, and each agent draws its own one or ten. Intervals are over agents."
    )
    return Findings(
        "The Iowa task from demonstrations: one person against ten",
        about,
        findings,
        [Section("One person against ten", [notes, table.reset_index()])],
        {"agents": shares.reset_index()},
    )


def read_people(study: Study) -> pd.DataFrame:
    if len(study.demonstrations) != 1:
        raise InputError(
            "the iowa study needs one --demonstrations, a file or folder of people's Iowa choices"
        )
    data = read_choices(load({"data": str(study.demonstrations[0]), "task": "iowa"}, DataSpec))
    if (count := data.trials["participant"].nunique()) < MANY or list(data.labels) != DECKS:
        raise InputError(
            f"the iowa study needs at least {MANY} people who chose among decks A to D; "
            f"these are {count}, with {', '.join(data.labels)}"
        )
    return data.trials[["participant", "reward"]].assign(choice=pd.Index(data.labels)[data.trials["action"]])


def _estimate(shares: "pd.Series[float]") -> str:
    return with_interval(*interval(shares, SHARE))


def _primed(kind: str, demonstrations: Path, teachers: int, full: bool) -> dict[str, Any]:
    priming = {"combine": "share", "teachers": teachers}
    return {
        "participants": MORE_AGENTS if full else AGENTS,
        "task": TASK,
        "agent": {"kind": kind, "demonstrations": [str(demonstrations)], "priming": priming},
        "phases": [{"name": "test", "learn": False}, {"name": "play"}],
        "save_trials": False,
    }
