"""Seeded scenes with ground truth. The renderer shares no code with the product's blur operator or priors."""

from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from scipy import ndimage
from scipy.interpolate import CubicSpline
from skimage import data, registration

from napari_depthdeblur import Estimate, Layer, Motion
from napari_depthdeblur.conversion import normalize_image
from napari_depthdeblur.estimation.survey import survey_photo
from napari_depthdeblur.motion.hypothesis import Hypothesis

POSE_COUNT = 48


@dataclass(frozen=True)
class Scene:
    """Label `n` of `labels` and `scribbles` lies at `inverse_depths[n - 1]`. Arrays are read-only."""

    photo: np.ndarray
    sharp: np.ndarray
    motion: Motion
    labels: np.ndarray
    inverse_depths: np.ndarray

    @property
    def depth(self):
        return 1 / self.inverse_depths[self.labels - 1]

    @property
    def mattes(self):
        return np.float32(self.labels == np.unique(self.labels)[:, None, None])

    @property
    def scribbles(self):
        """A sparse grid of vertical strokes, away from the boundaries."""
        is_interior = ndimage.morphological_gradient(self.labels, 21) == 0
        return self.labels * is_interior * (np.arange(self.labels.shape[1]) % 40 // 3 == 6)

    @property
    def hypothesis(self):
        return Hypothesis(self.motion, self.inverse_depths, is_ordered=True)

    def create_estimate(self, **changes):
        """The ground truth as an `Estimate`."""
        zero, one = np.zeros((1, 1), np.float32), np.ones((1, 1), np.float32)
        layers = tuple(
            Layer(index + 1, 1 / float(inverse), 0.9, float(length), np.array([inverse]), one[0], zero, one)
            for index, (inverse, length) in enumerate(
                zip(self.inverse_depths, self.hypothesis.lengths, strict=True)
            )
        )
        return replace(
            Estimate(self.motion, self.labels, layers, 0.004, np.zeros(0), True, "", 0.0), **changes
        )


@cache
def create_texture(height=180, width=240, seed=0):
    """A uint8 RGB dead-leaves image: edges everywhere, in every direction."""
    rng, image = np.random.default_rng(seed), np.full((2 * height, 2 * width, 3), 128, np.uint8)
    for radius in np.sort(5 / rng.uniform(0.07, 1, height * width // 40))[::-1]:
        center = int(rng.integers(2 * width)), int(rng.integers(2 * height))
        cv2.circle(image, center, int(radius), (rng.uniform(50, 200) + rng.uniform(-25, 25, 3)).tolist(), -1)
    return _freeze(cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA))


def load_portrait():
    return _freeze(data.astronaut()[20:220, 120:340])


def create_motion(shift=0.0, pan=0.0, roll=0.0, seed=0, weights=None):
    """Splines through random knots. `shift` and `pan` are extents in pixels, and `roll` in radians."""
    knots = np.random.default_rng(seed).normal(size=(5, 5)).cumsum(0)
    poses = CubicSpline(np.linspace(0, 1, 5), knots)(np.linspace(0, 1, POSE_COUNT))
    for columns, extent in ((np.s_[:2], shift), (np.s_[2:4], pan), (np.s_[4:], roll)):
        poses[:, columns] *= extent / np.ptp(poses[:, columns], axis=0).max()
    weights = np.ones(POSE_COUNT) if weights is None else weights
    weights = weights / weights.sum()
    return Motion.from_poses(poses - weights @ poses, weights, gamma=2.2)


def decode_srgb(values):
    return np.where(values < 0.04045, values / 12.92, ((values.clip(0) + 0.055) / 1.055) ** 2.4)


def encode_srgb(linear):
    return np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear.clip(0) ** (1 / 2.4) - 0.055)


def average_warps(linear, motion, inverse_depth=1.0):
    """The mean over the poses of rigidly warped layers, one per distinct inverse depth, nearer on top."""
    linear, (height, width) = np.atleast_3d(linear).astype(np.float32), linear.shape[:2]
    inverse_depth, total = np.broadcast_to(inverse_depth, (height, width)), np.zeros_like(linear)
    for shift, pan, roll, weight in zip(motion.shift, motion.pan, motion.roll, motion.weights, strict=True):
        view = None
        for level in np.unique(inverse_depth):
            matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), -np.degrees(roll), 1)
            matrix[:, 2] += level * shift + pan
            color, alpha = (
                np.atleast_3d(cv2.warpAffine(layer, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE))
                for layer in (linear, np.float32(inverse_depth == level))
            )
            view = color if view is None else view + alpha * (color - view)
        total += weight * view
    return total


def render_photo(sharp, motion, inverse_depth=1.0, *, noise=0.003, noise_correlation=0.0):
    """The uint8 sRGB photo. `noise_correlation` is the sigma of a Gaussian that filters the noise."""
    encoded = encode_srgb(average_warps(decode_srgb(sharp / 255), motion, inverse_depth))
    grain = np.random.default_rng(0).normal(size=encoded.shape)
    grain = ndimage.gaussian_filter(grain, noise_correlation, axes=(0, 1))
    return _freeze(quantize(255 * (encoded + noise * grain / grain.std())).reshape(sharp.shape))


def create_scene(sharp, motion, labels=None, inverse_depths=(1.0,), **options):
    labels = _freeze(np.ones(sharp.shape[:2], np.uint8) if labels is None else labels.astype(np.uint8))
    inverse_depths = np.array(inverse_depths)
    photo = render_photo(sharp, motion, inverse_depths[labels - 1], **options)
    return Scene(photo, sharp, motion, labels, inverse_depths)


@cache
def create_flat_scene(height=128, width=160):
    """A pan of 10 pixels, which blurs every depth alike."""
    return create_scene(create_texture(height, width), create_motion(pan=10, seed=1))


@cache
def create_two_layer_scene():
    """A translation of 11 pixels. The right half (label 2) is redder, and 2.5 times nearer."""
    sharp = create_texture().copy()
    sharp[:, 120:, 0] += 30
    labels = 1 + (np.indices(sharp.shape[:2])[1] >= 120)
    return create_scene(_freeze(sharp), create_motion(shift=11, seed=1), labels, (0.4, 1.0))


@cache
def create_backdrop_scene():
    """A textured subject (label 2) in front of a smooth gradient that is five times as far."""
    is_subject = np.pad(np.ones((130, 130), bool), ((50, 0), (55, 55)))
    backdrop = quantize(np.add.outer(np.linspace(205, 230, 180), np.linspace(-15, 15, 240)))
    sharp = np.where(is_subject[..., None], create_texture(), backdrop[..., None])
    return create_scene(_freeze(sharp), create_motion(shift=11, seed=1), 1 + is_subject, (0.2, 1.0))


def create_observation(photo, mattes=None):
    normalized = normalize_image(photo)
    observation = survey_photo(normalized.planes, normalized.observed).create_observation(0, None)
    return observation if mattes is None else observation.replace_mattes(mattes)


def convert_to_planes(image):
    return np.ascontiguousarray(np.atleast_3d(image).transpose(2, 0, 1)) / np.float32(255)


def quantize(values):
    return np.rint(values).clip(0, 255).astype(np.uint8)


def compute_psnr(image, sharp, selection=np.s_[12:-12, 12:-12]):
    """In dB, with white at 255, after undoing the global translation that no blind method can know."""
    image, sharp = (np.atleast_3d(values).astype(float) for values in (image, sharp))
    pair = (values[selection].mean(2) - values[selection].mean() for values in (sharp, image))
    shift = registration.phase_cross_correlation(*pair, upsample_factor=8, normalization=None)[0]
    aligned = np.dstack([ndimage.shift(plane, shift, mode="nearest") for plane in image.transpose(2, 0, 1)])
    return float(10 * np.log10(255**2 / np.mean((aligned - sharp)[selection] ** 2)))


def compute_gain(restored, scene, selection=np.s_[12:-12, 12:-12]):
    """The PSNR of `restored` above that of the scene's photo, in dB."""
    return compute_psnr(restored, scene.sharp, selection) - compute_psnr(scene.photo, scene.sharp, selection)


def _freeze(array):
    array.flags.writeable = False
    return array
