"""Measure what the SIMD kernels gain end to end, by substituting the tests' plain references for them.

    NUMBA_NUM_THREADS=1 python benchmarks/simd.py

The times are CPU seconds: the minimum of alternating runs, after a warm-up.
"""

import argparse
import runpy
import time
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from scenes import render_scene

from napari_depthdeblur import deblur, restore
from napari_depthdeblur.deconvolution import hqs
from napari_depthdeblur.model import blur_operator, sparse_psf
from napari_depthdeblur.motion import spectral_likelihood

references = SimpleNamespace(
    **runpy.run_path(str(Path(__file__).parents[1] / "tests/support/reference_kernels.py"))
)


def substitute_otf():
    return patch.multiple(
        spectral_likelihood,
        compute_otf_power=references.compute_otf_power,
        compute_otf_power_gradient=references.compute_otf_power_gradient,
    )


@cache
def recompile_kernel(kernel):
    """numba binds callees when it compiles, so each caller of a substituted kernel needs an uncached copy."""
    return references.compile_loop(kernel.py_func)


@contextmanager
def substitute_sparse_psf():
    callers = {
        name: recompile_kernel(getattr(sparse_psf, name)) for name in ("apply_forward", "apply_adjoint")
    }
    with (
        patch.multiple(
            sparse_psf, gather_layer=references.gather_layer, _scatter_layer=references.scatter_layer
        ),
        patch.multiple(blur_operator, gather_layer=references.gather_layer, **callers),
        patch.multiple(hqs, solve_data_step=recompile_kernel(hqs.solve_data_step), **callers),
    ):
        yield


def measure_cpu_time(task, substitute):
    with substitute():
        start = time.process_time()
        task()
        return time.process_time() - start


def create_tasks(size, blur_length):
    _, photo, motion, inverse_depth, scribbles = render_scene(size, blur_length, seed=1)
    return {
        "deblur": partial(deblur, photo, scribbles[3]),
        "restore": partial(restore, photo, motion, 1 / inverse_depth),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--size", type=int, nargs=2, default=(640, 480), metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--blur", type=int, default=17, help="the blur length in pixels")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    variants = {
        "SIMD": nullcontext,
        "model/sparse_psf.py": substitute_sparse_psf,
        "motion/otf.py": substitute_otf,
    }
    warm_up_tasks = create_tasks((128, 96), 8)
    warm_up_tasks["deblur"]()
    with substitute_sparse_psf():
        warm_up_tasks["restore"]()
    for name, task in create_tasks(tuple(options.size), options.blur).items():
        if name == "restore":
            del variants["motion/otf.py"]  # Only estimation uses it.
        runs = [[measure_cpu_time(task, s) for s in variants.values()] for _ in range(options.repeats)]
        simd_time, *reference_times = map(min, zip(*runs, strict=True))
        print(f"{name}: {simd_time:.2f} s")
        for module, seconds in zip(list(variants)[1:], reference_times, strict=True):
            print(f"  with the reference for {module}: {seconds:.2f} s, ratio {seconds / simd_time:.2f}")


if __name__ == "__main__":
    main()
