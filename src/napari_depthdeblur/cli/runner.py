"""Run a batch with progress bars, and report each job in one line."""

import gc
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from functools import partial

import rich.progress
from rich.console import Console

from ..steps import Step
from .console import escape_unprintable, print_error, print_status
from .discovery import Job
from .job import JobOptions, run_job


class ProgressDisplay:
    """A bar for each running job and one for the batch, shown only on a terminal."""

    def __init__(self, job_count: int) -> None:
        console = Console(stderr=True)
        self.bars = rich.progress.Progress(
            rich.progress.TextColumn("{task.description}", markup=False),
            rich.progress.BarColumn(),
            rich.progress.TaskProgressColumn(),
            rich.progress.TimeElapsedColumn(),
            rich.progress.TextColumn("{task.fields[stage]}", markup=False),
            console=console,
            transient=True,
            # On a terminal, lines must be drawn above the bars; on a pipe, they must be written to it.
            redirect_stdout=Console().is_terminal,
            disable=not console.is_terminal,
        )
        self.batch_task = self.bars.add_task(
            f"{job_count} photos", total=job_count, visible=job_count > 1, stage=""
        )
        self.job_tasks: dict[Job, rich.progress.TaskID] = {}

    def update_job(self, job: Job, step: Step) -> None:
        if job not in self.job_tasks:
            self.job_tasks[job] = self.bars.add_task(escape_unprintable(job.source.name), total=1, stage="")
        self.bars.update(self.job_tasks[job], completed=step.fraction, stage=step.stage)

    def complete_job(self, job: Job) -> None:
        if job in self.job_tasks:
            self.bars.remove_task(self.job_tasks.pop(job))
        self.bars.advance(self.batch_task)


def run_batch(jobs: Sequence[Job], options: JobOptions, worker_count: int) -> list[Job]:
    """Return the jobs that now have a result, in their original order."""
    display, status_counts, successful = ProgressDisplay(len(jobs)), Counter[str](), set()
    if (worker_count := min(worker_count, len(jobs))) > 1:
        from .pool import run_in_pool

        results = run_in_pool(jobs, options, worker_count, display.update_job)
    else:
        results = ((job, run_job(job, options, partial(display.update_job, job))) for job in jobs)
    with display.bars, closing(results):
        for job, result in results:
            display.complete_job(job)
            status_counts[result.status] += 1
            if result.status == "failed":
                print_error(result.message)
            else:
                print_status(result.message)
                successful.add(job)
            if result.is_disk_full:
                return []
            if status_counts.total() < len(jobs) and result.status != "skipped":
                gc.collect()  # A reference cycle may hold a whole photo.
    if len(jobs) > 1:
        print_status(
            ", ".join(f"{status_counts[status]} {status}" for status in ("done", "skipped", "failed")) + "."
        )
    return [job for job in jobs if job in successful]
