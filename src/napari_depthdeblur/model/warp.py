"""The sharp scene as seen from one pose: a single term of equation (1)."""

import cv2
import numpy as np

from .._utils.resampling import (
    Window,
    grow_window,
    limit_shape,
    offset_window,
    sample_grid,
    split_into_windows,
)
from .._utils.threads import parallel_map
from .camera_motion import Motion, create_grid_points
from .scene import LayeredScene

BLOCK_SIZE = 1024


def warp_scene(image: np.ndarray, scene: LayeredScene, pose: Motion) -> np.ndarray:
    """Warp a channels-last image by one pose. Disoccluded pixels move with the farthest layer."""
    shape, grid_shape = scene.order.shape, limit_shape(scene.order.shape, 4000)
    points, view = create_grid_points(grid_shape, shape), np.empty_like(image)
    fields = [
        pose.compute_displacements(points, scene.sample_field(layer, points))
        for layer in range(len(scene.fields))
    ]
    flows = -np.asarray(fields, np.float32).reshape(-1, *grid_shape, 2)
    # OpenCV is fastest on bytes, and lacks several of the other types.
    work_type = image.dtype if image.dtype == np.uint8 else np.result_type(image.dtype, np.float32)

    def warp_block(block: Window) -> None:
        source = grow_window(block, int(np.abs(flows).max()) + 2, shape)
        order, flow = scene.order[source], _sample_flow(flows[0], source, shape)
        for layer in range(max(1, int(order.min())), int(order.max()) + 1):
            layer_flow = _sample_flow(flows[layer], source, shape)
            is_layer = _remap(order, layer_flow, cv2.INTER_NEAREST) == layer
            for component, layer_component in zip(flow, layer_flow, strict=True):
                cv2.copyTo(layer_component, is_layer.view(np.uint8), component)
        pixels = image[source].astype(work_type, copy=False)
        pixels = _remap(pixels, flow, cv2.INTER_LINEAR).reshape(pixels.shape)[offset_window(block, source)]
        view[block] = pixels if pixels.dtype.kind == image.dtype.kind else np.rint(pixels)

    parallel_map(warp_block, split_into_windows(shape, BLOCK_SIZE))
    return view


def _sample_flow(grid: np.ndarray, window: Window, shape: tuple[int, ...]) -> list[np.ndarray]:
    """The x and y displacements apart: OpenCV's interpolation is not vectorised for two channels."""
    rows, columns = (np.r_[part] for part in window)
    return [sample_grid(component, rows, columns, shape) for component in cv2.split(grid)]


def _remap(plane: np.ndarray, flow: list[np.ndarray], interpolation: int) -> np.ndarray:
    return cv2.remap(
        plane, flow[0], flow[1], interpolation | cv2.WARP_RELATIVE_MAP, borderMode=cv2.BORDER_REPLICATE
    )
