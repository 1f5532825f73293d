"""Measuring CPU time and memory, of this process and of the servers that it started."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

import cogserve_services
from tests.processes import Process, Service

Found = TypeVar("Found")


@contextmanager
def started(*kinds: str) -> Iterator[dict[str, Service]]:
    with ExitStack() as stack:
        services = {
            kind: Service(kind, Path(stack.enter_context(tempfile.TemporaryDirectory()))) for kind in kinds
        }
        for service in services.values():
            stack.callback(service.kill)
        yield services


def served_seconds(servers: Sequence[Process]) -> float:
    """So far, by Linux's CPU clock of each process. psutil's times move in steps of 10 ms."""
    return sum(time.clock_gettime(~each.process.pid << 3 | 2) for each in servers)


def cpu_seconds(work: Callable[[], object], servers: Sequence[Process] = ()) -> float:
    """Of this process, the servers, and any command that the work runs to its end."""

    def used() -> float:
        commands = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        return time.process_time() + commands + served_seconds(servers)

    before = used()
    work()
    return used() - before


def python(*words: object, **environment: str) -> None:
    """Run it with bytecode kept, as an install has it."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | environment
    done = subprocess.run([sys.executable, *map(str, words)], env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)


def wall_seconds(work: Callable[[], object]) -> float:
    before = time.perf_counter()
    work()
    return time.perf_counter() - before


def without_compiling(measure: Callable[[], Found]) -> Found:
    """It is taken again if any process has added a kernel to the cache."""
    cache = Path(os.environ.get("NUMBA_CACHE_DIR") or cogserve_services.__path__[0])
    before, found = set(cache.rglob("*.nbc")), measure()
    return found if before >= set(cache.rglob("*.nbc")) else measure()


def medians(contenders: dict[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """They take turns, so that all meet the same machine. A first round, which pays start-up, is dropped."""
    results = [{name: measure() for name, measure in contenders.items()} for _ in range(rounds + 1)]
    return {name: statistics.median(result[name] for result in results[1:]) for name in contenders}


def in_a_fresh_process(setup: str, work: str) -> tuple[float, float, float]:
    """The CPU seconds of the work, then the peak memory in MB before it and after it."""
    peak = "int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) / 1024"
    lines = ["import time", setup, f"before, start = {peak}, time.process_time()", work]
    code = "\n".join([*lines, f"print(time.process_time() - start, before, {peak})"])
    seconds, before, after = map(float, subprocess.check_output([sys.executable, "-c", code]).split())
    return seconds, before, after
