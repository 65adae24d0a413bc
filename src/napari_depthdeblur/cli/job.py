"""Process one job: read its inputs, deblur, and write the result."""

import errno
import logging
import warnings
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import napari_depthdeblur as api  # Lazy, so that a skipped or invalid job imports no numerical code.

from ..errors import InputError
from ..io import filenames
from ..io.filesystem import check_writable, hash_file
from ..io.manifest import Provenance, check_replaceable, compute_stamp, is_up_to_date
from ..settings import ADJUSTMENTS, Settings
from ..steps import Progress, Step
from .discovery import Job


@dataclass(frozen=True)
class JobOptions:
    """The options common to all jobs. `settings` holds only the values given on the command line."""

    settings: dict[str, Any]
    image_format: str = "png"
    flat: bool = False
    overview: bool = False
    save_work: bool = False
    use_embedded_depth: bool = True
    force: bool = False

    @property
    def optional_names(self) -> list[str]:
        return [filenames.OVERVIEW] * self.overview + [filenames.WORK] * self.save_work

    def select_names(self, names: list[str]) -> list[str]:
        """Add the optional outputs to `names`. Flat output has no depth or label maps."""
        restored_names = [name for name in names if name in filenames.RESTORED_BY_FORMAT.values()]
        return (restored_names if self.flat else names) + self.optional_names


@dataclass(frozen=True)
class JobResult:
    status: Literal["done", "skipped", "failed"]
    message: str
    is_disk_full: bool = False


def run_job(job: Job, options: JobOptions, progress: Progress) -> JobResult:
    """Return a failure instead of raising, so that the other jobs continue."""
    # Decoder warnings would duplicate the one-line error.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    for logger_name in ("PIL", "tifffile", "imagecodecs"):
        logging.getLogger(logger_name).setLevel(logging.CRITICAL)
    try:
        return _process_job(job, options, progress)
    except InputError as error:
        names_file = str(error).startswith(tuple(map(str, (*job.input_paths, job.destination.directory))))
        is_disk_full = getattr(error.__cause__, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        return JobResult("failed", str(error) if names_file else f"{job.source}: {error}", is_disk_full)
    except MemoryError:
        return JobResult("failed", f"{job.source}: Out of memory. Close other programs, or use fewer --jobs.")
    except Exception as error:
        return JobResult("failed", f"{job.source}: Internal error in depthdeblur: {error!r}.")


def _process_job(job: Job, options: JobOptions, progress: Progress) -> JobResult:
    if job.validation_error:
        raise InputError(job.validation_error)
    progress(Step("Reading", 0))
    # Saved work has its own settings, which its file digest covers.
    settings = options.settings if job.is_work else asdict(Settings(**options.settings))
    stamp = compute_stamp(
        (job.source, job.scribbles, job.depth_prior),
        {"settings": settings, "format": options.image_format, "embedded_depth": options.use_embedded_depth},
    )
    job.destination.remove_temporary_files()
    if not options.force and is_up_to_date(job.destination, stamp, options.optional_names):
        return JobResult("skipped", f"{job.source}: Up to date in {job.destination.directory}.")
    check_writable(job.destination.directory)

    from ..io.decoding import StackError

    try:
        source = api.load_work(job.source) if job.is_work else api.read_photo(job.source)
    except StackError:
        summary = _process_stack(job, options, stamp, progress)
    else:
        summary = _process_photo(job, options, stamp, progress, _create_work(source, job, options))
    return JobResult("done", f"{job.source}: {summary}; saved in {job.destination.directory}.")


def _create_work(source: api.Work | api.Photo, job: Job, options: JobOptions) -> api.Work:
    """Combine the source with the scribbles and the depth prior of the command line."""
    work = source if isinstance(source, api.Work) else api.Work(source)
    photo = work.photo
    if work.result is not None:
        work = replace(work, settings=work.result.settings)
    if job.depth_prior or not options.use_embedded_depth:
        depth_prior = api.read_depth_prior(job.depth_prior) if job.depth_prior else None
        work = replace(work, photo=replace(photo, depth_prior=depth_prior))
    return replace(work, scribbles=api.read_scribbles(job.scribbles, photo)) if job.scribbles else work


def _process_photo(job: Job, options: JobOptions, stamp: str, progress: Progress, work: api.Work) -> str:
    from ..io.results import hash_pixels, list_result_names, write_photo_result

    names = options.select_names(list_result_names(work.photo, options.image_format))
    provenance = Provenance(hash_pixels(work.photo.image), job.input_paths, stamp)
    if not options.force:
        check_replaceable(job.destination, names, provenance)
    settings = replace(work.settings, **options.settings)
    changed = {name for name, value in options.settings.items() if value != getattr(work.settings, name)}
    has_new_inputs = job.scribbles or job.depth_prior or not options.use_embedded_depth
    photo: Any = work.photo
    if work.result is None or has_new_inputs or changed.difference(ADJUSTMENTS):
        guides: dict[str, Any] = {"region": work.region, "mask": work.mask, "trajectory": work.trajectory}
        result = api.deblur(photo, work.scribbles, settings, progress, **guides)
        work = replace(work, original_estimate=None)
    else:
        result = api.restore_again(photo, work.result.estimate, settings, progress)
    progress(Step("Saving", 1))
    work = replace(work, settings=result.settings, result=result)
    write_photo_result(job.destination, names, provenance, photo, result, work, force=options.force)
    layer_count = len(result.estimate.layers)
    origin = " from scribbles" if work.scribbles is not None and work.scribbles.any() else ""
    return f"{result.verdict} {layer_count} layer{'s' * (layer_count != 1)}{origin}"


def _process_stack(job: Job, options: JobOptions, stamp: str, progress: Progress) -> str:
    from ..io.results import STACK_NAMES, write_stack_result
    from ..io.stack import read_stack

    if options.save_work:
        raise InputError("It is a stack, and --save-work holds a single photo. Run it without that option.")
    stack = read_stack(job.source)
    depth_prior = api.read_depth_prior(job.depth_prior) if job.depth_prior else None
    settings = Settings(**options.settings)
    results = api.deblur_frames(stack, job.scribbles, settings, progress, depth_prior=depth_prior)
    provenance = Provenance(hash_file(job.source), job.input_paths, stamp)
    names = options.select_names(list(STACK_NAMES))
    write_stack_result(job.destination, names, provenance, stack, results, force=options.force)
    return f"Processed {stack.frame_count} frames"
