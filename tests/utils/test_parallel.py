import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from elmx._utils.parallel import Workers, even_slices, thread_count


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_users_on_two_threads_restore_blas_in_any_order():
    first, second = Workers(), Workers()
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        one.submit(first.__enter__).result()
        other.submit(second.__enter__).result()
        one.submit(first.__exit__).result()
        assert blas_threads() == {1}
        other.submit(second.__exit__).result()
        assert blas_threads() == {2}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_during_another_threads_fit_gets_its_blas_back():
    entered, done = threading.Event(), threading.Event()

    def hold():
        with Workers():
            entered.set()
            done.wait()

    with threadpool_limits(2, "blas"):
        thread = threading.Thread(target=hold)
        thread.start()
        entered.wait()
        if (child := os.fork()) == 0:
            os._exit(blas_threads() != {2})
        done.set()
        thread.join()
    assert os.waitpid(child, 0)[1] == 0


def test_tasks_overlap_and_keep_their_order():
    both_running = threading.Barrier(2, timeout=30)

    def task(item):
        both_running.wait()
        return sum(workers.map(abs, [item, item]))

    with Workers(2) as workers:
        assert workers.run(task, range(10)) == list(range(0, 20, 2))


def test_thread_count(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert (thread_count(None), thread_count(5), thread_count(-999)) == (3, 5, 1)
    monkeypatch.delenv("OMP_NUM_THREADS")
    with threadpool_limits(1):
        assert thread_count(None) == 1
    with pytest.raises(ValueError, match="n_jobs"):
        thread_count(0)


def test_even_slices():
    assert even_slices(10, 4) == [slice(0, 3), slice(3, 6), slice(6, 10)]
    assert len(even_slices(10, 4, multiple_of=2)) == 4
    assert len(even_slices(3, 4, multiple_of=8)) == 3
    assert even_slices(0, 4) == []
