"""The features that our plugin recorded in its 3d pupil datums, as far as they can be trusted."""

import functools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgpack
import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError
from eyetrack_vr.features.network import Network
from eyetrack_vr.processing.spool import FeatureSource, pack, record_type
from eyetrack_vr.processing.workers import InOrder
from eyetrack_vr.protocol import OURS
from eyetrack_vr.protocol.pupil_datums import features_from_datum
from eyetrack_vr.recording.pldata import DAMAGE, Payload, payload_ranges, read_payloads

PUPIL_PLDATA = "pupil.pldata"
PIECE_MESSAGES = 16_384
FARTHEST_FRAMES = 4  # no pupil or light lies further from the frame, in frame sizes
UNREADABLE = (*DAMAGE, KeyError, IndexError, AttributeError, InputError)
OTHER_WEIGHTS, DAMAGED = "are from other weights or an earlier release", "are damaged"
OTHER_SIZE = "are of another frame size than the video"


class RecordedPiece(NamedTuple):
    records: dict[int, Array]  # by eye id, as for the spool
    distrusted: Counter[str]  # datums, by the reason
    warnings: list[str]


def recorded_pieces(folder: Path, network: Network, in_order: InOrder) -> Iterator[RecordedPiece]:
    path = folder / PUPIL_PLDATA
    if path.is_file():
        read = functools.partial(_read_piece, path, network.checksum, len(network.rig.leds_mm))
        yield from in_order(read, payload_ranges(path, PIECE_MESSAGES))


def _read_piece(path: Path, weights: str, leds: int, range_bytes: tuple[int, float]) -> RecordedPiece:
    piece, packed, kind = RecordedPiece({}, Counter(), []), dict[int, list[bytes]](), record_type(leds)
    ours = OURS.encode()
    for payload in read_payloads(path, piece.warnings.append, *range_bytes):
        if payload.topic.endswith("3d") and ours in payload.data:
            try:
                found = _record(payload, weights, leds)
            except UNREADABLE:
                found = (0, b"")
            if found is None or len(found[1]) != kind.itemsize:
                piece.distrusted[DAMAGED if found else OTHER_WEIGHTS] += 1
            else:
                packed.setdefault(found[0], []).append(found[1])
    for eye_id, parts in packed.items():
        records = np.frombuffer(b"".join(parts), kind)
        piece.records[eye_id] = records[_plausible(records)]
        piece.distrusted[DAMAGED] += len(records) - len(piece.records[eye_id])
    return piece


def _record(payload: Payload, weights: str, leds: int) -> tuple[int, bytes] | None:
    """Returns the eye and the record, or None if other weights made the features."""
    datum = msgpack.unpackb(payload.data, use_list=False)
    features = features_from_datum(datum) if datum[OURS].get("weights") == weights else None
    if features is None or features.lights is None:
        return None
    if len(features.glints_px) != leds:  # numbered by a profile's own ring, which the tracker will do again
        features = features._replace(glints_px=np.full((leds, 2), np.nan))
    return int(features.eye_id), pack(features, FeatureSource.RECORDED, datum=(payload.offset, len(payload.data)))


def _plausible(records: Array) -> Array:
    reach_px = FARTHEST_FRAMES * np.maximum(records["width_px"], records["height_px"])
    pupil_fits = (np.abs(records["pupil"]) <= reach_px[:, None]).all(axis=1)
    no_pupil = np.isnan(records["pupil"]).all(axis=1) & (records["confidence"] == 0)
    lights_fit = (np.abs(records["lights"]) <= reach_px[:, None, None]).all(axis=(1, 2))
    shares_fit = (records["confidence"] >= 0) & (records["confidence"] <= 1) & ~(np.abs(records["openness"]) > 1)
    return np.asarray((pupil_fits | no_pupil) & lights_fit & shares_fit)
