"""ICC profiles for colour descriptions that JPEG and TIFF cannot store: CICP, gAMA and cHRM."""

from collections.abc import Sequence
from typing import Any

import imagecodecs
import numpy as np

D65 = (0.3127, 0.3290)
BT709, UNSPECIFIED, SRGB, PQ, HLG = 1, 2, 13, 16, 18
# ITU-T H.273, table 2: x and y of white, red, green and blue, in the order of PNG's cHRM chunk.
CHROMATICITIES = {
    BT709: (*D65, 0.640, 0.330, 0.300, 0.600, 0.150, 0.060),
    5: (*D65, 0.640, 0.330, 0.290, 0.600, 0.150, 0.060),
    6: (*D65, 0.630, 0.340, 0.310, 0.595, 0.155, 0.070),
    9: (*D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060),
    12: (*D65, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060),
}
GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0}  # By the transfer code of table 3.
BT709_TRANSFERS = (1, 6, 14, 15)
REFERENCE_WHITE_NITS = 203  # ITU-R BT.2408


def normalize_cicp(primaries: int | None, transfer: int | None) -> tuple[int, int] | None:
    """Replace unspecified code points by sRGB's, and return None for sRGB itself."""
    cicp = (
        int(primaries) if primaries and primaries != UNSPECIFIED else BT709,
        int(transfer) if transfer and transfer != UNSPECIFIED else SRGB,
    )
    return None if cicp == (BT709, SRGB) else cicp


def create_cicp_profile(cicp: tuple[int, int], *, is_grey: bool) -> bytes:
    primaries, transfer = cicp
    curve: dict[str, Any] = {"transferfunction": "rec709" if transfer in BT709_TRANSFERS else "srgb"}
    if transfer in GAMMAS:
        curve = {"gamma": GAMMAS[transfer]}
    elif transfer in (PQ, HLG):
        curve = {"transferfunction": _compute_hdr_curve(transfer)}
    return _create_profile(CHROMATICITIES.get(primaries), is_grey, curve)


def create_png_profile(png_info: dict[Any, Any], *, is_grey: bool) -> bytes:
    """Return the profile for gAMA and cHRM, or nothing if they are absent or only approximate sRGB."""
    gamma, chromaticities = png_info.get("gamma"), png_info.get("chromaticity", CHROMATICITIES[BT709])
    has_srgb_curve = not gamma or abs(gamma - 1 / 2.2) < 0.01
    has_srgb_primaries = np.allclose(chromaticities, CHROMATICITIES[BT709], atol=0.005)
    if "srgb" in png_info or (has_srgb_curve and has_srgb_primaries) or not all(chromaticities[1::2]):
        return b""
    curve = {"gamma": 1 / gamma} if gamma else {"transferfunction": "srgb"}
    return _create_profile(chromaticities, is_grey, curve)


def _create_profile(chromaticities: Sequence[float] | None, is_grey: bool, curve: dict[str, Any]) -> bytes:
    xy = chromaticities or CHROMATICITIES[BT709]
    if is_grey:
        return imagecodecs.cms_profile("gray", whitepoint=xy[:2], **curve)
    return imagecodecs.cms_profile("rgb", whitepoint=xy[:2], primaries=xy[2:], **curve)


def _compute_hdr_curve(transfer: int) -> np.ndarray:
    """Tabulate the ITU-R BT.2100 EOTF relative to reference white, with compressed highlights."""
    signal = np.linspace(0, 1, 1024)
    if transfer == PQ:
        power = signal ** (1 / 78.84375)
        nits = 10_000 * ((power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)) ** (
            1 / 0.1593017578125
        )
    else:
        logarithmic = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(signal <= 0.5, signal**2 / 3, logarithmic) ** 1.2
    linear = nits / REFERENCE_WHITE_NITS
    return np.where(linear <= 0.5, linear, 1 - 0.25 / linear.clip(0.5)).astype(np.float32)
