"""Running jobs in this process, in several, or on a Dask cluster, with progress on a terminal."""

import atexit
import gc
import multiprocessing
import multiprocessing.connection
import operator
import os
import pickle
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, MutableSequence, Sequence
from concurrent.futures import CancelledError, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from importlib import import_module
from typing import Any, TypeVar

from cogserve.running.progress import progress_bar
from cogserve_api.errors import ServiceError, Unauthenticated, Unavailable
from cogserve_specs import plugins
from cogserve_specs.base import InputError
from cogserve_specs.extras import require_extra

AnyJob = TypeVar("AnyJob")
Result = TypeVar("Result")

MOST_WORKERS = 256
_SPAWN = multiprocessing.get_context("spawn")  # gRPC does not survive a fork

# The shares done of all jobs, and the number of the job that this thread is on.
_running: ContextVar[tuple[MutableSequence[float], int] | None] = ContextVar("running", default=None)


def report_progress(share_done: float) -> None:
    """For a long job to call now and then."""
    if running := _running.get():
        running[0][running[1]] = share_done


@dataclass(frozen=True)
class Workers:
    count: int = 1
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.count <= MOST_WORKERS:
            raise InputError(f"workers: must be from 1 to {MOST_WORKERS}, not {self.count}")
        if self.scheduler:
            require_extra("cluster", "distributed", "a scheduler")

    def map(
        self,
        function: Callable[[AnyJob], Result],
        jobs: Sequence[AnyJob],
        title: str,
        weights: Sequence[float] = (),
    ) -> Iterator[Result]:
        """The results in the jobs' order. The function must be importable, and the jobs picklable.

        `weights` say how long the jobs take beside each other, for the estimate of the time left.
        """
        pooled = self.count > 1 and len(jobs) > 1 and not self.scheduler
        shares: Any = _SPAWN.RawArray("d", len(jobs)) if pooled else [0.0] * len(jobs)
        if self.scheduler:
            results = _on_cluster(function, jobs, self.scheduler)
        elif pooled:
            results = _in_processes(function, jobs, min(self.count, len(jobs)), shares)
        else:
            results = (_do(function, job, number, shares) for number, job in enumerate(jobs))
        sizes = weights or [1] * len(jobs)

        def share_done() -> float:
            return float(sum(map(operator.mul, shares, sizes)) / (sum(sizes) or 1))

        # A job's own work has no bar of its own.
        with nullcontext() if _running.get() else progress_bar(title, share_done):
            for number, result in enumerate(results):
                shares[number] = 1.0
                yield result


class _Sent:
    """A job for another process, which must learn the user's own kinds before it unpickles the job."""

    def __init__(self, kinds: bytes, job: object) -> None:
        self.kinds, self.job = kinds, pickle.dumps(job)

    def opened(self) -> Any:
        if self.kinds:
            plugins.unpack(self.kinds)
        return pickle.loads(self.job)


def _do(function: Callable[[AnyJob], Result], job: AnyJob | _Sent, number: int, shares: Any = None) -> Result:
    inherited = _running.get()
    token = _running.set((inherited[0] if shares is None and inherited else shares, number))
    try:
        return function(job.opened() if isinstance(job, _Sent) else job)
    finally:
        _running.reset(token)


def _in_processes(
    function: Callable[[AnyJob], Result], jobs: Sequence[AnyJob], count: int, shares: Any
) -> Iterator[Result]:
    """This process is one of the `count`: it takes a job whenever the next result is not ready.

    That beats a plain pool, whose processes must all start first: see `benchmarks.workers`.
    """
    kinds = plugins.parcel()
    waiting, results = deque(range(len(jobs))), [Future[Result]() for _ in jobs]

    def work_off(do: Callable[[int], Result], most: int) -> None:
        with suppress(IndexError):  # none is waiting
            for _ in range(most):
                number = waiting.popleft()
                try:
                    results[number].set_result(do(number))
                except Exception as error:
                    waiting.clear()
                    results[number].set_exception(error)

    def here(number: int) -> Result:
        return _do(function, jobs[number], number, shares)

    def elsewhere(number: int) -> Result:
        try:
            return pool.submit(_do, function, _Sent(kinds, jobs[number]), number).result()
        except BrokenProcessPool:
            raise Unavailable(
                "a worker died: it ran out of memory, "
                "or a script that uses workers lacks `if __name__ == '__main__':`"
            ) from None

    lifeline, held_end = _SPAWN.Pipe(duplex=False)
    pool = ProcessPoolExecutor(count - 1, _SPAWN, _start_worker, (shares, lifeline))
    feeders = ThreadPoolExecutor(count - 1, initializer=_shut_out_ctrl_c)
    with lifeline, held_end, pool, feeders:
        try:
            for _ in range(count - 1):
                feeders.submit(work_off, elsewhere, len(jobs))
            for result in results:
                while waiting and not result.done():
                    work_off(here, 1)
                yield result.result()
        except BaseException:
            waiting.clear()
            held_end.close()
            raise


def _shut_out_ctrl_c() -> None:
    """A worker inherits this from the thread that starts it, so Ctrl-C cannot catch it while it imports."""
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})


def _start_worker(shares: Any, lifeline: multiprocessing.connection.Connection) -> None:
    """A worker ends when its parent lets go of the lifeline, even by being killed."""

    def watch() -> None:
        lifeline.poll(None)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    atexit.register(gc.freeze)  # its parent would wait for a last, useless collection
    threading.Thread(target=watch, daemon=True).start()
    _running.set((shares, 0))


def _on_cluster(
    function: Callable[[AnyJob], Result], jobs: Sequence[AnyJob], scheduler: str
) -> Iterator[Result]:
    distributed: Any = import_module("distributed")
    kinds = plugins.parcel()
    try:
        client = distributed.Client(scheduler, timeout=5, set_as_default=False)
    except (OSError, ValueError):
        raise Unavailable(f"cannot reach the Dask scheduler at {scheduler}") from None
    with client:
        futures = [
            client.submit(_do_on_cluster, function, _Sent(kinds, job), pure=False, priority=-place)
            for place, job in enumerate(jobs)
        ]
        futures.reverse()
        while futures:
            try:
                # Popped, so that the cluster frees each result once it is here.
                result = futures.pop().result()
            except distributed.KilledWorker as error:
                raise InputError(
                    f"a part of this job killed {error.allowed_failures + 1} Dask workers in turn; "
                    "most likely it needs more memory than they have, and their logs will say"
                ) from None
            except CancelledError:
                raise Unavailable(
                    f"the Dask scheduler at {scheduler} went away, or dropped the job"
                ) from None
            yield result


def _do_on_cluster(function: Callable[[AnyJob], Result], job: _Sent) -> Result:
    """Dask pickles an error with all that led to it, and a failed gRPC call cannot be pickled."""
    try:
        return function(job.opened())
    except Unavailable as error:
        plain: Exception = Unavailable(f"on a Dask worker: {error}")
    except Unauthenticated as error:
        plain = InputError(f"on a Dask worker: {error}; start the workers with the client's COGSERVE_TOKEN")
    except (ServiceError, InputError, OSError, ImportError) as error:
        plain = InputError(f"on a Dask worker: {error}")
    raise plain
