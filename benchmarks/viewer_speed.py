"""Time the waits in a real napari window, and measure growth in memory and threads over repeated runs.

    python benchmarks/viewer_speed.py [--size 4000 3000] [--rounds 50]

The photo is the sample, resized to `--size`. Without a screen, prefix the command with `xvfb-run -a`.
"""

import argparse
import os
import tempfile
import time
from itertools import pairwise

import numpy as np
import psutil
from PIL import Image
from qtpy.QtCore import QEventLoop, QThreadPool, QTimer
from qtpy.QtWidgets import QApplication


def measure_seconds(action, is_done=lambda: True):
    """Time from the start of `action` until `is_done()`, with the event loop running."""
    loop, timer, start = QEventLoop(), QTimer(interval=5), time.perf_counter()
    timer.timeout.connect(lambda: is_done() and loop.quit())
    action()
    timer.start()
    loop.exec()
    timer.stop()
    return time.perf_counter() - start


def print_measurement(name, value, unit="s"):
    print(f"{name:<44}{value:8.2f} {unit}", flush=True)


def main(size, round_count):
    import napari

    from napari_depthdeblur.widgets.deblur_widget import open_docks

    viewer = napari.Viewer()
    measure_seconds(QApplication.processEvents)
    print_measurement("open both docks", measure_seconds(lambda: open_docks(viewer)))
    deblur = open_docks(viewer)
    partition, session, rng = deblur.partition, deblur.session, np.random.default_rng(0)
    run, stop = deblur.deblur_button.native.click, deblur.stop_button.native.click

    def is_idle():
        return not (session.runner.is_busy or deblur.updater.is_busy or partition.updater.is_busy)

    def has_preview():
        return session.state.outputs.get("preview") is not None or is_idle()

    def has_no_workers():
        return QThreadPool.globalInstance().activeThreadCount() == 0

    def paint():
        session.state.scribbles.paint(rng.random(2) * session.state.scribbles.data.shape, 1)

    def undo():
        session.state.scribbles.undo()

    print_measurement("open the sample", measure_seconds(partition.sample_button.native.click, is_idle))
    if size:
        image, scribbles = session.state.photo.data, session.state.scribbles.data
        viewer.layers.clear()
        viewer.add_image(np.array(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC)))
        viewer.add_labels(np.array(Image.fromarray(scribbles).resize(size, Image.Resampling.NEAREST)))
        measure_seconds(QApplication.processEvents, is_idle)
    durations = [measure_seconds(action, is_idle) for action in [paint, undo] * 3]
    print_measurement("partition after a stroke (median of 6)", np.median(durations))

    print_measurement("first preview", measure_seconds(run, has_preview))
    print_measurement("Stop, until the thread has ended", measure_seconds(stop, has_no_workers))
    tick_times, timer = [], QTimer(interval=10)
    timer.timeout.connect(lambda: tick_times.append(time.perf_counter()))
    timer.start()
    print_measurement("whole run", measure_seconds(run, is_idle))
    timer.stop()
    print_measurement("longest pause of the window in that run", max(b - a for a, b in pairwise(tick_times)))

    strength, redraws = deblur.settings_form.boxes["strength"].native, []
    session.state.outputs.get("restored").events.set_data.connect(redraws.append)
    print_measurement("strength, whole photo in view", measure_seconds(strength.stepUp, is_idle))
    deblur.views.zoom_button.native.click()
    redraws.clear()
    print_measurement("strength at 100%, until the redraw", measure_seconds(strength.stepUp, lambda: redraws))
    measure_seconds(QApplication.processEvents, is_idle)
    for view in ("split", "depth", "confidence", "segments", "blur", "residual", "replay"):
        print_measurement(
            f"show the {view}", measure_seconds(deblur.views.buttons[view].native.click, is_idle)
        )

    process, usage = psutil.Process(), []
    for _ in range(round_count):
        measure_seconds(run, has_preview)
        measure_seconds(stop, has_no_workers)
        partition.brushes.color_buttons[1].native.click()
        measure_seconds(paint, is_idle)
        viewer.layers.remove(session.state.outputs.get("partition"))
        measure_seconds(undo, is_idle)
        usage.append((process.memory_info().rss / 1e6, process.num_threads()))
    if round_count >= 10:
        memory, thread_count = np.median(usage[-5:], axis=0) - np.median(usage[5:10], axis=0)
        print_measurement(f"growth in memory, round 10 to {round_count}", memory, "MB")
        print_measurement(f"growth in threads, round 10 to {round_count}", thread_count, "")
    viewer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", type=int, nargs=2, metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--rounds", type=int, default=50, help="of run, stop, paint and delete")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        os.environ["NAPARI_CONFIG"] = f"{directory}/settings.yaml"  # napari's defaults, not this user's.
        main(arguments.size, arguments.rounds)
