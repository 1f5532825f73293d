"""`cogserve record`: people play over a WebSocket, a message for each step."""

import asyncio
import json
import math
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import numpy as np
from aiohttp import WSMsgType, web

from cogserve.browser.logbook import Logbook, Row, check_folder
from cogserve.browser.site import describe_task, new_site, serve
from cogserve.browser.sitting import Sitting
from cogserve.playing.inputs import with_files_read
from cogserve.storage import folders
from cogserve.transport.cohorts import Environment
from cogserve.transport.connections import Services
from cogserve_api.errors import ServiceError
from cogserve_specs.base import InputError
from cogserve_specs.recording import RecordingSpec

LONGEST_CODE = 100
_REMEDY = "the journal has every trial, and the same command rebuilds the tables from it"


def record(spec: RecordingSpec, folder: Path, port: int, services: Services) -> None:
    task = with_files_read(spec.task)
    spec = spec.model_copy(
        update={"task": task.model_copy(update={"coast": True}) if task.kind == "cartpole" else task}
    )
    check_folder(folder, spec)
    with Environment(services[task.service], spec.task, np.zeros(1, np.uint64)) as rehearsal:
        first = rehearsal.reset(np.zeros(1, np.int64), 1)
        rehearsal.act(first.members, bytes(4))  # compiles before anyone waits
        shown = spec.model_dump(include={"name", "speed", "adjustable_speed", "instructions"})
        site = new_site(
            {"mode": "record", "phases": spec.phases(), **shown, **describe_task(task, rehearsal.task)}
        )
    with folders.held(folder):
        room = Room(spec, services, Logbook(folder, spec))
        site.router.add_get("/play", room.converse)
        site.cleanup_ctx.append(room.keep_tables)
        serve(site, port, f"Recording to {folder}. Play")
        try:
            room.logbook.write_tables()
        except OSError as error:
            raise OSError(error.errno, f"{error.strerror}; {_REMEDY}", error.filename) from None


class Room:
    def __init__(self, spec: RecordingSpec, services: Services, logbook: Logbook) -> None:
        self.spec, self.tasks, self.logbook = spec, services[spec.task.service], logbook
        self.playing: set[str] = set()
        self.writing, self.tables_behind = asyncio.Lock(), False

    async def converse(self, request: web.Request) -> web.StreamResponse:
        socket = web.WebSocketResponse(max_msg_size=10_000, heartbeat=10)
        await socket.prepare(request)
        code = request.query.get("code", "").strip()
        try:
            if not 0 < len(code) <= LONGEST_CODE or not code.isprintable():
                raise InputError(f"A participant code has 1 to {LONGEST_CODE} ordinary characters.")
            if code in self.playing:
                raise InputError("That code is playing in another tab.")
            self.playing.add(code)
            try:
                await self._play(socket, code)
            finally:
                self.playing.discard(code)
        except ConnectionResetError:
            pass  # the tab was closed
        except (InputError, ServiceError, OSError) as error:
            await socket.send_json({"error": str(error)})
        await socket.close()
        return socket

    async def keep_tables(self, site: web.Application) -> AsyncIterator[None]:
        async def refresh() -> None:
            while True:
                await asyncio.sleep(2)
                await self._write_tables()

        refreshing = asyncio.create_task(refresh())
        yield
        async with self.writing:
            refreshing.cancel()

    async def _play(self, socket: web.WebSocketResponse, code: str) -> None:
        sitting = await asyncio.to_thread(Sitting, self.spec, self.tasks, self.logbook, code)
        try:
            if not sitting.to_play:
                raise InputError("That code has finished already. Please ask for another.")
            await socket.send_json({"view": sitting.view()})
            async for message in socket:
                if message.type == WSMsgType.TEXT:
                    row = await asyncio.to_thread(sitting.act, *self._read(message.data))
                    if not sitting.to_play:
                        await self._write_tables()
                    await socket.send_json({"row": as_json(row), "view": sitting.view()})
        finally:
            await asyncio.to_thread(sitting.close)

    def _read(self, text: str) -> tuple[str, float, float]:
        try:
            said = json.loads(text)
            speed = float(said["speed"]) if self.spec.adjustable_speed else self.spec.speed
            return str(said["choice"]), float(said["responseTime"]), speed
        except (ValueError, LookupError, TypeError, RecursionError):
            raise InputError("the page sent something that is not a choice") from None

    async def _write_tables(self) -> None:
        async with self.writing:
            try:
                await asyncio.to_thread(self.logbook.write_tables)
                self.tables_behind = False
            except OSError as error:  # such as a table that is open in a spreadsheet
                if not self.tables_behind:
                    why = f"cannot update {error.filename} ({error.strerror})"
                    print(
                        f"cogserve: {why}; the journal has it all, and this is tried again", file=sys.stderr
                    )
                self.tables_behind = True


def as_json(row: Row) -> dict[str, Any]:
    """JSON has no NaN."""
    return {
        name: value for name, value in row.items() if not (isinstance(value, float) and math.isnan(value))
    }
