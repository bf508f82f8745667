"""Pupil's datums and hmd-eyes' messages, in and out. Axis flips and topics live here alone."""

from typing import Any, Dict, Mapping

Message = Dict[str, Any]  # a datum or notification that we write
Received = Mapping[str, Any]  # one that we read; in Player it is read-only, and `get` needs a default

OURS = "eyetrack_vr"  # the key of our own fields in a datum, and the first word of our notifications
