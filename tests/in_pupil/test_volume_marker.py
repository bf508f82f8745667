import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from eyetrack_vr.gaze.volume.marker import MarkerSession, position_from_depth_mm, position_from_size_mm

SQUARE_MM = np.array([[-50.0, 50, 0], [50, 50, 0], [50, -50, 0], [-50, -50, 0]])
HERE_MM, THERE_MM = np.array([100.0, 0, 1000]), np.array([-200.0, 0, 1000])


def corner_rays(centre_mm, turn=(0, 0, 0)):
    corners_mm = centre_mm + Rotation.from_euler("zxy", turn).apply(SQUARE_MM)
    return corners_mm / corners_mm[:, 2:]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.floats(-0.6, 0.6), st.floats(300, 4000), st.tuples(st.floats(-3, 3), *[st.floats(-0.6, 0.6)] * 2))
def test_size_places_a_marker_however_it_is_turned(slope, depth_mm, turn):
    centre_mm = np.array([slope, 0.2, 1]) * depth_mm
    assert position_from_size_mm(corner_rays(centre_mm, turn), 100) == pytest.approx(centre_mm, abs=1e-3)


@pytest.mark.parametrize(
    "columns, value_mm, found", [(0, 0, True), (365, 0, True), (378, 0, False), (372, 3000, False)]
)
def test_depth_places_a_marker_unless_it_has_a_hole_or_an_edge(columns, value_mm, found):
    rays, depth_mm = corner_rays(HERE_MM), np.full((480, 640), 1000, np.uint16)
    depth_mm[:, :columns] = value_mm
    position_mm = position_from_depth_mm(rays, 500 * rays[:, :2] + [320, 240], depth_mm)
    assert position_mm == pytest.approx(HERE_MM) if found else position_mm is None


class Camera:
    def __init__(self):
        self.session, self.frames = MarkerSession(), 0

    def sees(self, *positions_mm):
        for position_mm in positions_mm:
            self.frames += 1
            self.session.add_frame(self.frames / 30, position_mm)

    def take(self, position_mm):
        self.sees(*[position_mm] * 5)
        self.session.trigger()
        self.sees(*[position_mm] * 40)

    def targets(self):
        return [target.position_camera_mm.tolist() for target in self.session.targets]


def test_a_position_is_the_mean_of_five_frames():
    camera = Camera()
    camera.sees(*(HERE_MM + [0, 0, step] for step in (90, 0, 10, 20)))
    camera.session.trigger()
    assert camera.session.samples is None
    camera.sees(HERE_MM + [0, 0, 30], HERE_MM + [0, 0, 90])
    assert camera.session.position_camera_mm == pytest.approx(HERE_MM + [0, 0, 30])


def test_a_trigger_takes_thirty_samples_and_redo_takes_back_one_target():
    camera = Camera()
    camera.take(HERE_MM)
    camera.take(THERE_MM)
    assert camera.targets() == [HERE_MM.tolist(), THERE_MM.tolist()]
    assert camera.session.targets[0].timestamps_s == pytest.approx(np.arange(6, 36) / 30)
    assert [camera.session.covers(frame / 30) for frame in (5, 6, 35, 36, 60)] == [False, True, True, False, True]
    camera.session.trigger()
    camera.session.redo()
    assert len(camera.targets()) == 2
    camera.session.redo()
    assert camera.targets() == [HERE_MM.tolist()]


@pytest.mark.parametrize(
    "meanwhile, targets", [([None] * 3, 2), ([None] * 20, 1), ([THERE_MM], 1), (np.linspace(HERE_MM, THERE_MM, 15), 1)]
)
def test_a_marker_that_is_lost_or_moved_spoils_only_its_target(meanwhile, targets):
    camera = Camera()
    camera.take(HERE_MM)
    camera.session.trigger()
    camera.sees(*meanwhile, *[HERE_MM] * 40)
    assert (len(camera.targets()), camera.session.spoiled) == (targets, targets == 1)
    camera.session.redo()
    assert len(camera.targets()) == 1
