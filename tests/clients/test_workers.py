import multiprocessing
import os
import time

import pytest

from cogserve.running.workers import Workers
from cogserve_api.errors import Unavailable


def square(number):
    time.sleep(0.05)
    return number * number, os.getpid()


def die_in_a_worker(number):
    return os._exit(1) if multiprocessing.parent_process() else square(number)


def test_this_process_is_one_of_the_workers_and_results_keep_their_order():
    squares, processes = zip(*Workers(3).map(square, range(10), "squares"), strict=True)
    assert squares == tuple(number**2 for number in range(10))
    assert len(set(processes)) > 1 and os.getpid() in processes


@pytest.mark.parametrize("place", [0, 1, 5])
def test_a_jobs_error_is_raised_wherever_it_ran(place):
    jobs = [None if number == place else number for number in range(8)]
    with pytest.raises(TypeError, match="NoneType"):
        list(Workers(2).map(square, jobs, "squares"))


def test_a_dead_worker_is_an_error_and_not_a_hang():
    with pytest.raises(Unavailable, match="a worker died"):
        list(Workers(2).map(die_in_a_worker, range(4), "squares"))
