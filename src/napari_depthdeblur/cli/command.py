"""Argument parsing and exit statuses. Imports are deferred, so that help and usage errors are fast."""

import argparse
import signal
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import NoReturn

from ..errors import InputError
from ..io.filenames import CONTACT_SHEET, RESTORED_BY_FORMAT
from ..settings import Settings
from ..version import VERSION
from .console import print_error, print_status

EXIT_FAILURE, EXIT_USAGE, EXIT_INTERRUPTED = 1, 2, 130


class ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        print_error(f"{message} (see {self.prog} --help)")
        self.exit(EXIT_USAGE)


def create_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="depthdeblur",
        description="Remove camera shake from a photo of a scene with depth, and recover that depth.",
    )
    parser.add_argument("--version", action="version", version=VERSION)
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser(
        "run",
        help="deblur photos and stacks, or rerun saved work",
        description="Write restored.png, depth.tif, layers.png and result.json for each photo.",
    )
    add = run.add_argument
    add("photos", nargs="+", type=Path, metavar="PHOTO", help="a photo, TIFF stack, directory or saved work")
    add("--out", required=True, type=Path, metavar="DIR", help="the output directory")
    add(
        "--scribbles", type=Path, metavar="FILE", help="for one photo (default: NAME.scribbles.png beside it)"
    )
    add_depth = run.add_mutually_exclusive_group().add_argument
    add_depth("--depth-prior", type=Path, metavar="FILE", help="a depth or disparity map, for one photo")
    add_depth("--no-depth-prior", action="store_true", help="ignore the depth map in a portrait HEIC")
    add("--format", choices=RESTORED_BY_FORMAT, default="png", help="of the restored image (default: png)")
    add("--flat", action="store_true", help="write only DIR/NAME-restored.png for each photo")
    add("--contact-sheet", action="store_true", help=f"add {CONTACT_SHEET}: every photo, before and after")
    add("--overview", action="store_true", help="add overview.png: before, after, depth and trajectory")
    add("--save-work", action="store_true", help="add work.depthdeblur, which napari opens")
    add("--jobs", type=int, default=1, metavar="N", help="photos to process in parallel (default: 1)")
    add("--force", action="store_true", help="redo up-to-date results, and replace any file but an input")
    settings = run.add_argument_group("settings")
    for setting in fields(Settings):
        help_text = "{help} ({min:g} to {max:g}; default: {0})".format(setting.default, **setting.metadata)
        settings.add_argument(
            f"--{setting.name.replace('_', '-')}",
            type=int if setting.type is int else float,
            metavar="N" if setting.type is int else "X",
            help=help_text.replace("%", "%%"),
        )
    commands.add_parser("demo", help="open napari on the sample, with the widgets docked")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    namespace = create_parser().parse_args(arguments)
    try:
        return _run_deblur(namespace) if namespace.command == "run" else _run_demo()
    except InputError as error:
        print_error(str(error))
        return EXIT_FAILURE
    except KeyboardInterrupt:
        print_error("Interrupted. Finished results are kept; run the same command to resume.")
        return EXIT_INTERRUPTED


def run_console_script() -> int:
    """Run `main` with a process-wide signal handler, which a library call must not install."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    return main()


def _run_deblur(namespace: argparse.Namespace) -> int:
    from .discovery import discover_jobs
    from .job import JobOptions
    from .runner import run_batch

    if namespace.jobs < 1:
        raise InputError(f"--jobs must be 1 or more, not {namespace.jobs}.")
    settings = {s.name: value for s in fields(Settings) if (value := getattr(namespace, s.name)) is not None}
    Settings(**settings)  # Reject an invalid value once, not for every photo.
    options = JobOptions(
        settings,
        image_format=namespace.format,
        flat=namespace.flat,
        overview=namespace.overview,
        save_work=namespace.save_work,
        use_embedded_depth=not namespace.no_depth_prior,
        force=namespace.force,
    )
    jobs = discover_jobs(
        namespace.photos,
        namespace.out,
        scribbles=namespace.scribbles,
        depth_prior=namespace.depth_prior,
        flat=options.flat,
        save_work=options.save_work,
    )
    successful_jobs = run_batch(jobs, options, namespace.jobs)
    if namespace.contact_sheet and successful_jobs:
        from .contact_sheet import write_contact_sheet

        write_contact_sheet(successful_jobs, namespace.out, force=options.force)
        print_status(f"Saved {namespace.out / CONTACT_SHEET}.")
    return 0 if len(successful_jobs) == len(jobs) else EXIT_FAILURE


def _run_demo() -> int:
    try:
        import qtpy  # noqa: F401
    except ImportError:
        raise InputError("The demo needs Qt, which the 'qt' extra installs: pip install pyqt6") from None
    from ..widgets.demo import run_demo

    run_demo()
    return 0
