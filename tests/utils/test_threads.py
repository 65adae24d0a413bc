import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from napari_depthdeblur._utils.threads import limit_blas_threads, map_row_blocks, parallel_map
from napari_depthdeblur.steps import Step, run_to_completion, scale_progress


def get_blas_thread_count():
    return min(library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas")


@pytest.fixture
def two_blas_threads():
    with threadpool_limits(2, "blas"):
        if not threadpool_info() or get_blas_thread_count() != 2:
            pytest.skip("This BLAS has no adjustable thread count.")
        yield


def test_parallel_map_keeps_the_order_and_runs_nested_calls_serially(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")

    def describe_call(index):
        return index, threading.get_ident(), set(parallel_map(lambda _: threading.get_ident(), range(4)))

    results = parallel_map(describe_call, range(9))
    assert [index for index, _, _ in results] == list(range(9))
    assert all(nested == {own} != {threading.get_ident()} for _, own, nested in results)


def test_row_blocks_cover_each_row_once():
    counts = np.zeros(25, int)
    map_row_blocks(lambda rows: np.add.at(counts, rows, 1), (25, 20_000))
    assert (counts == 1).all()


def test_last_of_overlapping_jobs_restores_the_blas_limit(two_blas_threads):
    first, second = limit_blas_threads(), limit_blas_threads()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    count_during_second = get_blas_thread_count()
    second.__exit__(None, None, None)
    assert (count_during_second, get_blas_thread_count()) == (1, 2)


def test_blas_limit_is_lifted_between_steps_and_after_an_error(two_blas_threads):
    counts = []

    def fail_after_one_step():
        counts.append(get_blas_thread_count())
        yield Step("Counting", 0.5)
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        run_to_completion(
            scale_progress(fail_after_one_step(), 0, 1), lambda _: counts.append(get_blas_thread_count())
        )
    assert [*counts, get_blas_thread_count()] == [1, 2, 2]
