"""Recordings of the two-step task. A trial is two decisions, though most files give it one row."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from cogserve.data.choice_data import ChoiceData
from cogserve.data.codes import unwrapped
from cogserve.data.headers import HEADERS, names
from cogserve.data.roles.by_option import PREFIXES, as_means
from cogserve.data.roles.missed import leave_out_missed
from cogserve.data.sheet import Sheet
from cogserve.data.task_reader import COMMON_ROLES, TaskReader
from cogserve.tasks.two_step.stages import (
    missed_stages,
    one_of_four,
    one_of_two,
    pair_decisions,
    within_state,
)
from cogserve.tasks.two_step.transitions import check_transitions, read_common
from cogserve.wording import some_of
from cogserve_api.arrays import AnyArray, Floats, Ints
from cogserve_api.features import STIMULUS
from cogserve_specs.tasks.two_step import ACTIONS, ENDS, STATES

_CHANCE = re.compile(r".*(prob|chance|drift).*|p_?s?\d_?a?\d|reward[._]\d[._]\d", re.IGNORECASE)


def _of_stage(number: int, ordinal: str) -> list[str]:
    """What labs call a stage's choice. Names for the option come before those for the key."""
    stages = [f"{word}{number}" for word in ("", "stage", "level", "step", "s")]
    stages += [f"{ordinal}{word}" for word in ("", "stage", "level", "step")]
    stems = "choice choices stimselected selectedstimulus action selection ch c a response resp key"
    return [name for stem in stems.split() for stage in stages for name in (stem + stage, stage + stem)]


class TwoStepReader(TaskReader):
    labels = ACTIONS
    roles = (
        *COMMON_ROLES,
        *("choice1", "state2", "choice2", "common", "stage", "left1", "left2"),
        *("feedback", "chances", "means", "payoffs"),
    )
    headers = HEADERS.plus(
        choice1=_of_stage(1, "first"),
        choice2=_of_stage(2, "second"),
        state2=(
            *names("state2 stage2state level2state step2state secondstate secondstagestate finalstate"),
            *names("statestage2 s2state s2 state planet st"),
        ),
        common=names("common transition trans rare uncommon", "is", "transition type"),
        stage=names("stage step level", "trial"),
        trial=names("episode"),
        payoff=names("money rew rwd r treasure"),
    )

    def find_choices(self, sheet: Sheet) -> str:
        if not sheet.candidates("choice1"):
            pair_decisions(sheet)
        for role in ("choice1", "choice2"):
            if not sheet.first(role):
                raise sheet.ask(role, f"no column holds {role} ({sheet.table.describe_columns()})")
        return sheet.used["choice1"]

    def find_rewards(self, sheet: Sheet) -> None:
        table, second = sheet.table, sheet.used["choice2"]
        sheet.put("choice2", table.coded(second).map(unwrapped), second)
        for role in ("state2", "common", "left1", "left2"):
            if column := sheet.first(role, lambda column: len(table.sample(column).values) <= len(ENDS)):
                sheet.put(
                    role, read_common(sheet, column) if role == "common" else table.coded(column), column
                )
        super().find_rewards(sheet)

    def record(self, sheet: Sheet) -> ChoiceData:
        listed = self.spec.missed
        missed = leave_out_missed(
            sheet, missed_stages(sheet, "choice", listed) | missed_stages(sheet, "choice2", listed)
        )
        if "state2" in sheet.found.cells:
            missed += leave_out_missed(sheet, missed_stages(sheet, "state2", listed))
        first = self._option(sheet, "choice", "left1")
        state, second = self._second_stage(sheet, first)
        data = self.trials(sheet, list(ACTIONS), second, missed)
        means, payoffs = _for_each_end(sheet, "means"), _for_each_end(sheet, "payoffs")
        if means is None and (chances := _for_each_end(sheet, "chances", payoffs is None)) is not None:
            means = as_means(sheet, chances, data.trials.reward.to_numpy(), sheet.people())
        stimulus = pd.Categorical.from_codes(_in_pairs(0 * state, 1 + state), pd.Index(STATES))
        return replace(
            data,
            trials=_as_decisions(data.trials, first, sheet),
            observation=pd.DataFrame({STIMULUS: stimulus}),
            outcomes=ENDS,
            means=None if means is None else means.repeat(2, axis=0),
            payoffs=None if payoffs is None else payoffs.repeat(2, axis=0),
        )

    def _option(self, sheet: Sheet, role: str, left: str) -> Ints:
        """0 or 1. With the column `left`, the choice names a side."""
        action = one_of_two(sheet, role, self.spec.options)
        if left not in sheet.found.cells:
            return action
        sheet.notes.append(f"Choices name a side, and the first code is the option in {sheet.used[left]}.")
        return action ^ one_of_two(sheet, left)

    def _second_stage(self, sheet: Sheet, first: Ints) -> tuple[Ints, Ints]:
        """Each trial's state and second choice, both 0 or 1."""
        found, used = sheet.found, sheet.used
        end = one_of_four(sheet) if len(found.coded("choice2").values) > len(ACTIONS) else None
        if "state2" in found.cells:
            state = one_of_two(sheet, "state2")
        elif end is not None:
            state = end // 2
            sheet.notes.append(
                f"The state is told from {used['choice2']}, whose first two codes are state 1's."
            )
        elif "common" in found.cells:
            found.require(found.filled("common"), "common", "common or rare")
            state = first ^ (found.numbers("common") == 0)
            sheet.notes.append(
                f"The state is worked out from {used['common']}, so {used['choice1']} must name the option "
                "and not its side."
            )
        else:
            raise sheet.ask("state2", f"no column holds the second state ({sheet.table.describe_columns()})")
        if not sheet.is_own:
            check_transitions(sheet, first, state)
        if end is None:
            return state, self._option(sheet, "choice2", "left2")
        return state, within_state(sheet, end, state)


def _in_pairs(first: AnyArray, second: AnyArray) -> AnyArray:
    return np.column_stack([first, second]).ravel()


def _as_decisions(trials: pd.DataFrame, first: Ints, sheet: Sheet) -> pd.DataFrame:
    """Before each trial's row comes one for its first choice, which pays nothing and leads on."""
    both = trials.iloc[np.arange(len(trials)).repeat(2)].reset_index(drop=True)
    both["ended"] = np.arange(len(both)) % 2 == 1
    both["action"] = _in_pairs(first, trials.action.to_numpy())
    both["reward"] = both.reward.where(both.ended, 0)
    if "feedback" in both:
        both["feedback"] |= ~both.ended
    if "first_row" in sheet.found.cells:
        own_rows = pd.Series(sheet.found.numbers("first_row", blanks=True)).fillna(trials.file_row)
        both["file_row"] = _in_pairs(own_rows.to_numpy(np.int32), trials.file_row.to_numpy())
    return both


def _for_each_end(sheet: Sheet, role: str, by_name: bool = True) -> Floats | None:
    """A column for each of the four second options."""
    if role in sheet.named:
        columns = sheet.listed(role)
    elif role in PREFIXES:
        columns = [column for end in ENDS if (column := PREFIXES[role] + end) in sheet.table.cells]
    else:
        columns = _likely_chances(sheet) if by_name else []
    if not columns:
        return None
    if len(columns) != len(ENDS):
        advice = f"give state 1's two and then state 2's with --columns {role}=A+B+C+D"
        raise sheet.refusal(f"{role} has {len(columns)} column(s)", advice)
    sheet.use(role, *columns)
    return np.column_stack([sheet.table.numbers(column) for column in columns])


def _likely_chances(sheet: Sheet) -> list[str]:
    """Where the states were only worked out, nothing says which two go with which."""
    columns = [each for each in sheet.table.columns if _CHANCE.fullmatch(each) and each not in sheet.taken]
    numbers_states = "state2" in sheet.used or len(sheet.found.coded("choice2").values) > len(ACTIONS)
    values = np.array([sheet.table.numbers(column, only=False) for column in columns])
    if len(columns) != len(ENDS) or not numbers_states or not ((values >= 0) & (values <= 1)).all():
        return []
    sheet.notes.append(
        f"The checks take {some_of(columns)} as the chances of state 1's options, then state 2's."
    )
    return columns
