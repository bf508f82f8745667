"""From one recording's tables of samples to its events, trials and pupil responses."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from eyetrack_vr.analysis import tables
from eyetrack_vr.analysis.gaze_export import NORMALS, blinks_beside, events_in_export, headset_samples, read_gaze
from eyetrack_vr.analysis.object_dwell import object_table
from eyetrack_vr.analysis.pupil_epochs import PUPIL_MEASURES, PupilResponses
from eyetrack_vr.analysis.pupil_trace import clean_pupils
from eyetrack_vr.analysis.trial_measures import EVENT_MEASURES, SpanMeans, event_measures, over_trials
from eyetrack_vr.analysis.trials import UNBROKEN_CLOCK, annotation_table, find_trials, trial_at
from eyetrack_vr.analysis.world_events import events_in_world, has_world, world_columns
from eyetrack_vr.analysis.world_gaze import WorldMapper
from eyetrack_vr.arrays import Array, unit
from eyetrack_vr.features.types import USABLE_CONFIDENCE
from eyetrack_vr.pipeline.clock import RecordingClock
from eyetrack_vr.processing.trial_rules import TrialRules
from eyetrack_vr.quality.measures import fick_angles_deg
from eyetrack_vr.recording.annotations import Annotation
from eyetrack_vr.recording.tables import DETAILS_CSV, GAZE_CSV, PUPIL_CSV, PUPIL_TRACE_CSV, table_in
from eyetrack_vr.recording.typed_tables import read_numbers

IDENTITY_COLUMNS = ("recording", "participant", "session", "task", "run")  # of the study's tables
MEASURES = ("loss_pct", "headset_shift_mm", *EVENT_MEASURES, *PUPIL_MEASURES)
TRACE_COLUMNS = ("timestamp", "eye_id", "trial", "diameter_mm", "measured_mm", "bridged", "blink")


@dataclass(frozen=True)
class Analysis:
    events: pd.DataFrame
    trials: pd.DataFrame
    epochs: pd.DataFrame
    objects: pd.DataFrame | None  # with a scene


def analyse(
    folder: Path,
    annotations: Sequence[Annotation],
    rules: TrialRules,
    rate_hz: float,
    warn: Callable[[str], None],
    world: WorldMapper | None = None,
    clock: RecordingClock = UNBROKEN_CLOCK,
) -> Analysis:
    """Reads the tables of gaze, pupils and features in `folder`, and writes the analysis beside them."""
    trials = find_trials(annotations, rules, (*IDENTITY_COLUMNS, *MEASURES), warn, clock)
    tables.write_table(folder / tables.ANNOTATIONS_CSV, annotation_table(annotations, trials))

    gaze, details = table_in(folder, GAZE_CSV), table_in(folder, DETAILS_CSV)
    usable, shift_mm = over_trials(trials), over_trials(trials)
    tables.append_columns(details, _sample_columns(gaze, trials, usable, world))
    for block in read_numbers(details, ["gaze_timestamp"], ["headset_shift_mm"]) if len(trials) else ():
        shift_mm.add(*block.reindex(columns=["gaze_timestamp", "headset_shift_mm"]).to_numpy().T)

    blinks_s = blinks_beside(gaze)
    assert blinks_s is not None
    if world and has_world(folder):
        events, looks = events_in_world(folder, blinks_s)
        objects = object_table(trials, events, looks, world.presence)
        tables.write_table(folder / tables.OBJECTS_CSV, objects)
    else:
        events, objects = events_in_export(gaze, blinks_s), None
    events = with_trials(events, trials)
    tables.write_table(folder / tables.EVENTS_CSV, events)

    responses = PupilResponses(trials, rules.baseline_s)
    trace = (folder / PUPIL_TRACE_CSV).with_suffix(gaze.suffix)
    tables.write_numbers(trace, TRACE_COLUMNS, _trace(folder, blinks_s, trials, responses))
    epochs = responses.epochs()
    tables.write_numbers(folder / tables.PUPIL_EPOCHS_CSV, list(epochs), [epochs])

    trials = trials.assign(loss_pct=usable.loss_pct(rate_hz), headset_shift_mm=shift_mm.means)
    trials = trials.join([event_measures(trials, events, usable.counts > 0, 1 / rate_hz), responses.measures(rate_hz)])
    tables.write_table(folder / tables.TRIALS_CSV, trials)
    return Analysis(events, trials, pd.DataFrame(epochs), objects)


def with_trials(events: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """Adds the trial in which each event begins."""
    return events.assign(trial=pd.array(trial_at(events.start_timestamp.to_numpy(float), trials), dtype="Int64"))


def eye_columns(gaze: pd.DataFrame) -> dict[str, Array]:
    """Returns whether both eyes gave each row, the angle between their rays, and each eye's angles."""
    usable = (gaze.confidence >= USABLE_CONFIDENCE).to_numpy()
    right, left = (np.where(usable[:, None], gaze[names].to_numpy(float), np.nan) for names in NORMALS)
    # Signed and sideways only, so that noise averages out on a far target.
    vergence_deg = np.degrees(np.arcsin(unit(left)[:, 0]) - np.arcsin(unit(right)[:, 0]))
    return {
        "binocular": np.isfinite(vergence_deg),
        "vergence_deg": vergence_deg,
        **{
            f"eye{eye_id}_{name}_deg": values
            for eye_id, directions in enumerate((right, left))
            for name, values in zip(("azimuth", "elevation"), fick_angles_deg(directions).T)
        },
    }


def _sample_columns(
    path: Path, trials: pd.DataFrame, usable: SpanMeans, world: WorldMapper | None
) -> Iterator[dict[str, Array]]:
    for gaze in read_gaze(path):
        samples = headset_samples(gaze)
        usable.add(samples.times_s, samples.directions[:, 0])
        in_world = world_columns(gaze, world) if world else {}
        yield {"trial": trial_at(samples.times_s, trials), **eye_columns(gaze), **in_world}


def _trace(
    folder: Path, blinks_s: Array, trials: pd.DataFrame, responses: PupilResponses
) -> Iterator[dict[str, Array]]:
    blocks = read_numbers(table_in(folder, PUPIL_CSV), ["pupil_timestamp", "eye_id", "confidence", "diameter_3d"])
    pupils = (block.dropna(subset="diameter_3d").rename(columns={"pupil_timestamp": "timestamp"}) for block in blocks)
    for trace in clean_pupils(pupils, blinks_s):
        responses.add(trace)
        own = trace[trace.own].assign(trial=lambda rows: trial_at(rows.timestamp.to_numpy(), trials))
        yield {name: own[name].to_numpy() for name in TRACE_COLUMNS}
