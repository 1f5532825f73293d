"""Options that several commands take."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

Out = Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder for the results.")]
Connect = Annotated[
    list[str] | None,
    typer.Option(
        metavar="KIND=HOST:PORT", help="Use a running service; repeat for each. The rest are embedded."
    ),
]
Workers = Annotated[int, typer.Option(metavar="N", help="Processes to share the work between.")]
Resume = Annotated[bool, typer.Option("--resume", help="Carry on the interrupted work in DIR.")]
Scheduler = Annotated[str | None, typer.Option(metavar="URL", help="A Dask scheduler to send the work to.")]


def _load_plugins(paths: list[Path] | None) -> None:
    for path in paths or ():
        from cogserve_specs import plugins

        plugins.load(Path(path))


Plugin = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="FILE.py",
        callback=_load_plugins,
        help="A file with models or tasks of your own; repeat for each.",
    ),
]
"""Its files are loaded before the command runs."""


def addresses(connect: list[str] | None) -> dict[str, str]:
    from cogserve_specs.base import InputError

    if malformed := [each for each in connect or [] if "=" not in each]:
        raise InputError(f"--connect takes KIND=HOST:PORT, such as ibl=127.0.0.1:50052, not {malformed[0]!r}")
    return dict(each.split("=", 1) for each in connect or [])


def comma_separated(texts: list[str] | None) -> list[str]:
    """Of an option that may be repeated."""
    return [each.strip() for text in texts or () for each in text.split(",")]


def pairs(option: str, example: str, texts: list[str] | None) -> dict[str, str] | None:
    from cogserve_specs.base import InputError

    parts = [each.partition("=") for each in comma_separated(texts)]
    if malformed := [name for name, equals, _ in parts if not equals]:
        raise InputError(f"{option} takes pairs such as {example}, not {malformed[0]!r}")
    return {name.strip(): value.strip() for name, _, value in parts} or None


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise SystemExit("cogserve: interrupted; the same command with --resume carries on") from None
