"""The second pass: features to gaze, through the pipelines and mappers that run in Capture."""

import functools
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from eyetrack_vr.gaze.wearer_check import WearerSample
from eyetrack_vr.optics.rig import Rig
from eyetrack_vr.pipeline.timeline import Stage, Timeline
from eyetrack_vr.processing.doubts import Doubts, SampleLog, Span
from eyetrack_vr.processing.frames import SpooledFrames
from eyetrack_vr.processing.gaze_summary import GazeTally
from eyetrack_vr.processing.pieces import EyeRows, Piece, cut_into_pieces, in_steady_order
from eyetrack_vr.processing.recorded_features import PUPIL_PLDATA, UNREADABLE
from eyetrack_vr.processing.tracking import EyeTracking
from eyetrack_vr.processing.workers import InOrder, load_network
from eyetrack_vr.protocol import OURS, Message
from eyetrack_vr.recording.exports import GazeRows, PupilRows
from eyetrack_vr.recording.folder import RecordingFolder
from eyetrack_vr.recording.tables import Columns, FeatureRows


class MappedPiece(NamedTuple):
    features: dict[int, Columns]  # by eye id
    pupils: Columns
    gaze: Columns
    details: Columns
    tally: GazeTally
    wearer_samples: list[tuple[float, WearerSample]]


class _Setup(NamedTuple):
    """What every piece of a recording needs."""

    recording: RecordingFolder
    model: Path
    eye_ids: tuple[int, ...]
    rigs: dict[int, Rig]
    stages: list[Stage]
    leds: int
    windows_s: Sequence[Span]


def most_leds(frames: SpooledFrames, stages: Sequence[Stage]) -> int:
    """Returns how many glints features.csv needs columns for."""
    profiles = [stage.calibration.profile for stage in stages if stage.calibration.profile]
    rigs = [frames.network.rig, *(model.rig for profile in profiles for model in profile.eyes.values())]
    return max(len(rig.leds_mm) for rig in rigs)


def map_pieces(
    recording: RecordingFolder,
    frames: SpooledFrames,
    stages: Sequence[Stage],
    windows_s: Sequence[Span],
    in_order: InOrder,
) -> Iterator[MappedPiece]:
    """Yields the recording's rows, piece by piece. Gaze within `windows_s` is also tallied sample by sample."""
    lean = [stage._replace(run=None) for stage in stages]  # a run's targets and datums need not go to every worker
    leds, pieces = most_leds(frames, stages), cut_into_pieces(frames.eyes, frames.clock)
    setup = _Setup(recording, frames.network.path, frames.eye_ids, frames.rigs, lean, leds, windows_s)
    if not _can_start_anywhere(stages, frames.eye_ids):
        mapping = _Mapping(setup, None, None)
        yield from (mapping.run(piece.own, flush=piece is pieces[-1]) for piece in pieces)
        return
    doubts, work = Doubts(stages), functools.partial(_map_piece, setup)
    tasks = ((piece, doubts.during(piece.span_s)) for piece in pieces)
    for piece, (known_s, mapped) in zip(pieces, in_order(work, tasks)):
        if known_s != doubts.during(piece.span_s):  # it was handed out before an earlier piece raised a doubt
            known_s, mapped = work((piece, doubts.during(piece.span_s)))
        doubts.judge(mapped.wearer_samples)
        if known_s != doubts.during(piece.span_s):
            _, mapped = work((piece, doubts.during(piece.span_s)))
        yield mapped


def _can_start_anywhere(stages: Sequence[Stage], eye_ids: Sequence[int]) -> bool:
    """Returns whether glints place each eye at all times. Otherwise its place depends on all that came before."""
    ends_s, starts_s = [-math.inf, *(stage.end_s for stage in stages)], [*(one.start_s for one in stages), math.inf]
    models = [stage.calibration.profile.eyes if stage.calibration.profile else {} for stage in stages]
    return ends_s == starts_s and all(one in eyes and len(eyes[one].rig.leds_mm) for eyes in models for one in eye_ids)


def _map_piece(setup: _Setup, task: tuple[Piece, list[Span]]) -> tuple[list[Span], MappedPiece]:
    piece, doubts_s = task

    def mapped(pldata: BinaryIO | None) -> tuple[list[Span], MappedPiece]:
        mapping = _Mapping(setup, SampleLog(doubts_s), pldata)
        mapping.run(piece.run_in)
        return doubts_s, mapping.run(piece.own)

    if (path := setup.recording.folder / PUPIL_PLDATA).is_file():
        # If a recorded pose is damaged, all of this piece's are solved again.
        with path.open("rb") as pldata, suppress(*UNREADABLE):
            return mapped(pldata)
    return mapped(None)


class _Mapping:
    """Follows the timeline from wherever it is started."""

    def __init__(self, setup: _Setup, log: SampleLog | None, pldata: BinaryIO | None) -> None:
        self._setup, self._log, network = setup, log, load_network(setup.model)
        self._timeline = Timeline(setup.stages, setup.recording.world_projection(), wearer_check=log)
        self._eyes = {one: EyeTracking(one, network, setup.rigs.get(one), pldata) for one in setup.eye_ids}

    def run(self, eyes: Sequence[EyeRows], *, flush: bool = True) -> MappedPiece:
        """Maps the next frames. With `flush`, none of them is left waiting for the other eye's."""
        setup, timeline, log = self._setup, self._timeline, self._log
        features = {one: FeatureRows(setup.leds) for one in setup.eye_ids}
        names = {one: [video.name for video in setup.recording.videos[one]] for one in setup.eye_ids}
        pupils, gaze, tally = PupilRows(), GazeRows(), GazeTally(setup.windows_s)

        def take(datums: Sequence[Message]) -> None:
            for datum in datums:
                gaze.add(datum)
                tally.add(datum)

        for steady_s, frame in in_steady_order(eyes):
            stage, eye_id = timeline.stage, frame.features.eye_id
            take(timeline.advance(steady_s))
            if timeline.stage is not stage:
                for eye in self._eyes.values():
                    eye.use_profile(timeline.stage.calibration.profile if timeline.stage else None)
            if log:
                log.advance(steady_s)
            datum = self._eyes[eye_id].datum(frame)
            pupils.add(datum)
            features[eye_id].add(names[eye_id][frame.part], frame.frame, frame.features, datum[OURS]["glints_px"])
            take(timeline.map(datum))
        take(timeline.flush() if flush else ())
        samples: list[tuple[float, WearerSample]] = []
        if log:
            samples, log.samples = log.samples, samples
        by_eye = {eye_id: rows.columns() for eye_id, rows in features.items()}
        return MappedPiece(by_eye, pupils.columns(), gaze.columns(), gaze.details(), tally, samples)
