"""L-BFGS on many independent problems, one per column, whose costs are evaluated together."""

from collections.abc import Callable

import numpy as np

from .jit import jit

MEMORY = 8


def minimize_batch(
    compute_cost: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    start: np.ndarray,
    evaluation_count: int,
    max_step: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The best points and costs in `evaluation_count` evaluations. A rejection halves the trust radius."""
    point, (cost, gradient) = start, compute_cost(start)
    steps, gradient_changes = np.zeros((2, MEMORY, *start.shape), np.float32)
    limit = np.full(len(cost), max_step, np.float32)
    for iteration in range(1, evaluation_count):
        step = _compute_directions(gradient, steps, gradient_changes, iteration)
        length = np.linalg.norm(step, axis=0) + 1e-12
        step *= np.minimum(1, limit / length)
        new_cost, new_gradient = compute_cost(point + step)
        steps[iteration % MEMORY], gradient_changes[iteration % MEMORY] = step, new_gradient - gradient
        is_better = new_cost < cost
        limit = np.where(is_better, np.minimum(2 * limit, max_step), np.minimum(limit, length) / 2)
        point, cost, gradient = (
            np.where(is_better, *pair)
            for pair in ((point + step, point), (new_cost, cost), (new_gradient, gradient))
        )
    return point, cost


@jit
def _compute_directions(
    gradient: np.ndarray, steps: np.ndarray, gradient_changes: np.ndarray, iteration: int
) -> np.ndarray:
    """The two-loop recursion, which skips pairs without positive curvature."""
    out, alphas, curvatures = np.empty_like(gradient), np.empty(MEMORY), np.empty(MEMORY)
    for problem in range(gradient.shape[1]):
        direction, scale = out[:, problem], 0.0
        for i in range(len(direction)):
            direction[i] = -gradient[i, problem]
        for age in range(1, MEMORY + 1):
            slot = (iteration - age) % MEMORY
            step, change = steps[slot, :, problem], gradient_changes[slot, :, problem]
            curvatures[slot] = _compute_dot(step, change)
            if curvatures[slot] > 1e-8:
                scale = scale or curvatures[slot] / _compute_dot(change, change)
                alphas[slot] = _compute_dot(step, direction) / curvatures[slot]
                for i in range(len(direction)):
                    direction[i] -= alphas[slot] * change[i]
        for i in range(len(direction)):
            direction[i] *= scale or 1.0
        for age in range(MEMORY, 0, -1):
            slot = (iteration - age) % MEMORY
            if curvatures[slot] > 1e-8:
                correction = (
                    alphas[slot]
                    - _compute_dot(gradient_changes[slot, :, problem], direction) / curvatures[slot]
                )
                for i in range(len(direction)):
                    direction[i] += correction * steps[slot, i, problem]
    return out


@jit
def _compute_dot(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total
