"""Parallel loops. NumPy, SciPy's FFT and OpenCV release the GIL, so threads suffice."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_worker = threading.local()
_blas_lock, _blas_limit = threading.Lock(), ExitStack()
_blas_user_count = 0


def get_thread_count() -> int:
    """NUMBA_NUM_THREADS if it is set, as for pymatting; otherwise the cores that this process may use."""
    return int(os.environ.get("NUMBA_NUM_THREADS") or os.process_cpu_count() or 1)


def parallel_map[T, R](function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`map` on all cores; a nested call runs serially. Results do not depend on the thread count."""
    items = list(items)
    if len(items) < 2 or get_thread_count() < 2 or getattr(_worker, "is_active", False):
        return list(map(function, items))
    with ThreadPoolExecutor(
        get_thread_count(), initializer=setattr, initargs=(_worker, "is_active", True)
    ) as pool:
        return list(pool.map(function, items))


def map_row_blocks(function: Callable[[slice], object], shape: tuple[int, ...]) -> None:
    """Call `function` on blocks of rows, small enough that its temporaries stay in the cache."""
    row_count = max(1, 200_000 // shape[1])
    parallel_map(function, (slice(top, top + row_count) for top in range(0, shape[0], row_count)))


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Give BLAS one thread: more would compete with ours, and make sums depend on their number.

    The limit is process-wide, so the last of any overlapping jobs restores it.
    """
    global _blas_user_count
    with _blas_lock:
        if not _blas_user_count:
            _blas_limit.enter_context(_get_controller().limit(limits=1, user_api="blas"))
        _blas_user_count += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_user_count -= 1
            if not _blas_user_count:
                _blas_limit.close()


@cache
def _get_controller() -> ThreadpoolController:
    return ThreadpoolController()
