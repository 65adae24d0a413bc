"""Run one job at a time off the GUI thread."""

import logging
from collections.abc import Callable, Generator
from functools import partial
from textwrap import shorten
from typing import Any

from napari.qt.threading import GeneratorWorker

from ..errors import InputError
from ..steps import Step

# A job yields progress, or a callback for the GUI thread to run.
type Job[T] = Generator[Step | Callable[[], object], None, T]


def format_error(error: Exception) -> str:
    """Return one line for the user. The traceback of an unexpected exception goes to the log."""
    if isinstance(error, InputError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Close other programs, or use a smaller photo."
    logging.getLogger(__name__).error("A job failed.", exc_info=error)
    return f"Unexpected {type(error).__name__}: {shorten(str(error), 200)}"


def create_job[T](stage: str, function: Callable[[], T]) -> Job[T]:
    yield Step(stage, 0)
    return function()


def capture_error[T](job: Job[T]) -> Job[tuple[T | None, str]]:
    """Return the job's value or error message. napari's workers swallow a RuntimeError and never finish."""
    try:
        return (yield from job), ""
    except Exception as error:
        return None, format_error(error)


class JobRunner:
    """After `stop`, no callback of the job runs, and its thread ends at the job's next `yield`.

    `on_progress` is called when `step` changes. `on_end` receives the error message, or "", of every
    job that was not stopped.
    """

    def __init__(self, on_progress: Callable[[], object], on_end: Callable[[str], object]) -> None:
        self._on_progress, self._on_end = on_progress, on_end
        self._worker: GeneratorWorker | None = None
        self._on_success: Callable[[Any], object] | None = None
        self._job_id = 0
        self.step: Step | None = None

    @property
    def is_busy(self) -> bool:
        return self._worker is not None

    def start[T](self, job: Job[T], on_success: Callable[[T], object]) -> None:
        self.stop()
        self._on_success = on_success
        self._worker = worker = GeneratorWorker(capture_error, job)
        worker.yielded.connect(partial(self._on_yielded, self._job_id))
        worker.returned.connect(partial(self._on_returned, self._job_id))
        worker.aborted.connect(lambda: job.close())  # Runs the job's `finally` blocks.
        worker.start()

    def stop(self) -> None:
        if self._worker is not None:
            self._worker.quit()
        self._worker = self._on_success = self.step = None
        self._job_id += 1

    def _on_yielded(self, job_id: int, event: Step | Callable[[], object]) -> None:
        if job_id != self._job_id:
            return
        if isinstance(event, Step):
            self.step = event
            self._on_progress()
        else:
            event()

    def _on_returned(self, job_id: int, outcome: tuple[Any, str]) -> None:
        if job_id != self._job_id or self._on_success is None:
            return
        on_success, (value, message) = self._on_success, outcome
        self.stop()
        if not message:
            try:
                on_success(value)
            except Exception as error:
                message = format_error(error)
        self._on_end(message)
