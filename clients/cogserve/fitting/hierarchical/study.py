"""One model, some people's choices and their design: all that a chain needs, in a form that travels."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from cogserve.data.choice_data import ChoiceData
from cogserve.fitting.estimation import FitJob
from cogserve.fitting.hierarchical.design import Contrast, Design
from cogserve.fitting.hierarchical.population import Hierarchy, Population, Prior
from cogserve.fitting.hierarchical.scale import Scale
from cogserve.fitting.likelihood import Likelihood
from cogserve.tasks.checks import session_numbers
from cogserve_api.arrays import Floats, Ints
from cogserve_api.options import digest
from cogserve_specs.base import InputError
from cogserve_specs.hierarchical import ParameterPrior

TYPICAL, SPREAD = "typical", "spread"
NINETY_FIVE = 1.959964
"""The standard deviations to either side that hold 95% of a normal distribution."""

_MOST_COORDINATES = 48
_MANY_TRIALS = 300


@dataclass(frozen=True)
class Study:
    job: FitJob
    design: Design
    number: int = 0  # among simulated studies

    def __post_init__(self) -> None:
        parameters, conditions = len(self.scale.names), len(self.design.conditions)
        if not parameters:
            raise InputError(f"{self.title} has no free parameters, and so no population to estimate")
        if parameters * conditions > _MOST_COORDINATES:
            raise InputError(
                f"{self.title} has {parameters} parameters in {conditions} conditions, and a hierarchical "
                f"fit takes {_MOST_COORDINATES} in all; fix some parameters, or read fewer conditions with "
                "--where"
            )
        self.prior  # noqa: B018 - a prior outside its range is refused now

    @property
    def title(self) -> str:
        return self.job.group.model.title

    @property
    def key(self) -> list[int]:
        """The seed of its chains."""
        return [self.job.spec.seed, digest(self.title.encode()), self.number]

    @property
    def candidates(self) -> int:
        """Many trials pin a person down, and a smaller pool then frees the population as well."""
        return 16 if len(self.job.group.data.trials) > _MANY_TRIALS * len(self.design.people) else 40

    @cached_property
    def scale(self) -> Scale:
        return Scale(self.job.group.ranges())

    @property
    def stated_priors(self) -> list[ParameterPrior]:
        return [self.job.group.model.priors.get(name, ParameterPrior()) for name in self.scale.names]

    @cached_property
    def prior(self) -> Prior:
        scale, stated = self.scale, self.stated_priors
        shape = (len(self.design.conditions) * len(stated), self.design.matrix.shape[1])
        mean, deviation = np.zeros(shape), np.resize([each.effect for each in stated], shape[::-1]).T.copy()
        deviation[: len(stated), 0] = 1
        for place, (name, each) in enumerate(zip(scale.names, stated, strict=True)):
            if each.typical:
                if not scale.low[place] < each.typical[0] < each.typical[1] < scale.high[place]:
                    raise InputError(
                        f"the prior's typical {name} must be two rising numbers strictly between its bounds, "
                        f"{scale.low[place]:g} and {scale.high[place]:g}"
                    )
                low, high = scale.points(np.array(each.typical)[:, None])[:, place]
                mean[place, 0] = (low + high) / 2
                deviation[place, 0] = (high - low + 1e-6) / (2 * NINETY_FIVE)
        return Prior(mean, deviation, np.resize([each.spread for each in stated], shape[0]))

    def values(self, people: Floats) -> Floats:
        """From coordinates on the last axis, to parameters by condition on the last two."""
        conditions = self.design.condition_matrix
        coordinates = people.reshape(*people.shape[:-1], len(conditions), len(self.scale.names))
        return self.scale.values(conditions @ coordinates if self.design.within else coordinates)

    def centre(self, population: Population, settings: Mapping[str, str | float]) -> Floats:
        """Of each parameter on the normal scale, among people with these levels or covariates."""
        cell = self.design.cell(settings)
        effects = population.effects.reshape(*population.effects.shape[:-2], len(cell), -1, cell.shape[1])
        return np.asarray(np.einsum("...cpk,ck->...p", effects, cell))

    def difference(self, population: Population, contrast: Contrast) -> Floats:
        typical = [sign * self.scale.values(self.centre(population, end)) for sign, end in contrast.ends]
        return np.asarray(np.sum(typical, axis=0))

    def terms(self, population: Population) -> dict[str, Floats]:
        """The population on the parameters' own scales, with a parameter at each place of the last axis."""
        centre, size = self.centre(population, {}), len(self.scale.names)
        spreads = population.spread.reshape(*population.spread.shape[:-1], -1, size)
        found = {TYPICAL: self.scale.values(centre), SPREAD: self.scale.width(centre, spreads[..., 0, :])}
        if self.design.within:
            of_changes = np.sqrt((spreads[..., 1:, :] ** 2).mean(axis=-2))
            found[f"{SPREAD}[{self.design.within}]"] = 2 * self.scale.width(centre, of_changes / 2)
        contrasts = [each for each in self.design.contrasts() if each.from_reference]
        return found | {each.term: self.difference(population, each) for each in contrasts}

    def cell_numbers(self, data: ChoiceData) -> Ints:
        """For each trial, its place in a table of people by conditions."""
        person = self.design.people.index.get_indexer(pd.Index(data.trials.participant))
        if not self.design.within:
            return person
        conditions = pd.Index(self.design.conditions)
        return np.asarray(person * len(conditions) + conditions.get_indexer(pd.Index(data.trials.condition)))

    @contextmanager
    def hierarchy(self) -> Iterator[Hierarchy]:
        """The service holds the choices meanwhile. It takes each condition of a person for a participant."""
        conditions, names = len(self.design.conditions), self.scale.names
        scorer_of, place_of = np.full((2, len(self.design.people) * conditions), -1)
        with ExitStack() as opened:
            scorers: list[Likelihood] = []
            for alike in self.job.group.data.by_design():
                cell, session = self.cell_numbers(alike), session_numbers(alike)
                by_cell = replace(alike, trials=alike.trials.assign(participant=cell, session=session))
                by_cell, cells = by_cell.rows(cell.argsort(kind="stable")), np.unique(cell)
                scorer_of[cells], place_of[cells] = len(scorers), np.arange(len(cells))
                scorers.append(opened.enter_context(self.job.likelihood(by_cell, rescoring=False)))

            def log_likelihood(person: Ints, points: Floats) -> Floats:
                cells = (person[:, None] * conditions + np.arange(conditions)).ravel()
                values, nll = self.values(points).reshape(len(cells), len(names)), np.zeros(len(cells))
                for number, scorer in enumerate(scorers):
                    rows = np.flatnonzero(scorer_of[cells] == number)
                    nll[rows] = scorer.nll(
                        place_of[cells[rows]], dict(zip(names, values[rows].T, strict=True))
                    )
                return np.asarray(-nll.reshape(len(person), conditions).sum(axis=1))

            rough = self.job.group.model.agent().simulated_likelihood
            # Changes between conditions are mostly small, and a spread grows far sooner than it shrinks.
            start_width = np.where(np.arange(conditions), 0.2, 1).repeat(len(names))
            yield Hierarchy(self.design.matrix, self.prior, log_likelihood, start_width, rough)
