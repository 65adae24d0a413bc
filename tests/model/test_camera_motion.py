import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from synthetic_scenes import create_motion

from napari_depthdeblur import Motion
from napari_depthdeblur.model.trajectory import compute_trajectory_basis, order_poses, resample_trajectory

POINTS = np.array([[30.0, -70.0], [200.0, -150.0]])
MOTION = create_motion(shift=10, pan=4, roll=0.02)


def test_pan_and_roll_approximate_a_rotation_through_the_intrinsics():
    focal, (pitch, yaw, roll) = 500.0, (0.003, 0.005, 0.004)
    rays = Rotation.from_rotvec([pitch, yaw, roll]).apply(np.c_[POINTS, [focal, focal]])
    motion = Motion.from_poses(np.array([[0, 0, focal * yaw, -focal * pitch, roll]]), np.ones(1), focal=focal)
    expected = focal * rays[:, :2] / rays[:, 2:] - POINTS
    assert motion.compute_displacements(POINTS, 1.0)[:, 0] == pytest.approx(expected, abs=0.02)


def test_changes_of_coordinates_keep_the_displacements():
    expected, origin = pytest.approx(MOTION.compute_displacements(POINTS, 0.6)), np.array([12, 5])
    assert MOTION.change_gauge(-2, 3).compute_displacements(POINTS, -2 * 0.6 + 3) == expected
    assert MOTION.move_origin(origin).compute_displacements(POINTS - origin, 0.6) == expected
    assert MOTION.rescale(3).compute_displacements(3 * POINTS, 0.6) / 3 == expected
    assert MOTION.remove_parallax(0.6).compute_displacements(POINTS, 99.0) == expected


def test_recenter_subtracts_the_weighted_mean_pose():
    moved = Motion.from_poses(MOTION.poses + 3, 5 * MOTION.weights).recenter()
    assert moved.poses == pytest.approx(MOTION.poses) and moved.weights == pytest.approx(MOTION.weights)


def test_trajectory_basis_is_centered_and_orthonormal():
    modes, variances = compute_trajectory_basis(40, 10)
    assert modes.T @ modes / 40 == pytest.approx(np.eye(10), abs=1e-9)
    assert modes.mean(0) == pytest.approx(0, abs=1e-9) and (np.diff(variances) < 0).all()


def test_resampling_spends_time_in_proportion_to_the_weights():
    x = np.linspace(0, 1, 100)
    motion = Motion.from_poses(np.outer(x, np.ones(5)), np.where(x < 0.5, 3.0, 1.0))
    assert np.mean(resample_trajectory(motion, 200)[:, 0] < 0.5) == pytest.approx(0.75, abs=0.02)


def test_shuffled_poses_are_sorted_along_their_arc():
    rng, angles = np.random.default_rng(0), np.linspace(0, 3, 80)
    arc = Motion(10 * np.c_[np.cos(angles), np.sin(angles)], np.zeros((80, 2)), angles, np.full(80, 1 / 80))
    assert (
        abs(np.corrcoef(order_poses(arc.select_poses(rng.permutation(80)), rng).roll, angles)[0, 1]) > 0.999
    )
