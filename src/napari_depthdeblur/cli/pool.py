"""Run jobs in worker processes. A worker that dies, as when memory runs out, fails only its own job."""

import multiprocessing
import signal
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from multiprocessing.queues import Queue

from pebble import ProcessPool

from ..steps import Step
from .discovery import Job
from .job import JobOptions, JobResult, run_job

POLL_INTERVAL_SECONDS = 0.1

_progress_queue: Queue[tuple[Job, Step]]  # Set in each worker.


def run_in_pool(
    jobs: Sequence[Job], options: JobOptions, worker_count: int, progress: Callable[[Job, Step], object]
) -> Generator[tuple[Job, JobResult]]:
    """Yield results in order of completion. Closing the generator terminates the workers."""
    context = multiprocessing.get_context("spawn")
    queue: Queue[tuple[Job, Step]] = context.Queue()
    pool = ProcessPool(worker_count, initializer=_initialize_worker, initargs=(queue,), context=context)
    pending: dict[Future[JobResult], Job] = {}
    try:
        # Workers inherit SIG_IGN, so Ctrl-C during their start-up prints no traceback.
        previous_handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            pending = {pool.schedule(_run_in_worker, (job, options)): job for job in jobs}
        finally:
            signal.signal(signal.SIGINT, previous_handler)
        while pending:
            completed, _ = wait(pending, POLL_INTERVAL_SECONDS, FIRST_COMPLETED)
            while not queue.empty():
                job, step = queue.get()
                if job in pending.values():
                    progress(job, step)
            for future in completed:
                job = pending.pop(future)
                if future.exception() is None:
                    yield job, future.result()
                else:
                    job.destination.remove_temporary_files()
                    yield job, JobResult("failed", f"{job.source}: Its process died, perhaps out of memory.")
    finally:
        running_jobs = [job for future, job in pending.items() if future.running()]
        pool.stop()
        pool.join()
        for job in running_jobs:
            job.destination.remove_temporary_files()


def _initialize_worker(queue: Queue[tuple[Job, Step]]) -> None:
    global _progress_queue
    _progress_queue = queue
    queue.cancel_join_thread()  # Unread progress must not block the worker's exit.


def _run_in_worker(job: Job, options: JobOptions) -> JobResult:
    return run_job(job, options, lambda step: _progress_queue.put((job, Step(step.stage, step.fraction))))
