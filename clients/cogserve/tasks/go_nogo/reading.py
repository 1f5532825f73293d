"""Recordings of go/no-go, where no response is a choice too."""

import re

from cogserve.data.cells import FLAGS, is_blank, name_key, readings
from cogserve.data.choice_data import ChoiceData
from cogserve.data.codes import Options, may_mean_missed, says_missed
from cogserve.data.headers import HEADERS, names
from cogserve.data.roles.missed import is_listed, untimed
from cogserve.data.sheet import Sheet
from cogserve.data.task_reader import TaskReader
from cogserve.wording import some_of
from cogserve_api.features import STIMULUS
from cogserve_specs.tasks.go_nogo import ACTIONS

GO, NO_GO = ACTIONS

_SAYS_NO_GO = re.compile(r"nogo|ng|nopress|notpressed|withh[eo]ld|wait")


class GoNoGoReader(TaskReader):
    labels = ACTIONS
    headers = HEADERS.plus(
        choice=names("go pressed responded went", "is did", "response resp choice"),
        stimulus=names("cue state image fractal picture", "", "id type number"),
    )

    def options(self, sheet: Sheet) -> Options:
        codes = [code for code in sheet.found.coded("choice").values if not is_listed(code, self.spec.missed)]
        stated = [code for code in codes if FLAGS.get(code.lower()) is False and code.lower() != "f"]
        stated += [code for code in codes if _SAYS_NO_GO.fullmatch(name_key(code))]
        silent = [code for code in codes if is_blank(code) or says_missed(code) or code == "-1"]
        keys = [code for code in codes if code not in stated and not may_mean_missed(code)]
        if len(keys) == 2 and not stated and (slow := untimed(sheet) & set(keys)):
            stated, keys = list(slow), [code for code in keys if code not in slow]
        are_times = len(keys) > 5 and all(map(readings, keys))
        if len(set(map(str.casefold, keys))) > 1 and not are_times:
            problem = f"{sheet.used['choice']} holds {some_of(keys, 6)}, and it is not clear which is go"
            raise sheet.refusal(
                problem, "list go's code and then no-go's with --options, as in --options 1,2"
            )
        # Beside a code for no-go, a blank is a missed trial.
        label_of = dict.fromkeys(stated or silent, NO_GO) | dict.fromkeys(keys, GO)
        if not set(label_of) <= {"0", "1", GO, NO_GO}:
            went, stayed = some_of(keys, 3), some_of([code or "a blank" for code in stated or silent])
            sheet.notes.append(f"Go is {went or 'never chosen'}, and no-go is {stayed or 'never chosen'}.")
        known = {GO: GO, NO_GO: NO_GO, "1": GO, "0": NO_GO} if not keys or "1" in keys or GO in keys else {}
        return Options(list(ACTIONS), (known | label_of).get, "go or no-go")

    def record(self, sheet: Sheet) -> ChoiceData:
        if STIMULUS not in sheet.named:
            table = sheet.table
            possible = [
                column for role in (STIMULUS, "treatment", "kind") for column in sheet.candidates(role)
            ]
            varied = [column for column in possible if len(table.sample(column).values) > 1]
            named = [column for column in varied if not table.mostly(column, lambda cell: "<" in cell)]
            sheet.named[STIMULUS] = next(iter(named or (possible[:1] if sheet.is_own else [])), "")
            if sheet.headers.role_of(sheet.named[STIMULUS]) in ("treatment", "kind"):
                sheet.notes.append(
                    f"No column is named like a stimulus, so {sheet.named[STIMULUS]} stands for it."
                )
        if not sheet.named[STIMULUS]:
            problem = f"go/no-go needs each trial's stimulus ({sheet.table.describe_columns()})"
            raise sheet.ask(STIMULUS, problem)
        return super().record(sheet)
