"""Serving the page on loopback, to no other origin."""

import asyncio
import signal
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from aiohttp import web

from cogserve_api.errors import ServiceError
from cogserve_api.v1.play_pb2 import TaskInfo
from cogserve_specs.base import InputError, TaskSpec

PAGE = Path(__file__).parent / "page"

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def new_site(setup: dict[str, Any]) -> web.Application:
    """`setup` is what the page asks for first."""

    async def page(request: web.Request) -> web.StreamResponse:
        return web.FileResponse(PAGE / "index.html")

    async def describe(request: web.Request) -> web.StreamResponse:
        return web.json_response(setup)

    site = web.Application(middlewares=[_own_origin_only])
    site.add_routes([web.get("/", page), web.get("/setup", describe), web.static("/page", PAGE)])
    return site


def describe_task(spec: TaskSpec, task: TaskInfo) -> dict[str, Any]:
    """What it takes to draw the task. Its payoffs stay on the server."""
    reach = {feature.name: feature.high for feature in task.observation}
    return {"kind": spec.kind, "actions": list(task.actions), "maxSteps": task.max_steps, "reach": reach}


def serve(site: web.Application, port: int, invitation: str) -> None:
    async def run() -> None:
        runner = web.AppRunner(site, access_log=None, shutdown_timeout=1)
        await runner.setup()
        stopping = asyncio.Event()
        loop = asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopping.set))
        try:
            await web.TCPSite(runner, "127.0.0.1", port).start()
            print(f"{invitation} at http://127.0.0.1:{runner.addresses[0][1]}/ (Ctrl-C stops)", flush=True)
            await stopping.wait()
        finally:
            await runner.cleanup()

    asyncio.run(run())


@web.middleware
async def _own_origin_only(
    request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
) -> web.StreamResponse:
    # Checking the host as well stops a site whose name has been pointed at this machine.
    own = request.url.host in ("127.0.0.1", "localhost")
    if not own or request.headers.get("Origin", f"http://{request.host}") != f"http://{request.host}":
        raise web.HTTPForbidden(text="this page serves only its own origin")
    if request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin") and request.path != "/":
        raise web.HTTPForbidden(text="this page serves only its own origin")
    try:
        response = await handler(request)
    except (InputError, ServiceError) as error:
        response = web.json_response({"error": str(error)}, status=400)
    response.headers.update(_HEADERS)
    return response
