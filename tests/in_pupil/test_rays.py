import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eyetrack_vr.arrays import degrees_between, unit
from eyetrack_vr.gaze.rays import FARTHEST_GAZE_MM, Ray, closest_approach, vergence_point_mm

RIGHT_MM, LEFT_MM = np.array([32.0, 1.0, -2.0]), np.array([-31.0, 0.0, 1.0])
seeded = settings(derandomize=True, max_examples=50, deadline=None)


@seeded
@given(st.floats(-0.8, 0.8), st.floats(-0.8, 0.8), st.floats(100, 10_000))
def test_crossing_rays_meet_at_their_target(x, y, depth_mm):
    target_mm = np.array([x, y, 1]) * depth_mm
    rays = [Ray(eye_mm, unit(target_mm - eye_mm)) for eye_mm in (RIGHT_MM, LEFT_MM)]
    assert vergence_point_mm(*rays) == pytest.approx(target_mm, abs=1e-4)
    assert closest_approach(*rays).midpoint_mm == pytest.approx(target_mm, abs=1e-4)


def test_a_batch_of_skew_rays_agrees_with_least_squares():
    random = np.random.default_rng(0)
    origins, directions = random.normal(size=(2, 20, 3)), unit(random.normal(size=(2, 20, 3)))
    found = closest_approach(Ray(origins[0], directions[0]), Ray(origins[1], directions[1]))
    for i in range(20):
        system = np.column_stack([directions[0, i], -directions[1, i]])
        reaches = np.linalg.lstsq(system, origins[1, i] - origins[0, i], rcond=None)[0]
        ends = origins[:, i] + reaches[:, None] * directions[:, i]
        assert found.midpoint_mm[i] == pytest.approx(ends.mean(axis=0))
        assert found.gap_mm[i] == pytest.approx(np.linalg.norm(ends[0] - ends[1]))
        assert found.reach_mm[i] == pytest.approx(reaches.mean())


@seeded
@given(st.floats(-0.5, 0.5), st.floats(0, 0.05), st.floats(-0.001, 0.001))
def test_parallel_and_diverging_rays_point_far_ahead(x, divergence, skew):
    ahead, spread = np.array([x, 0.1, 1.0]), np.array([divergence, skew, 0])
    point_mm = vergence_point_mm(Ray(RIGHT_MM, unit(ahead + spread)), Ray(LEFT_MM, unit(ahead - spread)))
    assert np.linalg.norm(point_mm) == pytest.approx(FARTHEST_GAZE_MM, rel=0.01)
    assert degrees_between(point_mm, ahead) < 0.1


def test_vertical_disagreement_leaves_the_depth_alone():
    right = Ray(np.array([32.0, 0, 0]), unit(np.array([-32.0, 50, 3000])))
    left = Ray(np.array([-32.0, 0, 0]), unit(np.array([32.0, -50, 3000])))
    assert vergence_point_mm(right, left) == pytest.approx([0, 0, 3000], abs=1e-6)
