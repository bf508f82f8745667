"""A paragraph to adapt for a paper. It says only what this recording supports."""

from typing import Any

from eyetrack_vr.quality.tracks import COMBINED


def methods_paragraph(summary: dict[str, Any]) -> str:
    cameras, calibrations = summary["cameras"], summary["calibrations"]
    width_px, height_px = next(iter(cameras.values()))["size_px"]
    eyes = "Both eyes were" if len(cameras) == 2 else f"The {next(iter(cameras))} eye was"
    sentences = [
        f"{eyes} {'simulated' if summary['simulated'] else 'filmed'} at {width_px} × {height_px} pixels"
        + (f" and {summary['rate_hz']:.0f} Hz." if summary["rate_hz"] else "."),
        f"The frames were tracked with eyetrack_vr {summary['eyetrack_vr_version']}"
        f" (weights {summary['model_sha256'][:8]}), which finds the pupil and the corneal reflections with a UNet"
        " and fits a 3D model of the eye to them.",
    ]
    if recorded := sum(camera["frames_by_source"]["recorded"] for camera in cameras.values()):
        frames = sum(camera["frames"] for camera in cameras.values())
        rest = ", and those of the others in the stored video" * (recorded < frames)
        sentences.append(f"The features of {recorded} of the {frames} frames were found live, while recording{rest}.")
    if not calibrations:
        return " ".join([*sentences, "There was no calibration, so pupil sizes are those of a typical eye."])
    last = calibrations[-1]
    used = last["targets"] if last["targets_used"] == last["targets"] else "{targets_used} of {targets}".format(**last)
    if last["method"] != "corneal":
        sentences.append(f"Gaze came from the pupils alone, by the {last['method']} method of Elmadjian et al. (2018).")
    sentences += [
        f"The {'last ' * (len(calibrations) > 1)}calibration used {used} targets, and its"
        f" leave-one-target-out error was {last['leave_one_out_error_deg']:.2f}°.",
        "Gaze direction was not filtered. Samples with a confidence under 0.6 counted as lost;"
        " no other sample was excluded.",
    ]
    if shift_deg := max((shift_deg for one in calibrations for shift_deg in one["recentre_deg"].values()), default=0):
        sentences.append(f"Recentring on a single target shifted the gaze by up to {shift_deg:.1f}°.")
    sentences.append(
        "Saccades were peaks of velocity above four times the local noise, pursuit was told from fixation by the"
        " distance travelled between saccades, and blinks were found in the gap between the lids."
    )
    for number, run in enumerate(summary["validations"], 1):
        overall = run["overall"][COMBINED]
        opening = f"In validation {number}, on {len(run['targets'])} targets that were not fitted,"
        if overall["rms_s2s_deg"] is None:
            sentences.append(f"{opening} there were too few samples to measure.")
        else:
            sentences.append(
                f"{opening} accuracy (the mean angle between sample and target) was {overall['accuracy_deg']:.2f}°,"
                f" sample-to-sample RMS {overall['rms_s2s_deg']:.2f}°, standard deviation {overall['sd_deg']:.2f}°"
                f" and data loss {overall['loss_pct']:.1f}%."
            )
    if not summary["validations"]:
        sentences.append("Accuracy was not validated on separate targets.")
    return " ".join(sentences)
