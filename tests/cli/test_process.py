"""The command as a separate process: imports, terminals, pipes and signals."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
import pytest

COMMAND = [sys.executable, "-m", "napari_depthdeblur"]
TIMEOUT_SECONDS = 60
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs named pipes and terminals")


def list_imported_modules(*arguments):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
    report = subprocess.run(command, capture_output=True, text=True).stderr
    modules = {line.split("|")[-1].strip() for line in report.splitlines()}
    assert "napari_depthdeblur.cli" in modules
    return modules


def test_help_skips_and_errors_import_no_numerical_code(run_command, create_photo, deblur_calls):
    create_photo("a.png")
    run_command("a.png", "--out", "out")
    Path("invalid.png").write_text("not an image")
    assert "numpy" not in list_imported_modules("--help")
    for name in ("a.png", "invalid.png"):
        assert not {"cv2", "numba", "scipy", "napari"} & list_imported_modules("run", name, "--out", "out")


@posix_only
def test_a_terminal_shows_a_progress_bar_with_the_literal_name(create_photo):
    create_photo("[bold]a.png")
    controller, terminal = os.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120", "PYTHONUTF8": "1"}
    command = [*COMMAND, "run", "[bold]a.png", "--out", "out"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=environment) as process:
        os.close(terminal)
        terminal_output = b""
        with suppress(OSError), open(controller, "rb", buffering=0) as stream:
            while chunk := stream.read(4096):
                terminal_output += chunk
        assert b"saved in out" in process.stdout.read()
    assert b"[bold]a.png" in terminal_output and "━".encode() in terminal_output


@pytest.mark.parametrize("closes_stderr", [False, True])
def test_a_closed_pipe_does_not_stop_the_batch(run_command, create_photo, deblur_calls, closes_stderr):
    create_photo("in/a.png")
    run_command("in", "--out", "out")
    Path("in/b.png").write_text("not an image")
    create_photo("in/c.png")
    read_end, write_end = os.pipe()
    os.close(read_end)
    stderr = write_end if closes_stderr else subprocess.PIPE
    process = subprocess.run([*COMMAND, "run", "in", "--out", "out"], stdout=write_end, stderr=stderr)
    os.close(write_end)
    assert process.returncode == 1 and Path("out/c/restored.png").exists()
    assert closes_stderr or len(process.stderr.splitlines()) == 1


def test_temporary_files_of_a_killed_run_are_removed(run_command, create_photo, deblur_calls):
    create_photo("a.png")
    run_command("a.png", "--out", "out")
    script = (
        "import os, pathlib; from napari_depthdeblur.io.filesystem import write_atomically\n"
        "with write_atomically(pathlib.Path('out/depth.tif')), write_atomically(pathlib.Path('out/b.png')):\n"
        "    os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", script])
    assert len(list(Path("out").glob(".*.part"))) == 2
    run_command("a.png", "--out", "out")
    (unrelated,) = Path("out").glob(".*.part")  # Another process might still be writing this one.
    os.utime(unrelated, (0, 0))
    run_command("a.png", "--out", "out")
    assert not unrelated.exists()


def start_blocked_run(*options):
    """Start a run whose photos are named pipes, so that it blocks in the middle of a job."""
    for name in ("a.png", "b.png"):
        os.mkfifo(name)
    command = [*COMMAND, "run", "a.png", "b.png", "missing.png", "--out", "out", *options]
    # A background shell ignores SIGINT, and its children would inherit that.
    reset_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, start_new_session=True, preexec_fn=reset_sigint
    )


def list_workers(process):
    return [child for child in psutil.Process(process.pid).children() if "spawn_main" in str(child.cmdline())]


@posix_only
@pytest.mark.parametrize("worker_count", [1, 2])
def test_ctrl_c_prints_one_line_and_leaves_no_process(worker_count):
    process = start_blocked_run("--jobs", str(worker_count))
    with open("a.png", "wb"), open("b.png" if worker_count == 2 else os.devnull, "wb"):
        workers = list_workers(process)
        os.killpg(process.pid, signal.SIGINT)
        errors = process.communicate(timeout=TIMEOUT_SECONDS)[1].splitlines()
    assert process.returncode == 130 and len(errors) == 1 and "Interrupted" in errors[0]
    assert not any(worker.is_running() for worker in workers) and not Path("out").exists()


@posix_only
def test_a_killed_worker_fails_only_its_own_job():
    process = start_blocked_run("--jobs", "2")
    with open("a.png", "wb"), open("b.png", "wb"):
        for worker in list_workers(process):
            worker.kill()
        errors = process.communicate(timeout=TIMEOUT_SECONDS)[1]
    assert errors.count("process died") == 2 and "missing.png: Cannot read it" in errors
