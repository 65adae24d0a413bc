"""Render cases from a directory of sharp photos: render_cases.py PHOTOS OUTPUT_DIRECTORY COUNT [SEED].

The renderer shares no code with the package or with the training simulator. It warps each layer to each pose,
composites the views and averages them. Every third scene has a textureless backdrop, and every fifth is flat.
"""

import json
import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps
from scipy import ndimage

SHAPE, MARGIN, POSE_COUNT = (360, 480), 32, 64


def sample_curve(rng, speeds, dimension_count):
    """A damped random walk of the velocity, centred and of unit extent."""
    velocity = ndimage.gaussian_filter1d(
        rng.normal(size=(POSE_COUNT, dimension_count)), rng.uniform(5, 14), 0
    )
    curve = (velocity * speeds[:, None]).cumsum(0)
    return (curve - curve.mean(0)) / np.ptp(curve, axis=0).max()


def sample_path(rng, extent, is_flat):
    """Half of the hands rest and then accelerate, which gives a bright point with a faint tail."""
    speeds = np.exp(rng.choice([0, rng.uniform(1, 3)]) * np.linspace(-1, 0, POSE_COUNT))
    pan_fraction = 1 if is_flat else rng.choice([0, 0.3])
    return {
        "shift": sample_curve(rng, speeds, 2) * extent * (1 - pan_fraction),
        "pan": sample_curve(rng, speeds, 2) * extent * pan_fraction,
        "roll": sample_curve(rng, speeds, 1)[:, 0] * rng.uniform(0, 0.012),
    }


def sample_alphas(rng, shape):
    """A background and two layers of rounded shapes. Each is visible in at least 15% of the image."""
    while True:
        fields = [
            cv2.resize(rng.normal(size=(3, 4)), shape[::-1], interpolation=cv2.INTER_CUBIC) for _ in range(2)
        ]
        alphas = [np.ones(shape)] + [
            ((f - np.quantile(f, q)) * 80 + 0.5).clip(0, 1) for f, q in zip(fields, (0.55, 0.72), strict=True)
        ]
        labels = np.max([(alpha > 0.5) * (index + 1) for index, alpha in enumerate(alphas)], 0)
        if np.bincount(labels[MARGIN:-MARGIN, MARGIN:-MARGIN].ravel(), minlength=4)[
            1:
        ].min() > 0.15 * np.prod(SHAPE):
            return np.float32(alphas), labels.astype(np.uint8)


def render_view(layers, inverse_depths, shift, pan, roll):
    height, width = layers[0].shape[:2]
    view = 0
    for layer, inverse_depth in zip(layers, inverse_depths, strict=True):
        transform = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), -np.degrees(roll), 1)
        transform[:, 2] += inverse_depth * shift + pan
        warped = cv2.warpAffine(
            layer, transform, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
        )
        view = warped[..., :3] + (1 - warped[..., 3:]) * view
    return view


def render_case(rng, photo_paths, index):
    shape, is_flat = tuple(length + 2 * MARGIN for length in SHAPE), index % 5 == 4
    photos = [
        ImageOps.fit(Image.open(path).convert("RGB"), shape[::-1], Image.Resampling.LANCZOS)
        for path in rng.choice(photo_paths, 3, replace=False)
    ]
    colors = np.float32(photos) / 255
    if index % 3 == 0 and not is_flat:
        colors[0] = colors[0].mean((0, 1))
    alphas, labels = sample_alphas(rng, shape)
    exposure, softness = rng.choice([1, 1, 0.15]), rng.choice([0, 0.5, 0.9])
    layers = np.concatenate(
        [exposure * colors**2.2 * alphas[..., None], alphas[..., None]], 3, dtype=np.float32
    )
    layers = ndimage.gaussian_filter(layers, softness, axes=(1, 2))
    inverse_depths, extent = np.array([rng.uniform(0.1, 0.3), rng.uniform(0.45, 0.7), 1]), rng.uniform(10, 26)
    path = sample_path(rng, extent, is_flat)
    blurry = (
        sum(render_view(layers, inverse_depths, *pose) for pose in zip(*path.values(), strict=True))
        / POSE_COUNT
    )
    noise = ndimage.gaussian_filter(rng.normal(size=blurry.shape), rng.choice([0, 0.7]), axes=(0, 1))
    blurry = blurry.clip(0) ** (1 / 2.2) + noise / noise.std() * rng.uniform(0.003, 0.01)
    sharp = render_view(layers, inverse_depths, np.zeros(2), np.zeros(2), 0).clip(0) ** (1 / 2.2)
    interior = ndimage.minimum_filter(labels, 25) == ndimage.maximum_filter(labels, 25)
    images = {
        "blurry": np.rint(blurry.clip(0, 1) * 255).astype(np.uint8),
        "sharp": np.rint(sharp.clip(0, 1) * 255).astype(np.uint8),
        "layers": labels,
        "scribbles": np.uint8([0, *rng.permutation(3) + 1])[
            labels * interior * (np.indices(shape).sum(0) % 110 < 5)
        ],
        "nearness": (inverse_depths[labels - 1] * 2**15).astype(np.uint16),
    }
    facts = {
        "kind": "turning" if is_flat else "handheld",
        "extent": extent,
        "border": 24,
        "path": {k: v.tolist() for k, v in path.items()},
    }
    return {name: image[MARGIN:-MARGIN, MARGIN:-MARGIN] for name, image in images.items()}, facts


def main(photo_directory, output_directory, count, seed=0):
    photo_paths = sorted(Path(photo_directory).iterdir())
    for index in range(int(count)):
        images, facts = render_case(np.random.default_rng([int(seed), index]), photo_paths, index)
        directory = (
            Path(output_directory) / ("fresh-flat" if facts["kind"] == "turning" else "fresh") / f"{index:02}"
        )
        directory.mkdir(parents=True, exist_ok=True)
        (directory / "case.json").write_text(json.dumps(facts))
        for name, image in images.items():
            Image.fromarray(image).save(directory / f"{name}.png")


if __name__ == "__main__":
    main(*sys.argv[1:])
