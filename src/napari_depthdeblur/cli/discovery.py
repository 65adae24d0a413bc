"""Expand the command's arguments into jobs: each a source, its scribbles and a destination."""

import glob
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import InputError
from ..io import filenames
from ..io.discovery import find_scribbles, list_sources
from ..io.filesystem import check_not_input, check_writable, get_file_id
from ..io.manifest import Destination


@dataclass(frozen=True)
class Job:
    """A photo, stack or saved work to process. A job with a `validation_error` fails without running."""

    source: Path
    scribbles: Path | None
    depth_prior: Path | None
    destination: Destination
    validation_error: str = ""

    @property
    def is_work(self) -> bool:
        return self.source.suffix.lower() == filenames.WORK_SUFFIX

    @property
    def input_paths(self) -> tuple[Path, ...]:
        return tuple(filter(None, (self.source, self.scribbles, self.depth_prior)))


def discover_jobs(
    arguments: Sequence[Path],
    output_directory: Path,
    *,
    scribbles: Path | None,
    depth_prior: Path | None,
    flat: bool,
    save_work: bool,
) -> list[Job]:
    """A single file's result goes directly into `output_directory`. Otherwise it mirrors the inputs."""
    check_writable(output_directory)
    paths = [path for argument in arguments for path in _expand_wildcards(argument)]
    if len(paths) == 1 and not os.path.isdir(paths[0]):
        source = paths[0]
        destination = (
            Destination.create_flat(output_directory, source.stem) if flat else Destination(output_directory)
        )
        jobs = [Job(source, scribbles or find_scribbles(source), depth_prior, destination)]
    elif scribbles is not None:
        raise InputError("--scribbles is for one photo. For several, put NAME.scribbles.png beside each.")
    elif depth_prior is not None:
        raise InputError("--depth-prior is for one photo.")
    else:
        jobs = [
            Job(
                source,
                find_scribbles(source),
                None,
                Destination.create_flat(output_directory, name)
                if flat
                else Destination(output_directory / name),
            )
            for source, name in _assign_output_names(paths, flat).items()
        ]
    input_ids = {get_file_id(path) for job in jobs for path in job.input_paths}
    names = (*filenames.RESULT_NAMES, filenames.WORK) if save_work else filenames.RESULT_NAMES
    for index, job in enumerate(jobs):
        try:
            check_not_input(map(job.destination.get_path, names), input_ids)
        except InputError as error:
            jobs[index] = replace(job, validation_error=str(error))
    return jobs


def _expand_wildcards(argument: Path) -> list[Path]:
    """Expand * and ?, which Windows shells pass on. Brackets are literal, as they are there."""
    if os.path.lexists(argument):
        return [argument]
    return [Path(match) for match in sorted(glob.glob(str(argument).replace("[", "[[]")))] or [argument]


def _assign_output_names(paths: Sequence[Path], flat: bool) -> dict[Path, str]:
    """Name each source by its relative path, without the extension unless two names would collide."""
    sources = {os.path.abspath(source): source for path in paths for source in list_sources(path)}
    if not sources:
        raise InputError(f"No photos were found in {', '.join(map(str, paths))}.")
    try:
        root = os.path.commonpath([os.path.abspath(p if os.path.isdir(p) else p.parent) for p in paths])
    except ValueError:
        raise InputError("The photos are on different drives. Run the command once for each drive.") from None
    candidates = {}
    for absolute_path, source in sources.items():
        path = Path(absolute_path).relative_to(root)
        without_suffix = path.parent / path.stem if path.stem.strip(".") else path
        candidates[source] = [("-" if flat else "/").join(each.parts) for each in (without_suffix, path)]
    counts = Counter(name for pair in candidates.values() for name in set(map(str.casefold, pair)))
    return {
        source: short if counts[short.casefold()] == 1 else full
        for source, (short, full) in candidates.items()
    }
