"""Can fitting find the model, and the parameters, that made the data?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cogserve.data.choice_data import ChoiceData
from cogserve.data.choices import read_choices
from cogserve.data.reading import read_table
from cogserve.data.table import Table
from cogserve.fitting.comparison import winners
from cogserve.fitting.estimation import NOT_IDENTIFIED, Estimates, FitJob
from cogserve.fitting.setting import Setting, setting_of, settled, together
from cogserve.fitting.simulating import simulated_run
from cogserve.playing.inputs import with_files_read
from cogserve.playing.loop import Loop
from cogserve.storage.display import Displayed
from cogserve.storage.summary import as_text
from cogserve.transport.cohorts import Environment
from cogserve.transport.connections import Services
from cogserve_api.arrays import Floats
from cogserve_api.features import STIMULUS
from cogserve_api.options import digest
from cogserve_api.play import Feedback, Reply, View
from cogserve_specs.base import InputError, TaskSpec
from cogserve_specs.data_spec import DataSpec
from cogserve_specs.fit import CHANCE, Candidate, Recovery

_PILOTS, _PILOT_STEPS = 40, 25
_FIT_COLUMNS = ["true_model", "participant", "model", "nll", "aic", "bic", "chance_nll", "flags"]


@dataclass(frozen=True, repr=False)
class Recovered(Displayed):
    parameters: pd.DataFrame
    """A row for each true value, with its estimate and interval under the true model."""
    recovery: pd.DataFrame
    """A row for each model's each parameter: how well estimates follow the truth."""
    confusion: pd.DataFrame
    """For each criterion and true model, the share of participants that each model fits best."""
    fits: pd.DataFrame
    """Every fit, with its `true_model`."""
    spec: Recovery

    def __repr__(self) -> str:
        return f"{self.recovery}\n\n{self.confusion}"

    def _shown(self) -> list[str | pd.DataFrame]:
        return ["How well estimates follow the truth", self.recovery, "Which model fits best", self.confusion]

    def summary(self) -> str:
        """As the command prints it."""
        return f"{as_text(self.recovery)}\n\n{as_text(self.confusion)}"


def simulate_study(spec: Recovery, services: Services) -> tuple[list[pd.DataFrame], list[FitJob]]:
    """Each model's true parameters, and the fits of every model to each one's simulated choices."""
    setting = setting_of_task(spec.task, services)
    truths, jobs = [], []
    for true_model in spec.models:
        truths.append(true_values(spec, true_model, setting))
        data = simulate(spec, true_model, truths[-1], setting, services)
        jobs += [
            FitJob(together(model, data, setting), spec, services, intervals=model is true_model)
            for model in spec.models
        ]
    return truths, jobs


def judge(spec: Recovery, truths: list[pd.DataFrame], estimates: list[Estimates]) -> Recovered:
    """`estimates` are of every model on the first one's data, then on the second one's, and so on."""
    count = len(spec.models)
    own = [each.parameters for each in estimates[:: count + 1]]
    parameters = pd.concat(
        [each.assign(true=truth.to_numpy().ravel()) for each, truth in zip(own, truths, strict=True)]
    )
    true_models = [model.title for model in spec.models for _ in range(count)]
    tables = [each.fits.assign(true_model=title) for each, title in zip(estimates, true_models, strict=True)]
    fits = pd.concat(tables, ignore_index=True)[_FIT_COLUMNS]
    return Recovered(parameters.reset_index(drop=True), _summarise(parameters), _confusion(fits), fits, spec)


def setting_of_task(task: TaskSpec, services: Services) -> Setting:
    """As the task declares it to the agents that play it. Some random play shows the size of its payoffs."""
    task, random, rewards = with_files_read(task), np.random.default_rng(0), []
    with Environment(services[task.service], task, np.arange(_PILOTS, dtype=np.uint64)) as environment:
        info, options = environment.task, environment.options

        def at_random(feedback: Feedback | None, view: View) -> Reply:
            return random.integers(options.count[view.option_set]), None

        loop = Loop(environment, at_random)
        loop.start(np.arange(_PILOTS), episodes=_PILOT_STEPS)
        for _ in range(_PILOT_STEPS):
            rewards.append(loop.advance()[0].feedback.reward)
    met = setting_of(task.kind, list(info.actions), np.concatenate(rewards), info.forgone)
    if not info.HasField("reward_low"):
        info.reward_low, info.reward_high = met.task.reward_low, met.task.reward_high
    return met._replace(task=info)


def true_values(spec: Recovery, model: Candidate, setting: Setting) -> pd.DataFrame:
    ranges = model.ranges(setting.payoff_size)
    random = np.random.default_rng([spec.seed, digest(model.title.encode())])
    if spec.parameters is None:
        return pd.DataFrame(
            {name: random.uniform(*span.typical, spec.participants) for name, span in ranges.items()}
        )
    table = read_table(spec.parameters, ["model", *ranges])
    table = table.rows(table.text("model") == model.title)
    if not len(table):
        raise InputError(f"{spec.parameters} holds no fits of {model.title}")
    unit = getattr(settled(model, setting).agent(), "payoff_unit", None)
    if unit and "payoff_unit" in table.columns and (units := set(table.numbers("payoff_unit")) - {unit}):
        raise InputError(
            f"{model.title} was fitted with a payoff_unit of {units.pop():g}, and on this task it would be "
            f"{unit:g}; set it in the model's 'fixed'"
        )
    drawn = np.resize(random.permutation(len(table)), spec.participants)
    return pd.DataFrame({name: _known_values(table, name)[drawn] for name in ranges})


def _known_values(fits: Table, name: str) -> Floats:
    """An estimate that was not identified is an arbitrary number, so the others' median takes its place."""
    values = fits.numbers(name)
    flags = fits.text("flags", blanks=True) if "flags" in fits.columns else [""] * len(fits)
    known = np.array([NOT_IDENTIFIED.format(name) not in each.split("; ") for each in flags])
    return np.where(known, values, np.median(values[known])) if known.any() else values


def simulate(
    spec: Recovery, model: Candidate, truth: pd.DataFrame, setting: Setting, services: Services
) -> ChoiceData:
    """Through the same run, trial table and reader as a user's own simulation."""
    seed, playing = (spec.seed + digest(model.title.encode())) % 2**63, settled(model, setting)
    with simulated_run(playing, truth, spec.participants, spec.task, seed, services) as results:
        data = read_choices(DataSpec(data=str(results.folder), task=spec.task.kind))
    stimuli = [label for each in setting.task.observation if each.name == STIMULUS for label in each.labels]
    # A model must number them in the fit as it did in play.
    return data.numbered([label for label in setting.task.actions if label in data.labels], stimuli)


def _summarise(parameters: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (model, name), everybody in parameters.groupby(["model", "parameter"], sort=False):
        each = everybody[everybody.identified]
        true, estimate = each["true"], each.estimate
        varies = true.nunique() > 1 and estimate.nunique() > 1
        rows.append(
            {
                "model": model,
                "parameter": name,
                "rank_correlation": np.corrcoef(true.rank(), estimate.rank())[0, 1] if varies else np.nan,
                "median_error": (estimate - true).median(),
                "median_absolute_error": (estimate - true).abs().median(),
                "interval_coverage": ((each.low <= true) & (true <= each.high)).mean(),
                "at_bound": each.at_bound.mean(),
                "not_identified": 1 - len(each) / len(everybody),
            }
        )
    return pd.DataFrame(rows) if rows else parameters[["model", "parameter"]]


def _confusion(fits: pd.DataFrame) -> pd.DataFrame:
    models = [*fits.model.unique(), CHANCE]
    shares = {
        (criterion, true_model): winners(own, criterion)
        .value_counts(normalize=True)
        .reindex(models, fill_value=0)
        for criterion in ("bic", "aic")
        for true_model, own in fits.groupby("true_model", sort=False)
    }
    return pd.DataFrame(shares).T.rename_axis(index=["criterion", "true_model"], columns=None).reset_index()
