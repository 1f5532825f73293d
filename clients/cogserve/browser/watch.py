"""`cogserve watch`: the site that shows a folder's gallery."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aiohttp import web

from cogserve.browser.gallery import Gallery, Wanted
from cogserve.browser.site import Listening, new_site, serve


def watch(folder: Path, listening: Listening) -> None:
    with watch_site(folder, listening) as site:
        serve(site, listening, lambda address: f"Watch {folder} at {address} (Ctrl-C stops)")


@contextmanager
def watch_site(folder: Path, listening: Listening) -> Iterator[web.Application]:
    gallery, busy = Gallery(folder), asyncio.Lock()

    async def setup(request: web.Request) -> web.StreamResponse:
        return web.json_response({"mode": "watch", "name": gallery.name})

    async def listing(request: web.Request) -> web.StreamResponse:
        games = await asyncio.to_thread(gallery.games)
        return web.json_response({"conditions": gallery.conditions, "games": games, "agents": gallery.agents})

    async def film(request: web.Request) -> web.StreamResponse:
        wanted = Wanted.model_validate_json(await request.read())
        async with busy:
            return web.json_response(await asyncio.to_thread(gallery.film, wanted))

    site = new_site(listening, setup)
    site.add_routes([web.get("/listing", listing), web.post("/film", film)])
    with gallery:
        yield site
