"""Gaze in Unity's world, on scenes whose truth is known."""

import itertools

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from eyetrack_vr.analysis.ray_hits import to_boxes, to_spheres
from eyetrack_vr.analysis.recording import analyse
from eyetrack_vr.analysis.tables import read_table
from eyetrack_vr.analysis.world_gaze import WorldMapper
from eyetrack_vr.arrays import degrees_between, unit
from eyetrack_vr.benchmarking.sample_tables import append_samples
from eyetrack_vr.cli.main import main
from eyetrack_vr.processing.trial_rules import TrialRules
from eyetrack_vr.recording.annotations import Annotation
from eyetrack_vr.recording.packed_rows import read_rows
from eyetrack_vr.recording.scene import RecordedScene
from eyetrack_vr.simulation.pupil_recording import write_pldata
from eyetrack_vr.simulation.virtual_scene import SceneObject, moving, points_headset_mm, scene_messages, swinging_head

STILL = moving((0, 0, 0))
TIMES_S = 0.002 + np.arange(590) / 200
AHEAD = np.tile([0.0, 0.0, 1.0], (len(TIMES_S), 1))
BALL = SceneObject("ball", "sphere", [0.1] * 3, moving((0, 0, 1)))
WALL = SceneObject("wall", "box", (20, 20, 0), moving((0, 0, 4)))


def mapper(folder, messages, warn=pytest.fail):
    write_pldata(folder / "notify.pldata", list(messages))
    return WorldMapper(RecordedScene(folder, warn), warn)


def mapped(folder, messages, directions=AHEAD, vergence_m=np.nan, warn=pytest.fail):
    every = np.ones(len(TIMES_S), bool)
    return mapper(folder, messages, warn).map(TIMES_S, directions, vergence_m * every, every)


def towards(degrees):
    return AHEAD + np.outer(np.tan(np.radians(degrees)), [1, 0, 0])


def without_ray(rays):
    times_s = TIMES_S[np.isnan(rays.directions[:, 0])]
    return [times_s.min(), times_s.max()] if len(times_s) else []


def test_unitys_rotations_are_left_handed_with_y_up(tmp_path):
    (message,) = scene_messages(STILL, [], 0, 0.5)
    # Quaternion.Euler(0, 90, 0) turns forward to +x, and right to -z.
    message["head"] = [[row[0], 1, 2, 3, 0, 0.70710678, 0, 0.70710678] for row in message["head"]]
    rays = mapped(tmp_path, [message], AHEAD + [0.5, -0.25, 0])
    assert rays.origins_m[0] == pytest.approx([1, 2, 3])
    assert rays.directions[0] == pytest.approx(unit(np.array([1, 0.25, -0.5])))


@pytest.mark.parametrize("rate_hz", [0.5, 2.0])
def test_directions_are_right_while_the_head_swings(tmp_path, rate_hz):
    head, point_m = swinging_head(30, rate_hz), np.array([0.3, 1.4, 2.0])
    messages = list(scene_messages(head, [], 0, 3))
    for row in (row for message in messages for row in message["head"][::3]):
        row[4:] = [-value for value in row[4:]]  # the same rotation
    rays = mapped(tmp_path, messages, points_headset_mm(head, TIMES_S, point_m))
    assert degrees_between(rays.directions, point_m - head(TIMES_S)[0]).max() < 0.05


def test_gaps_and_snap_turns_are_left_empty(tmp_path):
    messages = list(scene_messages(STILL, [BALL], 0, 3))
    rays = mapped(tmp_path, messages[:2] + messages[3:], vergence_m=1.0)
    assert without_ray(rays) == pytest.approx([0.99, 1.5], abs=0.006)
    assert ((rays.objects == "ball") == np.isfinite(rays.distances_m)).all()
    for row in messages[-1]["head"]:
        row[4:] = Rotation.from_euler("y", 30, degrees=True).as_quat().tolist()
    rays = mapped(tmp_path, messages)
    assert without_ray(rays) == pytest.approx([2.49, 2.5], abs=0.006)
    assert set(degrees_between(rays.directions, AHEAD)[np.isfinite(rays.directions[:, 0])].round(6)) == {0, 30}


def test_an_object_is_where_it_was_and_exists_while_it_is_named(tmp_path):
    passing = SceneObject("passing", "box", (0.8, 0.2, 0.2), moving((-1.4, 0, 2), (1, 0, 0)))
    messages = list(scene_messages(STILL, [passing, WALL], 0, 3))
    for message in messages:
        message["objects"][0]["poses"] = message["objects"][0]["poses"][20:21]
    del messages[-1]["objects"][1]
    rays = mapped(tmp_path, messages)
    assert (
        rays.objects.tolist() == np.array(["wall", "passing", "wall", ""])[np.digitize(TIMES_S, [1, 1.8, 2.5])].tolist()
    )
    assert rays.distances_m[[0, 250]] == pytest.approx([4, 1.9])


@pytest.mark.parametrize(
    ("off_deg", "vergence_m", "name"),
    [
        (3.2, 1.0, "ball"),  # just past its edge, at 2.87°
        (3.2, np.nan, "wall"),
        (2.6, 4.0, "wall"),
        (2.6, np.nan, "ball"),
        (0.0, 1.3, "ball"),
        (5.0, 1.0, "wall"),
    ],
)
def test_vergence_decides_only_within_the_error(tmp_path, off_deg, vergence_m, name):
    messages = scene_messages(STILL, [WALL, BALL], 0, 3)
    assert set(mapped(tmp_path, messages, towards(off_deg), vergence_m).objects) == {name}


def test_vergence_is_in_real_metres_on_a_scaled_rig(tmp_path):
    large = [SceneObject("ball", "sphere", [1] * 3, moving((0, 0, 10))), WALL._replace(motion=moving((0, 0, 40)))]
    messages = [{**message, "head_scale": 10.0} for message in scene_messages(STILL, large, 0, 3)]
    assert set(mapped(tmp_path, messages, towards(2.6), 4.0).objects) == {"wall"}


def test_a_room_is_seen_from_inside_and_nothing_behind_the_head(tmp_path):
    room, behind = SceneObject("room", "box", (6, 6, 6), STILL), BALL._replace(motion=moving((0, 0, -1)))
    rays = mapped(tmp_path, scene_messages(STILL, [room, behind], 0, 3), vergence_m=1.0)
    assert set(rays.objects) == {"room"} and rays.distances_m == pytest.approx(3)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.integers(0, 2**32 - 1), st.booleans())
def test_hits_and_misses_agree_with_a_search_of_the_surface(seed, is_box):
    rng = np.random.default_rng(seed)
    half_m, origin_m = rng.uniform(0.05, 0.4, 3), 4 * unit(rng.normal(size=3))
    direction = unit(rng.uniform(-1.5, 1.5, 3) * half_m - origin_m)
    miss_rad, distance_m = (to_boxes if is_box else to_spheres)(origin_m[None], direction[None], half_m[None])
    along_m = np.arange(3, 5, 1e-4)
    inside = np.linalg.norm((origin_m + np.outer(along_m, direction)) / half_m, np.inf if is_box else 2, axis=1) <= 1
    assert (miss_rad[0] <= 0) == inside.any()
    if inside.any():
        assert distance_m[0] == pytest.approx(along_m[inside][0], abs=2e-4)
        return
    edges = [
        np.roll([x, y, z], turn) for x, y, z, turn in itertools.product(*[(-1, 1)] * 2, np.r_[-1:1:101j], range(3))
    ]
    surface = np.array(edges) if is_box else unit(rng.normal(size=(20_000, 3)))
    true_deg = degrees_between(surface * half_m - origin_m, direction).min()
    assert 0.65 * true_deg - 0.05 < np.degrees(miss_rad[0]) < 1.05 * true_deg + 0.01


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 20), max_size=4), st.sampled_from(["double", "single", "unity", "whole numbers"]))
def test_rows_read_the_same_however_their_numbers_are_packed(counts, kind):
    rows = np.random.default_rng(0).integers(-9, 9, (sum(counts), 3)) / 4

    def packed(row):
        values = [int(value) if kind == "whole numbers" and value % 1 == 0 else value for value in row.tolist()]
        singles = [kind == "single" or (kind == "unity" and column > 0) for column in range(3)]
        return b"\x93" + b"".join(msgpack.packb(one, use_single_float=single) for one, single in zip(values, singles))

    parts = np.split(rows, np.cumsum(counts, dtype=int))[:-1]
    table, found = read_rows(
        [msgpack.Packer().pack_array_header(len(one)) + b"".join(map(packed, one)) for one in parts], 3
    )
    assert table.tolist() == rows.tolist() and found == counts


SPOILERS = {
    "no head": lambda message: message.pop("head"),
    "head must be rows of 8 numbers": lambda message: message["head"][3].pop(),
    "missing or endless number in head": lambda message: message["head"][3].__setitem__(2, float("nan")),
    "version 2": lambda message: message.update(version=2),
    "objects is not a list": lambda message: message.update(objects=None),
    "has no name": lambda message: message["objects"][0].update(name=7),
    "box or sphere": lambda message: message["objects"][0].update(shape="cone"),
    "poses must be rows of 11": lambda message: message["objects"][0].update(poses=[["x"] * 11]),
    "unit quaternion": lambda message: message["objects"][0].update(poses=[[1.0] + [0.0] * 10]),
}


@pytest.mark.parametrize("cause", SPOILERS)
def test_a_malformed_message_costs_only_itself_and_is_named(tmp_path, cause):
    messages, whole = (list(scene_messages(STILL, [BALL], 0, 3)) for _ in range(2))
    SPOILERS[cause](messages[2])
    for extra, empty_s in (([], [0.99, 1.5]), (whole[1:3], [])):
        warnings = []
        assert without_ray(mapped(tmp_path, messages + extra, warn=warnings.append)) == pytest.approx(
            empty_s, abs=0.006
        )
        (warning,) = warnings
        assert "message 3, at 1.489 s" in warning and cause in warning


def test_times_that_come_twice_are_left_empty(tmp_path):
    warnings, messages = [], [*scene_messages(STILL, [], 0, 2), *scene_messages(swinging_head(), [], 1.2, 3)]
    rays = mapped(tmp_path, messages, warn=warnings.append)
    assert without_ray(rays) == pytest.approx([1.2, 1.99], abs=0.006) and "stepped back" in warnings[0]


def test_too_many_objects_are_refused_once(tmp_path):
    (message,) = scene_messages(STILL, [BALL], 0, 0.02)
    warnings, crowded = [], [{**one, "objects": message["objects"] * 1001} for one in scene_messages(STILL, [], 0, 3)]
    rays = mapped(tmp_path, crowded, warn=warnings.append)
    assert set(rays.objects) == {""} and not without_ray(rays)
    assert len(warnings) == 1 and "limit is 1000" in warnings[0]


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    """The head swings. The eyes go from the cup to "=007", back, to nothing and, once the scene ends, ahead."""
    folder, head, times_s = tmp_path_factory.mktemp("world"), swinging_head(), np.arange(2400) / 200
    places_m = {"cup": (-0.15, 1.5, 0.7), "=007": (0.4, 1.6, 2.0), "NA": (0, 0, 2.0)}
    path_m = np.repeat([places_m["cup"], places_m["=007"], places_m["cup"], (0, 1.9, 1)], 2, axis=0)
    moves_s = [0, 2.47, 2.55, 3.97, 4.05, 5.97, 6.05, 12]
    points_mm = points_headset_mm(head, times_s, np.column_stack([np.interp(times_s, moves_s, x) for x in path_m.T]))
    points_mm[times_s > 8] = 0, 0, 1000
    points_mm += np.random.default_rng(0).normal(0, 0.0005, points_mm.shape) * points_mm[:, 2:]
    append_samples(folder, times_s, points_mm, np.full((len(times_s), 2), 4.0), np.full(len(times_s), 0.8))
    objects = [SceneObject(name, "sphere", [0.1] * 3, moving(place_m)) for name, place_m in places_m.items()]
    marks = zip((1, 5, 5.5, 7.5), ["trial_start", "trial_end"] * 2)
    world = mapper(folder, scene_messages(head, objects, 0, 8))
    analyse(folder, [Annotation(*mark, 0.0, {}) for mark in marks], TrialRules(), 200.0, pytest.fail, world)
    return folder


def test_a_fixation_lasts_through_turns_of_the_head(analysed):
    events = read_table(analysed / "events.csv")
    assert events.type.tolist() == ["fixation", "saccade"] * 3 + ["fixation"] * 2
    fixations = events[events.type == "fixation"]
    assert fixations.start_timestamp.tolist() == pytest.approx([0, 2.55, 4.05, 6.05, 8], abs=0.03)
    assert fixations.object.fillna("").tolist() == ["cup", "=007", "cup", "", ""]
    assert fixations.frame.tolist() == ["world"] * 4 + ["headset"]
    assert fixations.elevation_deg.iloc[3] == pytest.approx(-np.degrees(np.arctan(0.3)), abs=0.3)  # it counts downwards


def test_objects_have_their_dwell_visits_and_time_to_first_fixation(analysed):
    table = read_table(analysed / "objects.csv")
    assert table.object.tolist() == ["=007", "NA", "cup"] * 2 and table.trial.tolist() == [1, 1, 1, 2, 2, 2]
    assert table.dwell_s.tolist() == pytest.approx([1.42, 0, 2.42, 0, 0, 0.47], abs=0.03)
    assert table.visits.tolist() == [1, 0, 2, 0, 0, 1]
    expected_s = [1.55, np.nan, 0, np.nan, np.nan, 0]
    assert table.time_to_first_fixation_s.tolist() == pytest.approx(expected_s, abs=0.02, nan_ok=True)
    assert (
        "'=007" in (analysed / "objects.csv").read_text()
        and ",=007" not in (analysed / "eyetrack_vr_gaze.csv").read_text()
    )


def test_the_events_command_finds_the_same(analysed, tmp_path):
    assert main(["events", str(analysed / "gaze_positions.csv"), "--out", str(tmp_path / "again.csv")]) == 0
    assert read_table(tmp_path / "again.csv").equals(read_table(analysed / "events.csv").drop(columns="trial"))
