"""The options that each participant had, where the files show only what was chosen."""

import shlex
from collections.abc import Iterator

import numpy as np
import pandas as pd

from cogserve.data.choice_data import ChoiceData
from cogserve.data.coded import groups, variety
from cogserve.data.sheet import Sheet
from cogserve.data.table import check_size
from cogserve.wording import some_of
from cogserve_api.arrays import Bools, Ints


def infer_options(data: ChoiceData, sheet: Sheet) -> tuple[Bools | None, str | None]:
    """What was open on each trial (None for everything), and any reason to doubt it.

    A participant had the options that they chose, as if their rows were a file of their own. One who kept to
    a single option had those of the others who chose it. Where two people's options only partly agree, either
    could have had the other's, and nothing in the file says. A stimulus or a session may have its own too.
    """
    action, labels = data.trials.action.to_numpy(), data.labels
    if len(labels) == 2 and variety(sheet.people(), action).max() == 2:
        return None, None
    for unit, whose in _units(data, sheet):
        if (family := _families(unit, action, len(labels))) is not None:
            if not family.any():
                return None, None
            sheet.notes.append(f"{whose} options of their own, and no others; --options says otherwise.")
            check_size(sheet.table.source, len(sheet), len(labels))
            return (family[:, None] == family)[action], None
    person, action = divmod(pd.unique(sheet.people() * len(labels) + action), len(labels))
    lacking = int(np.argmax(np.bincount(person) % len(labels)))  # who chose most, short of all
    chosen = set(action[person == lacking].tolist())
    unchosen = [label for place, label in enumerate(labels) if place not in chosen]
    listed = shlex.quote(",".join(labels)) if len(labels) <= 30 else "and list them"
    return None, (
        f"Participant {sheet.found.coded('participant').values[lacking]} never chose {some_of(unchosen, 4)}, "
        f"as others did. If everybody had every option, say so with --options {listed}; otherwise fit each "
        "group apart, with --where."
    )


def _units(data: ChoiceData, sheet: Sheet) -> Iterator[tuple[Ints, str]]:
    if data.stimuli():
        yield groups(sheet.sessions(), data.stimulus_numbers()), "Stimuli had"
    if sheet.sessions().max() > sheet.people().max():
        yield sheet.sessions(), "Sessions had"
    yield sheet.people(), "Groups of participants had"


def _families(unit: Ints, action: Ints, options: int) -> Ints | None:
    """For each option a number that it shares with those chosen beside it, if they are always the same."""
    unit, action = divmod(pd.unique(unit * options + action), options)
    signature = np.zeros(unit.max() + 1, np.uint64)
    np.add.at(signature, unit, np.random.Philox(0).random_raw(options)[action])
    varied = np.bincount(unit)[unit] > 1
    met = pd.DataFrame({"action": action[varied], "set": signature[unit[varied]]}).drop_duplicates()
    if len(met) != options or met.action.nunique() != options:
        return None
    return pd.factorize(met.sort_values("action")["set"])[0]
