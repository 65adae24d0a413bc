"""Run the ONNX files of this package with OpenCV."""

from collections import defaultdict
from pathlib import Path
from queue import Empty, SimpleQueue

import cv2
import numpy as np

from .._utils.jit import jit
from .._utils.threads import get_thread_count

STRIDE = 32
WEIGHT_DIRECTORY = Path(__file__).parent
REUSED_NETWORKS = ("edges", "restoration")  # The others run seldom, and would keep hundreds of megabytes.

# A network holds its buffers, so a thread takes one for the duration of a call.
_idle_networks: dict[Path, SimpleQueue[cv2.dnn.Net]] = defaultdict(SimpleQueue)


def run_network(name: str, **inputs: np.ndarray) -> list[np.ndarray]:
    """The outputs of `name`.onnx, in the order of `training/export.py`. Arrays are NCHW."""
    path = WEIGHT_DIRECTORY / f"{name}.onnx"
    try:
        network = _idle_networks[path].get_nowait()
    except Empty:
        cv2.setNumThreads(get_thread_count())
        network = cv2.dnn.readNetFromONNX(np.fromfile(path, np.uint8))
    for key, values in inputs.items():
        network.setInput(np.ascontiguousarray(values, np.float32), key)
    outputs = list(network.forward(network.getUnconnectedOutLayersNames()))
    if name in REUSED_NETWORKS:
        _idle_networks[path].put(network)
    return outputs


def pad_to_stride(planes: np.ndarray) -> np.ndarray:
    """The last two axes, padded to the multiple of `STRIDE` that the networks need."""
    return np.pad(
        planes, [(0, 0)] * (planes.ndim - 2) + [(0, -n % STRIDE) for n in planes.shape[-2:]], "edge"
    )


def shuffle_pixels(channels: np.ndarray) -> np.ndarray:
    """(..., C, 2H, 2W) from (..., 4C, H, W), as PyTorch's `pixel_shuffle`."""
    *batch, count, height, width = channels.shape
    planes = np.empty((*batch, count // 4, 2 * height, 2 * width), np.float32)
    for corner in range(4):
        planes[..., corner // 2 :: 2, corner % 2 :: 2] = channels[..., corner::4, :, :]
    return planes


def pack_features(fine: np.ndarray, coarse: np.ndarray) -> np.ndarray:
    """One half-size input from full-size details (..., C, 2H, 2W), which it compresses, and `coarse` maps."""
    count = 4 * fine.shape[-3]
    features = np.empty((*coarse.shape[:-3], count + coarse.shape[-3], *coarse.shape[-2:]), np.float32)
    _compress_and_unshuffle(
        np.ascontiguousarray(fine, np.float32).reshape(-1, *fine.shape[-3:]),
        features.reshape(-1, *features.shape[-3:]),
    )
    features[..., count:, :, :] = coarse
    return features


@jit
def _compress_and_unshuffle(fine: np.ndarray, features: np.ndarray) -> None:
    """The arcsinh of `fine`, within 1% up to 50, by Borchardt's algorithm: numba cannot vectorise a log."""
    row, one, half = np.empty(fine.shape[3], np.float32), np.float32(1), np.float32(0.5)
    for item, channel, y in np.ndindex(fine.shape[:3]):
        values = fine[item, channel, y]
        for x in range(len(row)):
            first = np.sqrt(half + half * np.sqrt(one + values[x] * values[x]))
            second = np.sqrt(half + half * first)
            row[x] = np.float32(6) * values[x] / (first * (one + first + np.float32(4) * second))
        corner = 4 * channel + 2 * (y % 2)
        even, odd = features[item, corner, y // 2], features[item, corner + 1, y // 2]
        for x in range(len(even)):
            even[x], odd[x] = row[2 * x], row[2 * x + 1]


def compute_sigmoid(values: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * values)  # Vectorised, unlike scipy.special.expit.
