"""Random layered scenes in linear intensity, with highlights, light sources, lens softness and defocus."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import fft

from napari_depthdeblur.model.response import decode_gamma

from .imaging import (
    CANVAS_SIZE,
    apply_otf,
    filter_gaussian,
    sample_field,
    sample_log_uniform,
    sample_ramp,
    sample_rectified,
)
from .photos import SOURCE_SIZE, draw_overlay


@dataclass(frozen=True)
class SceneLayer:
    """`outline` is a field that is positive inside the layer. `defocus` is the radius of a disc."""

    linear: np.ndarray
    alpha: np.ndarray
    outline: np.ndarray
    defocus: float


def sample_zoom(rng):
    """Source pixels per canvas pixel, along x and y. Some photos are upscaled or stretched."""
    zoom = rng.uniform(1, 1.45) * (rng.uniform(0.3, 0.8) if rng.random() < 0.03 else 1)
    return zoom * rng.permutation([1, rng.uniform(0.4, 1) if rng.random() < 0.03 else 1])


def sample_photo(rng, scenes, zoom):
    """Gamma-encoded planes of one of `scenes`, with a random pose, saturation and contrast."""
    angle = rng.integers(4) * np.pi / 2 + rng.uniform(-0.5, 0.5) * (rng.random() < 0.4)
    matrix = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * zoom
    matrix[:, 0] *= rng.choice([-1, 1])
    offset = SOURCE_SIZE / 2 * (1 + 0.1 * rng.normal(size=2)) - matrix.sum(1) * CANVAS_SIZE / 2
    # A smooth image shows little of a blur, so the more detailed of two is taken.
    source = max(scenes[rng.integers(len(scenes), size=2)], key=lambda v: cv2.absdiff(v[1::8], v[::8]).mean())
    photo = cv2.warpAffine(
        np.float32(source) / 255,
        np.column_stack([matrix, offset]),
        (CANVAS_SIZE, CANVAS_SIZE),
        flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REFLECT,
    )
    photo = np.roll(photo.transpose(2, 0, 1).copy(), int(rng.random() < 0.3), 0)
    gray, contrast = photo.mean(0), min(1, rng.uniform(0.3, 5))
    photo = gray + (photo - gray) * rng.uniform(0.6, 1.4)
    return (photo * contrast + (1 - contrast) * rng.uniform(0, 0.8)).clip(0, 1)


def sample_outline(rng, photo):
    """Blobs, a corner or the shapes of `photo`, sometimes with thin branches."""
    field = sample_field(rng, 3) + sample_field(rng, 7) * rng.uniform(0, 0.8)
    field += sample_field(rng, 22) * rng.uniform(0, 0.25)
    if rng.random() < 0.4:
        shapes = filter_gaussian(np.tensordot(rng.normal(size=3), photo, 1), rng.uniform(1.5, 4))
        field = shapes / (shapes.std() + 1e-4) + 0.5 * field
    field += rng.uniform(-0.6, 0.3) - field.mean()
    if rng.random() < 0.25:
        field = np.minimum(*(2 * sample_ramp(rng) + rng.uniform(-0.3, 1) for _ in range(2)))
    if rng.random() < 0.25:
        field = np.maximum(field, 2 * (rng.uniform(0.05, 0.25) - np.abs(sample_field(rng, 5))))
    return field


def sample_lights(rng):
    """Linear emission: stars, lamps and neon."""
    sigma, shape = rng.uniform(0.6, 2.2), (CANVAS_SIZE, CANVAS_SIZE)
    if rng.random() < 0.3:
        lights = 0.6 * filter_gaussian(draw_overlay(rng, CANVAS_SIZE).prod(0), 0.5 * sigma)
    else:
        points = rng.random(shape) < sample_log_uniform(rng, 3e-5, 3e-3)
        lights = filter_gaussian(points * rng.lognormal(0, 1.2, shape), sigma) * sigma**2
    lights = lights.clip(0) * sample_log_uniform(rng, 1, 50)
    lights += filter_gaussian(lights, rng.uniform(3, 9)) * rng.uniform(0, 0.15)
    return lights * np.float32(rng.lognormal(0, rng.random(), (3, 1, 1)))


def apply_defocus(planes, radius):
    offsets = fft.fftfreq(CANVAS_SIZE, 1 / CANVAS_SIZE)
    disc = np.float32(radius + 0.5 - np.hypot(offsets[:, None], offsets)).clip(0, 1)
    return apply_otf(planes, fft.rfft2(disc / disc.sum())) if radius else planes


def sample_layers(rng, scenes, layer_count, gamma):
    """`SceneLayer`s from far to near. The farthest is opaque."""
    zoom, photos = sample_zoom(rng), []
    for _ in range(layer_count):
        photos.append(photos[-1] if photos and rng.random() < 0.2 else sample_photo(rng, scenes, zoom))
    if layer_count > 1 and rng.random() < 0.12:  # A textureless background.
        photos[0] = (photos[0].mean((1, 2), keepdims=True) * (1 + 0.1 * sample_field(rng, 2))).clip(0, 1)
    exposure = min(1, sample_log_uniform(rng, 0.35, 10))
    highlight_gain, lights = sample_log_uniform(rng, 0.2, 8) * (rng.random() < 0.3), 0
    if rng.random() < 0.09:
        lights = sample_lights(rng)
        if rng.random() < 0.3:  # A night sky.
            photos = [0 * photo + 0.3 * photo.mean((1, 2), keepdims=True) for photo in photos]
            highlight_gain = 0
    softness = sample_rectified(rng, -0.7, 1.0) + (rng.random() < 0.06) * rng.uniform(0, 1.6)
    shared_defocus, layers = (rng.random() < 0.02) * rng.uniform(1.5, 6), []
    for index, photo in enumerate(photos):
        peak = photo.max(0)
        highlights = (8 * (peak / max(peak.max(), 0.2) - 0.875)).clip(0, 1) ** 2
        linear = decode_gamma(photo * exposure, gamma) + lights
        linear += highlight_gain * highlights * decode_gamma(photo, gamma)
        if highlight_gain and rng.random() < 0.3:  # Windows and sky, with veiling glare.
            windows = np.float32(sample_outline(rng, photo) > 0.6) * (1 + highlight_gain)
            linear += filter_gaussian(windows, 0.6) + rng.uniform(0, 0.06) * filter_gaussian(windows, 8)
        is_defocused = layer_count > 1 and rng.random() < (0.02 if index else 0.06)
        defocus = max(shared_defocus, is_defocused * rng.uniform(1.5, 8))
        outline = alpha = np.ones_like(peak)
        if index:
            outline = sample_outline(rng, photo)
            alpha = (outline / (np.hypot(*np.gradient(outline)) + 1e-4) + 0.5).clip(0, 1)
            alpha = filter_gaussian(alpha, np.hypot(softness, defocus / 2)).clip(0, 1)
        linear = filter_gaussian(apply_defocus(linear, defocus), softness).clip(1e-4)
        layers.append(SceneLayer(linear, alpha, outline, defocus))
    return layers
