"""How often the wearer check notices another person on the same headset, and how often it doubts the right one."""

import argparse

import numpy as np
from tqdm import trange

from eyetrack_vr.benchmarking.wearers import CAMERAS, NOISE_PX, calibration_looks
from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.calibration.targets import Reference
from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.gaze.binocular import GazeMapper
from eyetrack_vr.gaze.corneal_fit import fit_profile
from eyetrack_vr.optics.camera import PUPIL_CAMERAS
from eyetrack_vr.simulation.awkward import AwkwardEye, awkward_wearer
from eyetrack_vr.simulation.target_sets import hmd_eyes_targets_mm
from eyetrack_vr.simulation.wearer import ADDON_200HZ_CAMERA, Moment

RATE_HZ, FRAMES_PER_TARGET, FRAMES_PER_LOOK = 10.0, 8, 4
OWN_S, OTHER_S = 20.0, 10.0
LOOK_SD_DEG, LARGEST_SHIFT_MM, LARGEST_ROLL_DEG = 8.0, 3.0, 2.0
ALL_CAMERAS = (*(PUPIL_CAMERAS[name] for name in CAMERAS), ADDON_200HZ_CAMERA)
FIRST_SEED, OTHER_SEEDS_FROM = 2000, 1_000_000  # the limits were set on other wearers


def calibrated(eyes: tuple[AwkwardEye, ...], rng: np.random.Generator) -> Profile:
    targets_mm = hmd_eyes_targets_mm()
    moments = [look for look in calibration_looks(rng, targets_mm) for _ in range(FRAMES_PER_TARGET)]
    times_s = (np.arange(len(moments)) / RATE_HZ).tolist()
    return fit_profile(
        list(map(Reference, times_s, np.repeat(targets_mm, FRAMES_PER_TARGET, axis=0).tolist())),
        [frame for eye in eyes for frame in eye.features(rng, moments, times_s, NOISE_PX)],
        unity_eyes_headset_mm={one: eye.eye.display.unity_eye_headset_mm.tolist() for one, eye in enumerate(eyes)},
    )


def free_viewing(eyes: tuple[AwkwardEye, ...], rng: np.random.Generator, seconds: float) -> list[EyeFeatures]:
    """The headset is put on again, the light has changed, and the wearer looks about."""
    slip_mm, roll_deg = tuple(rng.uniform(-1, 1, 3) * LARGEST_SHIFT_MM), rng.uniform(-1, 1) * LARGEST_ROLL_DEG
    diameter_mm, moments = rng.uniform(3.0, 5.5), []
    while len(moments) < seconds * RATE_HZ:
        at_mm = 1000 / rng.uniform(0.25, 2) * np.append(np.tan(np.radians(rng.normal(0, LOOK_SD_DEG, 2))), 1)
        moments += [Moment(at_mm, rng.normal(diameter_mm, 0.2), slip_mm, roll_deg)] * FRAMES_PER_LOOK
    times_s = (np.arange(len(moments)) / RATE_HZ).tolist()
    return [frame for pair in zip(*(eye.features(rng, moments, times_s, NOISE_PX) for eye in eyes)) for frame in pair]


def doubted_after_s(profile: Profile, frames: list[EyeFeatures]) -> float:
    """Returns when the wearer is first doubted, or inf."""
    mapper = GazeMapper(profile)
    for frame in frames:
        mapper.update(frame)
        if mapper.wearer_check and mapper.wearer_check.in_doubt:
            return frame.timestamp_s
    return np.inf


def pair(seed: int) -> tuple[tuple[AwkwardEye, ...], tuple[AwkwardEye, ...]]:
    """Returns two people in one headset."""
    camera = ALL_CAMERAS[seed % len(ALL_CAMERAS)]
    eyes = awkward_wearer(seed, camera)
    return eyes, tuple(
        other._replace(eye=other.eye._replace(rig=own.eye.rig), stated_focal_px=own.stated_focal_px)
        for other, own in zip(awkward_wearer(OTHER_SEEDS_FROM + seed, camera), eyes)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wearers", type=int, default=200)
    own_s, other_s = [], []
    for seed in (bar := trange(FIRST_SEED, FIRST_SEED + parser.parse_args().wearers)):
        rng, (eyes, others) = np.random.default_rng([seed, 3]), pair(seed)
        profile = calibrated(eyes, rng)
        own_s.append(doubted_after_s(profile, free_viewing(eyes, rng, OWN_S)))
        other_s.append(doubted_after_s(profile, free_viewing(others, rng, OTHER_S)))
        bar.set_postfix(doubted=np.isfinite(own_s).sum(), noticed=np.isfinite(other_s).sum())
    noticed_s = list(filter(np.isfinite, other_s))
    print(f"Own profile, {OWN_S:.0f} s: {np.isfinite(own_s).sum()} of {len(own_s)} wearers doubted")
    print(
        f"Another's, {OTHER_S:.0f} s: {len(noticed_s)} of {len(other_s)} noticed, "
        f"after {np.median(noticed_s):.1f} s (median) and {max(noticed_s):.1f} s at most"
    )


if __name__ == "__main__":
    main()
