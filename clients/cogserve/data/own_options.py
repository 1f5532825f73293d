"""The options that each participant had, where a bandit's files show only what was chosen."""

import shlex

import numpy as np
import pandas as pd

from cogserve.data.choice_data import some_of
from cogserve_api.arrays import Bools


def infer_options(trials: pd.DataFrame, labels: list[str]) -> tuple[Bools | None, str | None]:
    """What was open on each trial (None for everything), and any reason to doubt it.

    A participant had the options that they chose, as if their rows were a file of their own. One who kept to
    a single option had those of the others who chose it. Where two people's options only partly agree, either
    could have had the other's, and nothing in the file says.
    """
    person, names = pd.factorize(trials.participant)
    chosen = np.zeros((len(names), len(labels)), np.bool_)
    chosen[person, trials.action] = True
    sets = np.unique(chosen[chosen.sum(axis=1) > 1], axis=0)
    if (sets.sum(axis=0) == 1).all():  # each option is in exactly one set
        own = sets[sets.argmax(axis=0)[chosen.argmax(axis=1)]]
        return (own[person] if len(sets) > 1 else None), None
    lacking = int(np.argmax(chosen.sum(axis=1) % len(labels)))  # who chose most, short of all
    unchosen = [label for label, was in zip(labels, chosen[lacking], strict=True) if not was]
    listed = shlex.quote(",".join(labels)) if len(labels) <= 30 else "and list them"
    return None, (
        f"Participant {names[lacking]} never chose {some_of(unchosen, 4)}, as others did. If everybody had "
        f"every option, say so with --options {listed}; otherwise fit each group apart, with --where."
    )
