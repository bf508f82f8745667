"""How often the right one of a near and a far object is named, by the plain ray and with vergence, in simulation.

python benchmarks/object_choice.py
"""

import tempfile
from pathlib import Path

import numpy as np

from eyetrack_vr.analysis.object_choice import MEAN_MISS_SDS, gaze_sd_deg
from eyetrack_vr.analysis.world_gaze import WorldMapper
from eyetrack_vr.arrays import degrees_between, unit
from eyetrack_vr.gaze.rays import Ray, vergence_point_mm
from eyetrack_vr.recording.scene import RecordedScene
from eyetrack_vr.simulation.pupil_recording import write_pldata
from eyetrack_vr.simulation.virtual_scene import SceneObject, moving, scene_messages

LOOKS, SAMPLES, RATE_HZ = 2000, 25, 200
EYES_MM = np.array([[31.5, 0.0, 0.0], [-31.5, 0.0, 0.0]])
ERRORS_DEG = (0.25, 0.5, 1.0)  # of each eye along each axis, new for each look
# The near ball's distance and angular radius; the far one's, and how far to the side it is.
LAYOUTS = {
    "2° balls that overlap, at 0.5 and 2 m": (0.5, 1.0, 2.0, 1.0, 1.5),
    "The same at 1 and 3 m": (1.0, 1.0, 3.0, 1.0, 1.5),
    "The same at 2 and 6 m": (2.0, 1.0, 6.0, 1.0, 1.5),
    "The same at 3 and 5 m": (3.0, 1.0, 5.0, 1.0, 1.5),
    "A 10° ball at 1 m that half hides one at 2 m": (1.0, 5.0, 2.0, 5.0, 4.0),
}


def ball(name, distance_m, radius_deg, right_deg):
    """The distance is that of its near side."""
    centre_m, sine = distance_m / (1 - np.sin(np.radians(radius_deg))), np.sin(np.radians(radius_deg))
    return SceneObject(name, "sphere", [2 * centre_m * sine] * 3, moving(centre_m * direction(right_deg, 0)))


def direction(right_deg, down_deg):
    return unit(np.stack(np.broadcast_arrays(np.tan(np.radians(right_deg)), np.tan(np.radians(down_deg)), 1.0), -1))


def visible_points_mm(rng, target, occluder):
    """Evenly over what is seen of the ball."""
    rays = direction(*rng.uniform(-10, 10, (2, 400 * LOOKS)))

    def distances_m(one):
        centre_m = one.motion(np.zeros(1))[0][0]
        inside_m2 = (one.size_m[0] / 2) ** 2 - (
            np.linalg.norm(centre_m) * np.sin(np.radians(degrees_between(rays, centre_m)))
        ) ** 2
        return rays @ centre_m - np.sqrt(np.where(inside_m2 > 0, inside_m2, np.nan))

    along_m = distances_m(target)
    seen = np.isfinite(along_m) & (np.isnan(distances_m(occluder)) if occluder else True)
    return (1000 * rays * along_m[:, None])[seen][: LOOKS // 2]


def shares_right(folder, near, far, error_deg, rng):
    points_mm = np.vstack([visible_points_mm(rng, near, None), visible_points_mm(rng, far, near)])
    rays = unit(unit(points_mm[:, None] - EYES_MM) + np.radians(error_deg) * rng.normal(size=(LOOKS, 2, 3)) * (1, 1, 0))
    gaze_mm = np.array([vergence_point_mm(*map(Ray, EYES_MM, pair)) for pair in rays]).repeat(SAMPLES, axis=0)
    sd_deg = gaze_sd_deg([MEAN_MISS_SDS * error_deg / np.sqrt(2)])  # what a calibration would find of both eyes
    world, times_s = WorldMapper(RecordedScene(folder, print), print, sd_deg=sd_deg), np.arange(len(gaze_mm)) / RATE_HZ
    for vergence_m in (np.full(len(times_s), np.nan), np.linalg.norm(gaze_mm, axis=1) / 1000):
        named = world.map(times_s, gaze_mm, vergence_m, np.ones(len(times_s), bool)).objects[SAMPLES // 2 :: SAMPLES]
        yield np.mean(named == np.repeat(["near", "far"], LOOKS // 2))


if __name__ == "__main__":
    print("| Plain ray → with vergence |", " | ".join(f"{error:g}°" for error in ERRORS_DEG), "|")
    for title, (near_m, near_deg, far_m, far_deg, aside_deg) in LAYOUTS.items():
        balls = ball("near", near_m, near_deg, 0), ball("far", far_m, far_deg, aside_deg)
        with tempfile.TemporaryDirectory() as scratch:
            messages = scene_messages(moving((0, 0, 0)), balls, -1, LOOKS * SAMPLES / RATE_HZ + 1, rate_hz=20)
            write_pldata(Path(scratch) / "notify.pldata", list(messages))
            cells = [shares_right(Path(scratch), *balls, error, np.random.default_rng(0)) for error in ERRORS_DEG]
            print(f"| {title} |", " | ".join("{:.0%} → {:.0%}".format(*cell) for cell in cells), "|")
