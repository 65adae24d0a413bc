"""Scribbles to soft layers by closed-form matting (Levin, Lischinski and Weiss 2008), as in section 3.2."""

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import splu

from .._utils.resampling import limit_shape, resize

PIXEL_COUNT = 10_000  # Larger systems label no more pixels correctly, and take up to ten times as long.
SCRIBBLE_WEIGHT = 100


def solve_mattes(planes: np.ndarray, scribbles: np.ndarray, layer_count: int) -> np.ndarray:
    """Mattes (layers, h, w) at reduced size. `scribbles` holds 0, or a layer's index plus one."""
    from pymatting import cf_laplacian  # Its first import compiles for over a minute.

    shape = limit_shape(scribbles.shape, PIXEL_COUNT)
    colors = np.broadcast_to(ndimage.gaussian_filter(resize(planes, shape), (0, 0.4, 0.4)), (3, *shape))
    laplacian = cf_laplacian(np.ascontiguousarray(colors.transpose(1, 2, 0), float), epsilon=3e-6)
    rows, columns = np.nonzero(scribbles)
    cells = rows * shape[0] // scribbles.shape[0] * shape[1] + columns * shape[1] // scribbles.shape[1]
    votes = np.zeros((shape[0] * shape[1], layer_count))
    votes[cells, scribbles[rows, columns] - 1] = SCRIBBLE_WEIGHT
    # One factorisation serves all layers.
    system = (laplacian + sparse.diags(votes.sum(1) + 1e-7)).tocsc()
    factors = splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    mattes = factors.solve(votes).T.clip(1e-6, 1).reshape(layer_count, *shape)
    return (mattes / mattes.sum(0)).astype(np.float32)
