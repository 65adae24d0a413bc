"""The sample: scikit-image's stereo motorcycle (Middlebury 2014), shaken, with scribbles."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage import data

from .model.rendering import render_shake, sample_motion

CROP = np.s_[10:490, 50:690]
STROKES = {
    1: [[(25, 40), (120, 30), (260, 45), (400, 25), (610, 40), (620, 130)], [(20, 90), (20, 230)]],
    2: [
        [(150, 165), (250, 200), (340, 190), (400, 215), (380, 290), (290, 320)],
        [(520, 290), (560, 370)],
        [(110, 260), (140, 330)],
    ],
    3: [[(20, 455), (300, 462), (620, 466)]],
}


def load_motorcycle() -> tuple[np.ndarray, np.ndarray]:
    """The sharp uint8 image, and its inverse depth from the stereo disparity."""
    left, _, disparity = data.stereo_motorcycle()
    nearest_known = ndimage.distance_transform_edt(
        ~np.isfinite(disparity), return_distances=False, return_indices=True
    )
    inverse_depth = ndimage.median_filter(disparity[tuple(nearest_known)], 3)[CROP]
    return left[CROP], inverse_depth / np.quantile(inverse_depth, 0.9)


def shaken_motorcycle() -> tuple[np.ndarray, np.ndarray]:
    """A shaken uint8 RGB scene with depth, and its uint8 scribbles."""
    sharp, inverse_depth = load_motorcycle()
    scribbles = Image.new("L", sharp.shape[1::-1])
    for label, strokes in STROKES.items():
        for stroke in strokes:
            ImageDraw.Draw(scribbles).line(stroke, label, width=7, joint="curve")
    return render_shake(
        sharp, inverse_depth, sample_motion(16, seed=3, roll=0.006), seed=0, noise=0.003
    ), np.array(scribbles)
