"""A camera's processing of gamma-encoded planes: noise, clipping, tone curve, sharpening and JPEG."""

import io

import cv2
import numpy as np
from PIL import Image

from napari_depthdeblur.conversion import MAX_VALUE

from .imaging import CANVAS_SIZE, filter_gaussian, sample_log_uniform
from .photos import draw_overlay


def sample_filtered_noise(rng, shape, correlation):
    """White, or spatially correlated as a camera's noise reduction leaves it, and then more so in chroma."""
    noise = rng.standard_normal(shape, np.float32)
    luma = noise.mean(0)
    chroma = filter_gaussian(noise - luma, correlation * rng.uniform(1, 3)) * (1 + correlation)
    return filter_gaussian(luma, correlation) + chroma * min(1, rng.uniform(0, 3))


def sample_demosaiced_noise(rng, shape):
    """A Bayer sensor's noise, after white balance, demosaicing and a colour matrix."""
    gains = np.tile([[rng.uniform(1, 1.6), 1], [1, rng.uniform(1, 1.8)]], np.array(shape[1:]) // 2)
    mosaic = np.float32(gains * rng.standard_normal(shape[1:]))
    method = rng.choice([cv2.COLOR_BayerRG2RGB, cv2.COLOR_BayerRG2RGB_EA])
    noise = np.float32(cv2.cvtColor(np.uint16(30_000 + 2000 * mosaic), method).transpose(2, 0, 1)) / 2000 - 15
    # Better demosaicing shares the finest detail between the channels, and leaves some of it in chroma.
    noise += rng.uniform(0, 0.8) * (mosaic - filter_gaussian(mosaic, 0.8))
    noise += rng.uniform(0, 0.5) * rng.standard_normal(shape, np.float32)
    return noise + rng.uniform(-0.3, 0.5) * (noise - noise.mean(0))


def add_noise(rng, planes):
    """Signal-dependent noise."""
    if len(planes) == 3 and rng.random() < 0.3:
        noise, level = sample_demosaiced_noise(rng, planes.shape), sample_log_uniform(rng, 0.005, 0.018)
    else:
        correlation = rng.uniform(0.4, 1.2) * (rng.random() < 0.5)
        noise = sample_filtered_noise(rng, planes.shape, correlation)
        level = sample_log_uniform(rng, 0.0018, 0.011) * (1 + correlation)
    level += (rng.random() < 0.08) * rng.uniform(0, 0.025)
    return planes + noise / noise.std() * level * (2 * planes.clip(0, 1) + 0.2) ** rng.uniform(-0.5, 0.5)


def compress_jpeg(planes, quality):
    pixels = np.uint8(np.rint(planes.clip(0, 1) * 255)).transpose(1, 2, 0)
    Image.fromarray(pixels.squeeze()).save(file := io.BytesIO(), "JPEG", quality=int(quality))
    return np.atleast_3d(Image.open(file)).transpose(2, 0, 1) / np.float32(255)


def develop_photo(rng, blurry, sharp, overlay_probability):
    """The stored photo, `sharp` with the same tone curve and sharpening, and the mask of static overlays."""
    max_value = MAX_VALUE if rng.random() < 0.05 else 1
    curve = rng.uniform(-0.1, 0.55) * (rng.random() < 0.3)
    amount, sigma = (rng.random() < 0.2) * rng.uniform(0, 1.1), rng.uniform(0.7, 1.6)

    def enhance_planes(planes):
        clipped = planes.clip(0, 1)
        toned = clipped - curve * np.sin(2 * np.pi * clipped) / (2 * np.pi)
        return planes - clipped + toned + amount * (toned - filter_gaussian(toned, sigma))

    blurry, opacity = enhance_planes(add_noise(rng, blurry).clip(0, max_value)), np.zeros_like(blurry[0])
    if rng.random() < overlay_probability:
        gray, opacity = draw_overlay(rng, CANVAS_SIZE)
        tint = 1 - rng.random((len(blurry), 1, 1), np.float32) * (rng.random() < 0.3)
        blurry += opacity * (gray * tint - blurry)
    if max_value == 1 and rng.random() < 0.25:
        blurry = compress_jpeg(blurry, rng.integers(20, 85) if rng.random() < 0.1 else rng.integers(65, 97))
    blurry = blurry.clip(0, max_value)
    if rng.random() < 0.8:
        blurry = np.rint(blurry * 255) / 255
    return blurry, enhance_planes(sharp).clip(0, MAX_VALUE), opacity >= 0.1
