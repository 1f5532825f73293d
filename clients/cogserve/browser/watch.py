"""`cogserve watch`: a folder's episodes played back, and its trained agents playing new ones."""

import asyncio
import itertools
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from aiohttp import web

from cogserve.browser.logbook import Row
from cogserve.browser.record import as_json
from cogserve.browser.site import describe_task, new_site, serve
from cogserve.playing.inputs import with_files_read
from cogserve.playing.session import Session
from cogserve.playing.testing import tests
from cogserve.running.replay import replayed
from cogserve.running.trial_log import TrialLog
from cogserve.storage import folders
from cogserve.transport.cohorts import Environment
from cogserve.transport.connections import Services
from cogserve_specs.base import InputError, TaskSpec
from cogserve_specs.experiment import Experiment, OneTask
from cogserve_specs.files import load
from cogserve_specs.recording import PLAYABLE

KEYS = ["condition", "participant", "phase", "episode"]
PARTICIPANTS_LISTED, EPISODES_LISTED = 20, 200
"""Of each condition of a run, and of each participant."""


def watch(folder: Path, port: int) -> None:
    with Gallery(folder) as gallery:
        listed = {"episodes": gallery.episodes, "agents": gallery.agents}
        site = new_site({"mode": "watch", "name": gallery.name, **listed})
        site.router.add_get("/episodes/{number:[0-9]{1,9}}", gallery.recorded)
        site.router.add_post("/agents/{number:[0-9]{1,9}}", gallery.fresh)
        serve(site, port, f"Watch {folder}")


class Gallery(ExitStack):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        manifest = folders.read_manifest(folder)
        self.folder, self.name = folder.absolute(), manifest.get("spec", {}).get("name")
        self.agents: list[dict[str, int]] = []
        first_few = None
        if manifest.get("recording"):
            self.tasks = [load({"task": manifest["spec"]["task"]}, OneTask).task]
        elif "conditions" in manifest:
            experiment = load(manifest["given"], Experiment)
            self.tasks = [condition.task for condition in experiment.conditions]
            people = range(1, min(experiment.participants, PARTICIPANTS_LISTED) + 1)
            pairs = itertools.product(range(1, len(self.tasks) + 1), people)
            self.agents = [{"condition": condition, "participant": person} for condition, person in pairs]
            first_few = [("participant", "<=", PARTICIPANTS_LISTED)]
        else:
            raise InputError(f"{folder} holds neither a run nor a recording")
        if self.tasks[0].kind not in PLAYABLE:
            raise InputError(f"the page can show {', '.join(PLAYABLE)}, but not {self.tasks[0].kind}")
        self.episodes: list[Any] = []
        if (self.folder / "trials.parquet").exists():
            keys = pd.read_parquet(self.folder / "trials.parquet", columns=KEYS, filters=first_few)
            self.episodes = keys.drop_duplicates().groupby(KEYS[:2]).tail(EPISODES_LISTED).to_dict("records")
        self._trained: dict[int, Session] = {}
        self._games, self._busy = itertools.count(1), asyncio.Lock()

    async def recorded(self, request: web.Request) -> web.StreamResponse:
        keys = self.episodes[_number(request, self.episodes)]
        wanted = [(name, "=", value) for name, value in keys.items()]
        rows: Any = pd.read_parquet(self.folder / "trials.parquet", filters=wanted).to_dict("records")
        return _film(self.tasks[keys["condition"] - 1], rows)

    async def fresh(self, request: web.Request) -> web.StreamResponse:
        number = _number(request, self.agents)
        async with self._busy:
            rows = await asyncio.to_thread(self._play, number)
        return _film(self.tasks[self.agents[number]["condition"] - 1], rows)

    def _play(self, number: int) -> list[Row]:
        """A greedy episode on new draws."""
        if number not in self._trained:
            who = self.agents[number]
            self._trained[number] = self.enter_context(
                replayed(self.folder, who["condition"], who["participant"])
            )
        for loop, _ in tests(self._trained[number], np.zeros(1, np.int64), 1, f"watched {next(self._games)}"):
            log = TrialLog(loop.environment, loop.episode, loop.step)
            while loop.playing:
                log.add(loop.advance()[0])
        return log.rows()


def _number(request: web.Request, listed: list[Any]) -> int:
    if (number := int(request.match_info["number"])) >= len(listed):
        raise web.HTTPNotFound
    return number


def _film(spec: TaskSpec, rows: list[Row]) -> web.StreamResponse:
    with Environment(Services()[spec.service], with_files_read(spec), np.zeros(1, np.uint64)) as environment:
        return web.json_response(
            {"task": describe_task(spec, environment.task), "rows": list(map(as_json, rows))}
        )
