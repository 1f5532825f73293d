"""A file of JSON lines that only grows. A line is on disk before anybody is told so."""

import asyncio
import errno
import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cogserve.storage import folders
from cogserve_specs.base import InputError


@dataclass
class _Batch:
    lines: list[bytes] = field(default_factory=list)
    # It has failed until its write has ended, so that one that is cancelled is never taken for saved.
    failure: OSError | None = field(default_factory=lambda: OSError("the write was cut short"))


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._waiting, self._writing = _Batch(), asyncio.Lock()
        self._whole_bytes = 0

    def read(self, note: Callable[[Any], None]) -> None:
        """A last line without its end is one that a crash cut short, and that nobody was told was saved."""
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if line.endswith(b"\n"):
                    try:
                        note(json.loads(line))
                    except (ValueError, LookupError, TypeError):
                        raise InputError(f"{self.path}, line {number}: it is damaged") from None
                    self._whole_bytes += len(line)

    async def add(self, entry: Any) -> None:
        """The lines that come while the disk is busy share the next write."""
        batch = self._waiting
        batch.lines.append(json.dumps(entry, allow_nan=False).encode() + b"\n")
        async with self._writing:
            if batch is self._waiting:
                self._waiting = _Batch()
                try:
                    await asyncio.to_thread(self._append, b"".join(batch.lines))
                    batch.failure = None
                except OSError as error:
                    batch.failure = OSError(error.errno, error.strerror, str(self.path))
        if batch.failure:
            raise batch.failure

    def _append(self, lines: bytes) -> None:
        with self.path.open("ab", buffering=0) as file:
            if file.tell() > self._whole_bytes:
                file.truncate(self._whole_bytes)
            try:
                if file.write(lines) < len(lines):
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
                os.fsync(file.fileno())
                if not self._whole_bytes:
                    folders.flush_folder(self.path.parent)
            except OSError:
                file.truncate(self._whole_bytes)
                raise
        self._whole_bytes += len(lines)
