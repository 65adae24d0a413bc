"""Shaken photos of any size, rendered from the sample scene. They are for timing, not for judging quality."""

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import data

from napari_depthdeblur.model.rendering import render_shake, sample_motion
from napari_depthdeblur.sample import load_motorcycle

LAYER_COUNTS = (3, 8)


def render_scene(size, blur_length, seed):
    """The sharp image, the photo, the motion, the inverse depth, and scribbles for each of `LAYER_COUNTS`."""
    image, inverse_depth = load_motorcycle()
    scribbles = {count: resize_nearest(draw_scribbles(inverse_depth, count), size) for count in LAYER_COUNTS}
    sharp, motion = resize_with_texture(image, size), sample_motion(blur_length, seed)
    inverse_depth = resize_nearest(inverse_depth.astype(np.float32), size)
    return sharp, render_shake(sharp, inverse_depth, motion, seed), motion, inverse_depth, scribbles


def resize_with_texture(image, size):
    """Enlarging leaves no fine detail to blur or restore, so large images are modulated by a texture."""
    resized = np.asarray(Image.fromarray(image).resize(size, Image.Resampling.LANCZOS))
    if size[0] < 2 * image.shape[1]:
        return resized
    gravel = data.gravel().astype(np.float32)
    texture = np.pad(1 + 0.4 * (gravel - gravel.mean()) / 255, ((0, size[1]), (0, size[0])), "symmetric")
    return (resized * texture[: size[1], : size[0], None]).clip(0, 255).astype(np.uint8)


def resize_nearest(plane, size):
    return np.asarray(Image.fromarray(plane).resize(size, Image.Resampling.NEAREST))


def draw_scribbles(inverse_depth, layer_count):
    """Horizontal strokes inside `layer_count` depth bands of equal area."""
    thresholds = np.quantile(inverse_depth, np.arange(layer_count) / layer_count)
    bands = np.digitize(inverse_depth, thresholds).astype(np.uint8)
    is_interior = ndimage.morphological_gradient(bands, 7) == 0
    return bands * is_interior * (np.arange(len(bands)) % 40 < 4)[:, None]
