"""The chance that a study finds a difference between two groups, from simulating and fitting many."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

from cogserve.data.reading import read_table
from cogserve.fitting.estimation import FitJob
from cogserve.fitting.hierarchical.chains import sample
from cogserve.fitting.hierarchical.design import Design
from cogserve.fitting.hierarchical.population import Population
from cogserve.fitting.hierarchical.scale import Scale
from cogserve.fitting.hierarchical.study import SPREAD, TYPICAL, Study
from cogserve.fitting.hierarchical.summary import population_table
from cogserve.fitting.parts import saved_or_made
from cogserve.fitting.recovery import setting_of_task, simulate, true_values
from cogserve.fitting.setting import Setting, together
from cogserve.running.workers import Workers
from cogserve.storage.display import Displayed
from cogserve.storage.summary import as_text
from cogserve.transport.connections import Services
from cogserve_api.arrays import Floats
from cogserve_api.options import digest
from cogserve_specs.base import InputError
from cogserve_specs.fit import Candidate, Recovery
from cogserve_specs.hierarchical import Sampling

SHORT = Sampling(chains=2, most_draws=400)
"""The many studies average out what few draws get wrong in each."""
MOST_SHORT_RHAT = 1.1
DIFFERENCE = "group[B]"

_PEOPLE_AT_ONCE = 2000
_QUARTILES_APART = 1.349  # standard deviations


@dataclass(frozen=True, repr=False)
class Power(Displayed):
    power: pd.DataFrame
    """A row for each model and parameter: how often a difference was found."""
    studies: pd.DataFrame
    """Every simulated study's population, beside the `true` one."""
    spec: Recovery

    def __repr__(self) -> str:
        return repr(self.power)

    def _shown(self) -> list[str | pd.DataFrame]:
        return ["How often a difference between two groups is found", self.power]

    def summary(self) -> str:
        """As the command prints it."""
        return as_text(self.power, 3)


class Simulated(NamedTuple):
    study: Study
    population: Population
    people: Floats


def two_groups(each: int) -> Design:
    people = pd.DataFrame({"group": pd.Categorical(np.repeat(["A", "B"], each))})
    return Design(people.set_axis(people.index.astype("str")))


def simulate_studies(spec: Recovery, services: Services) -> list[Simulated]:
    setting, design = setting_of_task(spec.task, services), two_groups(spec.participants)
    return [
        each
        for model in spec.models
        for each in played(
            spec, model, [_truth(spec, model, setting, design)] * spec.studies, design, setting, services
        )
    ]


def played(
    spec: Recovery,
    model: Candidate,
    populations: Sequence[Population],
    design: Design,
    setting: Setting,
    services: Services,
) -> Iterator[Simulated]:
    """A study of each population, with people of its own. Many studies play in one run."""
    scale, size = Scale(model.ranges(setting.payoff_size)), len(design.people)
    random = np.random.default_rng([spec.seed, digest(model.title.encode())])
    at_once = max(1, _PEOPLE_AT_ONCE // size)
    for first in range(0, len(populations), at_once):
        people = [each.people(design.matrix, random) for each in populations[first : first + at_once]]
        values = pd.DataFrame(scale.values(np.vstack(people)), columns=scale.names)
        run = spec.model_copy(update={"participants": len(values), "seed": int(random.integers(2**62))})
        data = simulate(run, model, values, setting, services)
        starts, ids = data.person_starts()[::size], data.trials.participant.unique()
        for place, own in enumerate(people):
            theirs = Design(design.people.set_axis(ids[place * size : (place + 1) * size]))
            job = FitJob(
                together(model, data.rows(slice(*starts[place : place + 2])), setting), spec, services
            )
            yield Simulated(Study(job, theirs, first + place), populations[first + place], own)


def find_power(spec: Recovery, simulated: Sequence[Simulated], pool: Workers, folder: Path | None) -> Power:
    """A difference counts as found if its 95% interval leaves out 0, on the side of any true one."""
    tables = saved_or_made(_fit, simulated, ["study"], pool, folder)
    studies, rows = pd.concat([table for (table,) in tables], ignore_index=True), []
    for (model, name), own in studies.groupby(["model", "parameter"], sort=False):
        truth, each = own.groupby("term")["true"].first(), own[own.term == DIFFERENCE]
        true = round(truth[DIFFERENCE], 12)
        found = ((each.low > 0) & (true >= 0)) | ((each.high < 0) & (true <= 0))
        low, high = scipy.stats.binomtest(found.sum(), len(found)).proportion_ci(method="wilson")
        rows.append(
            {
                "model": model,
                "parameter": name,
                TYPICAL: truth[TYPICAL],
                SPREAD: truth[SPREAD],
                "difference": true,
                "found": found.mean(),
                "found_low": low,
                "found_high": high,
                "mean_estimate": each["mean"].mean(),
                "interval_coverage": ((each.low <= true) & (true <= each.high)).mean(),
                "unsettled": (each.rhat > MOST_SHORT_RHAT).mean(),
            }
        )
    return Power(pd.DataFrame(rows), studies, spec)


def _fit(simulated: Simulated) -> tuple[pd.DataFrame]:
    study, truth, _ = simulated
    [draws] = sample([study], SHORT, Workers(), None)
    table = population_table(study, draws).drop(columns="contrast")
    table.insert(2, "true", np.column_stack(list(study.terms(truth).values())).ravel())
    return (table.assign(model=study.title, study=study.number + 1)[["model", "study", *table]],)


def _truth(spec: Recovery, model: Candidate, setting: Setting, design: Design) -> Population:
    """The groups lie to either side of the typical person."""
    scale = Scale(model.ranges(setting.payoff_size))
    centre, spread = _usual_people(spec, model, setting, scale)
    apart = spread / 2
    if spec.difference:
        wanted = np.array([spec.difference.get(name, 0) for name in scale.names])
        apart = 2 * _reach(scale, centre, wanted / 2, "difference")
    step = design.cell({"group": "B"}) - design.cell({"group": "A"})
    return Population(np.column_stack([centre, apart / step[0, 1]]), spread)


def _usual_people(spec: Recovery, model: Candidate, setting: Setting, scale: Scale) -> tuple[Floats, Floats]:
    """Their centre and spread on the normal scale."""
    if spec.parameters and (table := read_table(spec.parameters, ["model", "parameter", "term"])).find(
        "term"
    ):
        keys = zip(*(table.text(name) for name in ("model", "parameter", "term")), strict=True)
        means = dict(zip(keys, table.numbers("mean"), strict=True))
        try:
            typical, spread = (
                np.array([means[model.title, name, term] for name in scale.names])
                for term in (TYPICAL, SPREAD)
            )
        except KeyError as lacking:
            raise InputError(
                "{} has no row for {}'s {} {}".format(spec.parameters, *lacking.args[0])
            ) from None
        return scale.points(typical), _reach(scale, scale.points(typical), spread, SPREAD)
    if spec.parameters and Path(spec.parameters).with_name("population.csv").exists():
        raise InputError(
            "a hierarchical fit's estimates vary less than its people do; give its population.csv"
        )
    values = true_values(spec.model_copy(update={"participants": 10_000}), model, setting)
    low, middle, high = scale.points(values.quantile([0.25, 0.5, 0.75]))
    return middle, (high - low) / _QUARTILES_APART


def _reach(scale: Scale, centre: Floats, widths: Floats, what: str) -> Floats:
    """The inverse of `Scale.width`."""

    def excess(deviation: float, place: int) -> float:
        return float(scale.width(centre, np.array(deviation))[place] - widths[place])

    for place, name in enumerate(scale.names):
        if not excess(-4, place) < 0 < excess(4, place):
            raise InputError(
                f"the {what} of {name} is too wide for its range, {scale.low[place]:g} to "
                f"{scale.high[place]:g}"
            )
    return np.array(
        [scipy.optimize.brentq(excess, -4, 4, (place,)) if width else 0 for place, width in enumerate(widths)]
    )
