"""What there is to watch in a folder: its recorded games, and its trained agents playing new ones."""

import itertools
import json
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from cogserve.browser.people import Row
from cogserve.browser.shown import ShownTask
from cogserve.browser.site import Refusal
from cogserve.browser.sitting import without_nan
from cogserve.browser.tables import EPISODE
from cogserve.playing.inputs import with_files_read
from cogserve.playing.session import Session
from cogserve.playing.testing import tests
from cogserve.running.replay import replayed
from cogserve.running.trial_log import TrialLog
from cogserve.running.trial_table import set_named
from cogserve.storage import folders
from cogserve.transport.cohorts import Environment
from cogserve.transport.connections import Services
from cogserve_api.arrays import Floats
from cogserve_specs.base import InputError, TaskSpec
from cogserve_specs.experiment import Condition, Experiment
from cogserve_specs.files import load
from cogserve_specs.recording import PLAYABLE, RecordingSpec, name_of_sweep

PARTICIPANTS_LISTED, EPISODES_LISTED = 20, 200
"""In a run: of each condition, and of each participant."""


class Wanted(BaseModel):
    """A recorded game or, without a phase, a trained agent's new one."""

    condition: int
    participant: int | str
    phase: str | None = None
    first: int = 1


class Gallery(ExitStack):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        manifest = folders.read_manifest(folder)
        self.folder, self.name = folder.absolute(), manifest.get("spec", {}).get("name")
        self.agents: list[dict[str, int]] = []
        self._recording: RecordingSpec | None = None
        self._tasks: dict[tuple[int, str], TaskSpec] = {}  # by condition and phase
        if manifest.get("recording"):
            self._recording = recording = load(manifest["spec"], RecordingSpec)
            self.conditions = [cell.name for cell in recording.cells]
            self._tasks = {
                (cell.number, phase): cell.task for cell in recording.cells for phase in recording.phases()
            }
        elif "conditions" in manifest:
            experiment = load(manifest["given"], Experiment)
            self.conditions = [_name_of(each, len(experiment.players) > 1) for each in experiment.conditions]
            for each, phase in itertools.product(experiment.conditions, experiment.stages):
                self._tasks[each.number, phase.name] = each.task_in(phase)
            people = range(1, min(experiment.participants, PARTICIPANTS_LISTED) + 1)
            pairs = itertools.product(range(1, len(self.conditions) + 1), people)
            self.agents = [{"condition": condition, "participant": person} for condition, person in pairs]
        else:
            raise InputError(f"{folder} holds neither a run nor a recording")
        if others := [task.kind for task in self._tasks.values() if task.kind not in PLAYABLE]:
            raise InputError(f"the page can show {', '.join(PLAYABLE)}, but not {others[0]}")
        self._cases = cache(lambda *keys: with_files_read(self._tasks[keys]).extent().cases)
        self._listed: tuple[int, list[Row]] = (0, [])
        self._trained: dict[tuple[int, int], Session] = {}
        self._occasions = itertools.count(1)

    def games(self) -> list[Row]:
        """As the folder is now. A game is an episode or, on a task that deals cases, a phase's episodes."""
        if not (trials := self.folder / "trials.parquet").exists():
            return []
        if (written := trials.stat().st_mtime_ns) != self._listed[0]:
            first_few = None if self._recording else [("participant", "<=", PARTICIPANTS_LISTED)]
            steps = pd.read_parquet(trials, columns=[*EPISODE, "terminated", "truncated"], filters=first_few)
            episodes = steps.drop_duplicates(EPISODE, keep="last")
            if not self._recording:
                episodes = episodes.groupby(EPISODE[:2]).tail(EPISODES_LISTED)
            games: dict[Any, Row] = {}
            for condition, participant, phase, episode, *ended in episodes.itertuples(index=False):
                cases = self._cases(condition, phase)
                begun = {"condition": condition, "participant": participant, "phase": phase, "first": episode}
                game = games.setdefault((condition, participant, phase, 0 if cases else episode), begun)
                is_short = cases and self._recording and episode < self._recording.phases(cases)[phase]
                game |= {"last": episode, "finished": any(ended) and not is_short}
            self._listed = written, list(games.values())
        return self._listed[1]

    def film(self, wanted: Wanted) -> dict[str, Any]:
        if wanted.phase is None and wanted.model_dump(include={"condition", "participant"}) in self.agents:
            return self._fresh(wanted.condition, int(wanted.participant))
        keys = wanted.model_dump(include={"condition", "participant", "phase", "first"})
        if not (games := [game for game in self.games() if keys.items() <= game.items()]):
            raise Refusal(404, "There is no such game.")
        game = games[0]
        chosen = [(name, "=", game[name]) for name in EPISODE[:3]]
        chosen += [("episode", ">=", game["first"]), ("episode", "<=", game["last"])]
        rows: Any = pd.read_parquet(self.folder / "trials.parquet", filters=chosen).to_dict("records")
        task = with_files_read(self._tasks[game["condition"], game["phase"]])
        with Environment(Services()[task.service], task, np.zeros(1, np.uint64)) as environment:
            shown = ShownTask(task, environment.task)
        return _film(shown, rows, self._stored_sets(shown, rows), game["finished"])

    def _stored_sets(self, shown: ShownTask, rows: list[Row]) -> Callable[[str], tuple[list[str], Floats]]:
        names = list({row["options"] for row in rows if row["options"].startswith("set-")})
        sets, described = {}, [feature.name for feature in shown.task.attributes]
        if names and shown.task.actions:
            table = pd.read_parquet(self.folder / "option_sets.parquet", filters=[("options", "in", names)])
            sets = {
                name: (own["choice"].tolist(), own[described].to_numpy())
                for name, own in table.groupby("options")
            }
        return lambda name: sets.get(name, ([], np.zeros((0, 0))))

    def _fresh(self, condition: int, participant: int) -> dict[str, Any]:
        """A greedy episode on new draws."""
        if (condition, participant) not in self._trained:
            self._trained[condition, participant] = self.enter_context(
                replayed(self.folder, condition, participant)
            )
        session, occasion = self._trained[condition, participant], f"watched {next(self._occasions)}"
        episodes = min(session.environment.task.cases or 1, EPISODES_LISTED)
        rows: list[Row] = []
        for loop, _ in tests(session, np.zeros(1, np.int64), episodes, occasion):
            log = TrialLog(loop.environment, loop.episode, loop.step)
            while loop.playing:
                log.add(loop.advance()[0])
            rows += log.rows()
        options = session.environment.options
        return _film(
            ShownTask(session.task, session.environment.task),
            rows,
            lambda name: set_named(options, name),
            True,
        )


def _name_of(condition: Condition, names_agent: bool) -> str:
    parts = [condition.agent_name if names_agent else "", name_of_sweep(condition.swept)]
    return ", ".join(filter(None, parts))


def _film(
    shown: ShownTask, rows: list[Row], named_set: Callable[[str], tuple[list[str], Floats]], is_finished: bool
) -> dict[str, Any]:
    """The views and outcomes that a player had."""
    frames, points = [], 0.0
    for row in map(without_nan, rows):
        if row["options"].startswith("set-"):
            labels, attributes = named_set(row["options"])
        else:
            attributes = np.zeros((len(labels := json.loads(row["options"])), 0))
        place = {"episode": row["episode"], "episodes": rows[-1]["episode"], "steps": row["step"] - 1}
        view = shown.view(row, labels, attributes, {}) | place | {"points": points}
        frames.append({"view": view, "outcome": shown.outcome(row)})
        points += row["reward"] if shown.shows_reward(row) else 0
    return {"task": shown.describe(), "frames": frames, "finished": is_finished}
