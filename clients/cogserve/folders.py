"""Results folders, and files that are either whole or not there."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import pandas as pd

from cogserve_specs.base import InputError

FORMAT = 1
"""Of a results folder, as its `run.json` states it."""

_PACKAGES = ("cogserve", "numpy", "numba", "scipy", "torch", "gymnasium", "pyarrow", "grpcio")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def check_unused(folder: Path, advice: str = "") -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use and will not be overwritten; choose another folder{advice}")


def claim(folder: str | Path, advice: str = "") -> Path:
    """Make a results folder, which must be new or empty."""
    path = Path(folder)
    check_unused(path, advice)
    try:
        path.mkdir(parents=True, exist_ok=True)
    except (NotADirectoryError, PermissionError) as error:
        raise InputError(f"cannot make the folder {path}: {error.strerror}") from None
    return path


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[Path]:
    """A scratch path that takes the place of `path` once it is written. `durable` outlasts a power cut."""
    scratch = path.with_name(f".{path.name}.partial")
    try:
        yield scratch
        if durable:
            flush(scratch)
        scratch.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(scratch)):
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from None
        raise
    finally:
        scratch.unlink(missing_ok=True)


def flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def write_file(path: Path, content: bytes | str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def write_manifest(folder: Path, content: Mapping[str, Any]) -> None:
    """Write `run.json`: the content, with the format and the packages' versions."""
    manifest = {"format": FORMAT, **content, "versions": versions()}
    write_file(folder / "run.json", json.dumps(manifest, indent=2, ensure_ascii=False) + "\n")


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest: dict[str, Any] = json.loads((folder / "run.json").read_bytes())
    except (OSError, ValueError):
        raise InputError(f"{folder} is not a results folder: it has no readable run.json") from None
    if manifest.get("format") != FORMAT:
        raise InputError(f"{folder} has format {manifest.get('format')}, and this release reads {FORMAT}")
    return manifest


def versions() -> dict[str, str]:
    found = {}
    for package in _PACKAGES:
        try:
            found[package] = version(package)
        except PackageNotFoundError:
            continue
    return found


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = table.map(_inert).rename(columns=_inert)
    write_file(path, safe.to_csv(index=False, lineterminator="\n"))


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
