import signal
import threading
import time
from concurrent.futures import CancelledError

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from elmx._utils import parallel
from elmx._utils.parallel import OutOfTime, Workers, even_slices, thread_count


def test_tasks_overlap_and_keep_their_order():
    both_running = threading.Barrier(2, timeout=30)

    def task(item):
        both_running.wait()
        return sum(workers.map(abs, [item, item]))

    with Workers(2) as workers:
        assert workers.run(task, range(10)) == list(range(0, 20, 2))


@pytest.mark.parametrize("n_threads", [1, 2, 5])
def test_maps_within_maps_keep_their_order_and_leave_no_thread(n_threads):
    before = set(threading.enumerate())
    with Workers(n_threads) as workers:
        later = workers.until(0)
        sums = [sum(later.map(abs, range(n))) for n in workers.map(abs, range(60))]
    assert sums == [sum(range(n)) for n in range(60)]
    assert set(threading.enumerate()) <= before
    assert later.run(abs, [-1, -2]) == [1, 2]


@pytest.mark.parametrize("one_is_late", [False, True])
def test_the_tasks_of_a_task_share_the_threads(one_is_late):
    all_running, begun = threading.Barrier(4, timeout=30), threading.Semaphore(0)

    def inner(_):
        begun.release()
        return all_running.wait()

    def task(index):
        for _ in range(2 * index * one_is_late):
            assert begun.acquire(timeout=30)
        return workers.run(inner, range(2))

    with Workers(4) as workers:
        assert sorted(np.ravel(workers.run(task, range(2)))) == [0, 1, 2, 3]


def test_map_runs_only_a_little_ahead():
    started = []
    with Workers(2) as workers:
        for taken in workers.map(lambda item: started.append(item) or item, range(50)):
            assert len(started) <= taken + 4


def test_the_first_error_is_raised_once_nothing_is_at_work():
    second_started, finished = threading.Event(), []

    def task(item):
        if item == 0:
            assert second_started.wait(30)
            raise OutOfTime
        second_started.set()
        time.sleep(0.05)
        finished.append(item)
        raise ValueError

    with Workers(2) as workers:
        with pytest.raises(OutOfTime):
            workers.run(task, range(1000))
        seen = list(finished)
        assert workers.run(abs, [-1, -2]) == [1, 2]
    assert 1 in seen
    assert seen == finished
    assert len(seen) < 1000


def test_ctrl_c_ends_a_long_task_on_another_thread():
    both_running, stopped = threading.Barrier(2, timeout=30), []

    def task(_):
        both_running.wait()
        if threading.current_thread() is threading.main_thread():
            signal.default_int_handler(signal.SIGINT, None)
        with pytest.raises(CancelledError):
            workers.run(time.sleep, [0.01] * 3000)
        stopped.append(True)

    with pytest.raises(KeyboardInterrupt), Workers(2) as workers:
        workers.run(task, range(2))
    assert stopped


def test_numpys_error_state_reaches_every_task():
    both_running = threading.Barrier(2, timeout=30)

    def task(_):
        both_running.wait()
        return np.geterr()["over"]

    with Workers(2) as workers, np.errstate(over="ignore"):
        assert workers.run(task, range(2)) == ["ignore"] * 2


@pytest.mark.parametrize(
    ("variable", "limit", "expected"),
    [
        ("", 99, 4),
        ("3", 99, 3),
        ("6,2", 99, 6),
        ("64", 99, 8),
        ("64", 2, 2),
        ("", 1, 1),
        ("²", 9, 4),
    ],
)
def test_the_default_is_the_least_of_the_limits(monkeypatch, variable, limit, expected):
    monkeypatch.setattr(parallel, "usable_cores", lambda physical=True: 4 if physical else 8)
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    with threadpool_limits(limit, "openmp"):
        assert thread_count(None) == expected
        assert [thread_count(n) for n in (5, np.int8(5), -1, -999)] == [5, 5, 4, 1]
        with Workers():
            assert thread_count(None) == expected


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_a_bad_thread_count(n_jobs):
    with pytest.raises(ValueError, match="n_jobs"):
        thread_count(n_jobs)


def test_even_slices():
    assert even_slices(10, 4) == [slice(0, 3), slice(3, 6), slice(6, 10)]
    assert len(even_slices(10, 4, multiple_of=2)) == 4
    assert len(even_slices(3, 4, multiple_of=8)) == 3
    assert even_slices(0, 4) == []
