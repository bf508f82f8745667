"""Gaze error of simulated wearers on one kind of unit, from rendered frames."""

import argparse
from collections.abc import Callable

import numpy as np

from eyetrack_vr.benchmarking.table import format_table
from eyetrack_vr.benchmarking.units import UnitOutcome, filmed, random_unit_wearer, run_unit
from eyetrack_vr.features.network import Network
from eyetrack_vr.optics.camera import PUPIL_CAMERAS
from eyetrack_vr.simulation.wearer import WornEye, leds_beside_camera, random_wearer

STILL_DEG, MOVING_DEG, LOSS_PCT = 0.4, 0.5, 2.0
UNITS: dict[str, Callable[[int], tuple[WornEye, WornEye]]] = {
    "addon200": random_wearer,
    "spectacles-4": lambda seed: random_wearer(seed, spectacles_dioptres=-4.0),
    "spectacles+3": lambda seed: random_wearer(seed, spectacles_dioptres=3.0),
    "random-rings": random_unit_wearer,
    **{f"{n}-leds": lambda seed, n=n: random_wearer(seed, rig=leds_beside_camera(n).rolled(seed)) for n in range(3)},
    **{name: lambda seed, name=name: random_wearer(seed, camera=PUPIL_CAMERAS[name]) for name in PUPIL_CAMERAS},
}


def within_bounds(outcome: UnitOutcome) -> bool:
    errors_deg = list(outcome.errors_deg.values())
    return outcome.loss_pct <= LOSS_PCT and max(errors_deg[:3]) <= STILL_DEG and max(errors_deg[3:]) <= MOVING_DEG


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--unit", choices=UNITS, default="addon200")
    parser.add_argument("--wearers", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=200)
    arguments, network, outcomes = parser.parse_args(), Network(), {}
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.wearers):
        eyes = UNITS[arguments.unit](seed)
        outcomes[seed] = run_unit(eyes, filmed(eyes, seed, network), seed)
    rows = [{**one.errors_deg, "loss, worst segment, %": one.loss_pct} for one in outcomes.values() if one.profile]
    columns = {
        name: {row: float(summary([figures[row] for figures in rows])) for row in rows[0]}
        for name, summary in {"mean": np.mean, "worst": np.max}.items()
    }
    print(format_table(f"{arguments.unit}, degrees (simulated)", columns))
    missed = {seed: outcome for seed, outcome in outcomes.items() if not within_bounds(outcome)}
    print(f"{len(outcomes) - len(missed)} of {len(outcomes)} within {STILL_DEG}°, {MOVING_DEG}° and {LOSS_PCT}% loss")
    for seed, (profile, errors_deg, loss_pct) in missed.items():
        verdict = "failed" if not profile else "says that it is poor" if profile.report.poor else "says nothing"
        print(f"  seed {seed}: {np.round(list(errors_deg.values()), 2)}, loss {loss_pct:.0f}%, {verdict}")


if __name__ == "__main__":
    main()
