"""Models side by side, and always beside chance."""

import pandas as pd

from cogserve.storage.summary import interval
from cogserve_specs.fit import CHANCE


def with_chance(fits: pd.DataFrame) -> pd.DataFrame:
    """Chance has no parameters, and comes first so that it wins a tie."""
    each = fits.drop_duplicates("participant")
    chance = each.assign(model=CHANCE, nll=each.chance_nll, free_parameters=0, flags="")
    chance = chance.assign(aic=2 * chance.nll, bic=2 * chance.nll)
    if "held_out_nll" in fits:
        chance["held_out_nll"] = each.held_out_chance_nll
    return pd.concat([chance, fits], ignore_index=True)


def winners(fits: pd.DataFrame, criterion: str) -> pd.Series:
    """Each participant's best model."""
    everything = with_chance(fits)
    return everything.model[everything.groupby("participant", sort=False)[criterion].idxmin()]


def compare(fits: pd.DataFrame) -> pd.DataFrame:
    """A row for each model, the best mean BIC first. Differences are paired within participants."""
    everything = with_chance(fits)
    criteria = [name for name in ("nll", "aic", "bic", "held_out_nll") if name in fits]
    by_model = everything.groupby("model", sort=False)
    table = by_model[["free_parameters", *criteria]].mean().astype({"free_parameters": int})
    bic = everything.pivot(index="participant", columns="model", values="bic")
    excess = bic.sub(bic[table.bic.idxmin()], axis=0)
    table[["delta_bic", "delta_bic_low", "delta_bic_high"]] = [
        interval(excess[model]) for model in table.index
    ]
    for criterion in ("aic", "bic"):
        table[f"best_by_{criterion}"] = (
            winners(fits, criterion).value_counts().reindex(table.index, fill_value=0)
        )
    table["beats_chance_by_bic"] = bic.lt(bic[CHANCE], axis=0).sum()
    if "held_out_nll" in fits:
        table["held_out_median"] = by_model.held_out_nll.median()
        beats = everything.held_out_nll < everything.held_out_chance_nll - 1e-9
        table["beats_chance_held_out"] = beats.groupby(everything.model).sum()
    table["flagged"] = (everything["flags"] != "").groupby(everything.model).sum()
    return table.sort_values("bic", kind="stable").reset_index()
