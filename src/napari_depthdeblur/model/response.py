"""The camera response: a power law with an offset, which keeps its slope finite at black."""

import numpy as np

TOE = 0.04
DEFAULT_GAMMA = 2.2


def decode_gamma(encoded: np.ndarray, gamma: float) -> np.ndarray:
    return encoded if gamma == 1 else _raise_to_power(np.maximum(encoded + TOE, 1e-3), gamma)


def encode_gamma(linear: np.ndarray, gamma: float) -> np.ndarray:
    return linear if gamma == 1 else _raise_to_power(np.maximum(linear, 1e-9), 1 / gamma) - TOE


def compute_response_slope(encoded: np.ndarray, gamma: float) -> np.ndarray:
    """The derivative of `decode_gamma`."""
    return (
        np.ones_like(encoded)
        if gamma == 1
        else float(gamma) * _raise_to_power(encoded.clip(0) + TOE, gamma - 1)
    )


def find_clipped(encoded: np.ndarray) -> np.ndarray:
    """Pixels at the white level. Brighter ones belong to an unclipped, high dynamic range image."""
    return np.abs(encoded - 1) < 0.02


def _raise_to_power(values: np.ndarray, exponent: float) -> np.ndarray:
    return np.exp(float(exponent) * np.log(values))  # Vectorised without AVX-512, unlike np.power.
