"""The commands that serve a page."""

from pathlib import Path
from typing import Annotated

import typer

from cogserve.cli.experiments import Spec
from cogserve.cli.options import Connect, Plugin, addresses

Port = Annotated[int, typer.Option(min=0, max=65535, metavar="P", help="0 takes any free port.")]


def record(
    spec: Spec,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="A new folder, or an earlier recording of this spec.")
    ],
    port: Port = 8765,
    connect: Connect = None,
    plugin: Plugin = None,
) -> None:
    """Let people play a task in a browser, and record them."""
    from cogserve_specs.extras import require_extra
    from cogserve_specs.recording import left_out, load_recording

    recording = load_recording(spec)
    require_extra("record", "aiohttp", "recording")
    if unused := left_out(spec):
        print(f"Not used, since they concern only agents: {', '.join(unused)}.")
    from cogserve.browser.record import record
    from cogserve.transport.connections import Services

    record(recording, out, port, Services(addresses(connect)))


def watch(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A recording or a run.")],
    port: Port = 8765,
    plugin: Plugin = None,
) -> None:
    """Replay episodes in a browser, or watch a trained agent play."""
    from cogserve_specs.extras import require_extra

    require_extra("record", "aiohttp", "watching")
    from cogserve.browser.watch import watch

    watch(folder, port)
