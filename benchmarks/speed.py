"""Time `deblur` on rendered scenes or on photo files, and a peer command in the same run.

    python benchmarks/speed.py small medium --peer 'l0 {kernel} {input} {output}'
    python benchmarks/speed.py first.jpg second.png --scribbles '{stem}-scribbles.png'

Each input runs in a process of its own, so that the peak memory is that input's.
"""

import argparse
import multiprocessing
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import napari_depthdeblur as api

# (width, height), and the blur length in pixels
SIZES = {
    "small": ((640, 480), 17),
    "medium": ((1376, 1088), 45),
    "12mp": ((4000, 3000), 130),
    "50mp": ((8192, 6144), 150),
}
COMMAND = [sys.executable, "-m", "napari_depthdeblur"]


@dataclass(frozen=True)
class Case:
    """Only rendered scenes have `sharp_path` and `eight_layer_path`."""

    output_directory: Path
    photo_path: Path
    scribbles_path: Path | None
    blur_length: int | None
    sharp_path: Path | None = None
    eight_layer_path: Path | None = None

    def read_inputs(self):
        photo = api.read_photo(self.photo_path)
        return photo, self.scribbles_path and api.read_scribbles(self.scribbles_path, photo)


def time_call(function, *arguments, **options):
    start = time.perf_counter()
    value = function(*arguments, **options)
    return time.perf_counter() - start, value


def time_command(command, **options):
    return time_call(subprocess.run, command, check=True, stdout=subprocess.DEVNULL, **options)[0]


def run_in_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def write_scene(directory, size, blur_length, seed):
    from scenes import render_scene  # Only in the child: a parent's peak memory is inherited.

    sharp, photo, _, _, scribbles = render_scene(size, blur_length, seed)
    images = {"blurred": photo, "scribbles-3": scribbles[3], "sharp": sharp, "scribbles-8": scribbles[8]}
    paths = [directory / f"{name}.png" for name in images]
    for path, image in zip(paths, images.values(), strict=True):
        api.write_photo(path, image)
    return Case(directory, *paths[:2], blur_length, *paths[2:])


def create_case(name, directory, options):
    directory.mkdir(parents=True, exist_ok=True)
    if name in SIZES:
        size, blur_length = SIZES[name]
        return run_in_process(write_scene, directory, size, options.blur or blur_length, options.seed)
    path = Path(name)
    scribbles_path = options.scribbles and path.parent / options.scribbles.format(stem=path.stem)
    return Case(directory, path, scribbles_path, options.blur)


def describe_result(case, photo, result):
    if case.sharp_path is None:
        return result.verdict
    interior = (slice(case.blur_length, -case.blur_length),) * 2
    sharp = api.read_photo(case.sharp_path)[interior].astype(np.float32)
    before, after = (np.mean((image[interior] - sharp) ** 2) for image in (photo, result.restored))
    return f"gain {10 * np.log10(before / after):.2f} dB"


def get_peak_megabytes():
    return (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    )


def measure_tasks(case, warm_up_case, options):
    """The seconds and a remark for each task, and the estimated blur length."""
    photo, scribbles = warm_up_case.read_inputs()
    api.deblur(photo, scribbles if case.scribbles_path else None)
    photo, scribbles = case.read_inputs()
    times = []
    for _ in range(options.repeats):
        result = None  # The previous result must not count towards this call's memory.
        seconds, result = time_call(api.deblur, photo, scribbles)
        times.append(seconds)
    remark = f"{photo.shape[1]} x {photo.shape[0]}, peak memory {get_peak_megabytes():.0f} MB"
    timings = {"deblur": (float(np.median(times)), f"{remark}, {describe_result(case, photo, result)}")}
    for name, task in create_other_tasks(case, photo, scribbles, result).items() if options.all else ():
        seconds, value = time_call(task)
        timings[name] = seconds, describe_result(case, photo, value) if isinstance(value, api.Result) else ""
    return timings, max(layer.blur for layer in result.estimate.layers)


def create_other_tasks(case, photo, scribbles, result):
    from napari_depthdeblur.pipeline import preview_partition

    work_path, tasks = case.output_directory / "work.depthdeblur", {}
    if scribbles is not None:
        tasks["without scribbles"] = lambda: api.deblur(photo)
        tasks["live partition"] = lambda: preview_partition(photo.image, scribbles)
    if case.eight_layer_path:
        tasks["eight layers"] = lambda: api.deblur(photo, case.eight_layer_path)
    return tasks | {
        "first preview": lambda: any(step.preview is not None for step in api.deblur_steps(photo, scribbles)),
        "adjusting the strength": lambda: result.adjust(photo, api.Settings(strength=2)),
        "restoring again": lambda: api.restore_again(photo, result.estimate),
        "replay, 16 frames": lambda: result.replay(16),
        "reading the inputs": case.read_inputs,
        "writing the result": lambda: api.write_result(
            case.output_directory / "result", photo, result, force=True
        ),
        "saving work": lambda: api.save_work(work_path, api.Work(photo, scribbles, result.settings, result)),
        "loading work": lambda: api.load_work(work_path),
    }


def build_command(case):
    scribbles = ["--scribbles", case.scribbles_path] if case.scribbles_path else []
    return [
        *COMMAND,
        "run",
        case.photo_path,
        *scribbles,
        "--out",
        case.output_directory / "command",
        "--force",
    ]


def build_peer_command(template, case, blur_length):
    output_path, kernel_size = case.output_directory / "peer.png", (round(blur_length) + 2) | 1
    return [
        word.format(input=case.photo_path, output=output_path, kernel=kernel_size)
        for word in shlex.split(template)
    ]


def print_timing(task, seconds, remark=""):
    print(f"  {task:24}{seconds:8.2f} s  {remark}".rstrip(), flush=True)


def run_benchmarks(options, root):
    (root / "warm-up").mkdir(parents=True, exist_ok=True)
    warm_up_case = run_in_process(write_scene, root / "warm-up", (320, 240), 12, options.seed + 1)
    for index, name in enumerate(options.inputs):
        print(name)
        case = create_case(name, root / f"{index}-{Path(name).stem}", options)
        timings, estimated_length = run_in_process(measure_tasks, case, warm_up_case, options)
        for task, timing in timings.items():
            print_timing(task, *timing)
        deblur_time = timings["deblur"][0]
        if options.peer:
            seconds = time_command(
                build_peer_command(options.peer, case, case.blur_length or estimated_length)
            )
            print_timing("peer", seconds, f"deblur / peer = {deblur_time / seconds:.2f}")
        if options.all:
            seconds = time_command(build_command(case))
            print_timing("depthdeblur run", seconds, f"{seconds - deblur_time:+.2f} s over the warm call")
    print("Start-up")
    print_timing("depthdeblur --help", time_command([*COMMAND, "--help"]))
    if options.first_run:
        with tempfile.TemporaryDirectory() as cache_directory:
            environment = os.environ | {"NUMBA_CACHE_DIR": cache_directory}
            print_timing("first run, 320 x 240", time_command(build_command(warm_up_case), env=environment))


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("inputs", nargs="+", help=f"photo files, or sizes to render: {', '.join(SIZES)}")
    add("--scribbles", help="the scribbles' path from each photo's directory, in which {stem} is the photo's")
    add("--peer", help="a command with {input}, {output} and {kernel}, an odd kernel size")
    add("--all", action="store_true", help="also time the other tasks and the command")
    add("--first-run", action="store_true", help="also time the command with an empty JIT cache")
    add("--repeats", type=int, default=1, help="report the median of this many deblur() calls")
    add("--blur", type=int, help="the blur length in pixels, instead of the size's or the estimated one")
    add("--seed", type=int, default=1, help="the seed of the rendered motion")
    add("--keep", type=Path, help="keep the images in this directory")
    options = parser.parse_args()
    for name in options.inputs:
        if name not in SIZES and not Path(name).is_file():
            parser.error(f"{name} is neither a file nor one of {', '.join(SIZES)}")
    return options


if __name__ == "__main__":
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as temporary_directory:
        run_benchmarks(arguments, arguments.keep or Path(temporary_directory))
