"""IBL on one worker and on two: python -m benchmarks.workers

Two warm processes that each run half and share nothing show the most that the machine allows.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any
from unittest.mock import patch

import cogserve
from benchmarks.meters import medians, wall_seconds
from cogserve_specs.files import content_of

PARTICIPANTS = 600_000  # in each of three conditions


def run(participants: int, workers: int = 1) -> None:
    cogserve.run({**content_of("risky-choice"), "participants": participants}, workers=workers)


def in_a_plain_pool(function: Any, jobs: Sequence[Any], count: int, shares: Any) -> Iterator[Any]:
    """The library's own way, in which this process only waits and merges."""
    with ProcessPoolExecutor(count, get_context("spawn")) as pool:
        yield from pool.map(function, jobs)


def run_on_a_plain_pool(participants: int) -> None:
    with patch("cogserve.running.workers._in_processes", in_a_plain_pool):
        run(participants, workers=2)


if __name__ == "__main__":
    with ProcessPoolExecutor(2, get_context("spawn")) as warm:
        contenders = {
            "one worker": partial(run, PARTICIPANTS),
            "two workers": partial(run, PARTICIPANTS, workers=2),
            "a plain pool of two": partial(run_on_a_plain_pool, PARTICIPANTS),
            "two separate halves": lambda: list(warm.map(run, [PARTICIPANTS // 2] * 2)),
        }
        seconds = medians({name: partial(wall_seconds, work) for name, work in contenders.items()}, rounds=3)
    print("180 million decisions. The time on two workers includes starting the second.")
    for name, each in seconds.items():
        print(f"  {name:<20} {each:5.1f} s  {seconds['one worker'] / each:.2f}x")
