"""tools/check-blas runs these on MKL and on OpenBLAS with OpenMP too."""

import ctypes
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from elmx._utils.parallel import Workers


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


pytestmark = pytest.mark.skipif(not blas_threads(), reason="this BLAS has no thread limit")


def limits():
    return {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}


def test_every_working_thread_is_limited_and_the_limits_come_back():
    both_running = threading.Barrier(2, timeout=30)

    def task(_):
        both_running.wait()
        return blas_threads()

    with threadpool_limits(2), ThreadPoolExecutor(1) as bystander:
        before = limits(), bystander.submit(limits).result()
        with Workers(2) as workers:
            with Workers():
                assert blas_threads() == {1}
            assert workers.run(task, range(2)) == [{1}, {1}]
        assert (limits(), bystander.submit(limits).result()) == before


def test_mkl_still_follows_its_global_limit():
    paths = [pool["filepath"] for pool in threadpool_info() if pool["internal_api"] == "mkl"]
    if not paths:
        pytest.skip("needs MKL")
    mkl = ctypes.CDLL(paths[0])

    def own_limit_after_a_fit():
        with Workers():
            pass
        return mkl.MKL_Set_Num_Threads_Local(0)

    with ThreadPoolExecutor(1) as fresh:
        assert fresh.submit(own_limit_after_a_fit).result() == 0


def test_a_fit_does_not_hang_blas_inside_scikit_learns_threads():
    code = """if True:
        import numpy as np, elmx
        from sklearn.neighbors import KNeighborsClassifier
        X = np.random.default_rng(0).normal(size=(1500, 64))
        elmx.ELMClassifier().fit(X, X[:, 0] > 0)
        KNeighborsClassifier().fit(X, X[:, 0] > 0).predict(X)
    """
    unlimited = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")}
    subprocess.run([sys.executable, "-c", code], env=unlimited, check=True, timeout=100)


def test_users_on_two_threads_restore_blas_in_any_order():
    first, second = Workers(), Workers()
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        before = [thread.submit(limits).result() for thread in (one, other)]
        one.submit(first.__enter__).result()
        other.submit(second.__enter__).result()
        one.submit(first.__exit__).result()
        assert other.submit(blas_threads).result() == {1}
        other.submit(second.__exit__).result()
        assert [thread.submit(limits).result() for thread in (one, other)] == before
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
