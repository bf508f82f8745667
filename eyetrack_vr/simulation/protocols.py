"""What a Unity script would ask of our plugins, and the thesis's test protocol, for the stand-in client."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import msgpack

from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError
from eyetrack_vr.simulation.camera_stream import WearerFrames
from eyetrack_vr.simulation.target_sets import SLIPPAGE_STAGE_S, slippage_moment, thesis_test_targets_mm
from eyetrack_vr.simulation.unity_client import UnityClient
from eyetrack_vr.simulation.unity_messages import Message
from eyetrack_vr.simulation.wearer import Moment

SLIP_STEPS_PER_S = 20  # each position of the headset is rendered once
SLIPPAGE_STAGES = ("at rest", "slipping up and down", "slipping sideways")


def ask(client: UnityClient, request: Message, answer_subject: str) -> Message:
    with _awaiting(client, answer_subject) as answer:
        client.notify(request)
        return answer()


def validate(client: UnityClient, targets_headset_mm: Array) -> Message:
    """An ordinary hmd-eyes run that is scored and not fitted. Returns `eyetrack_vr.validation.result`."""
    ask(client, {"subject": "eyetrack_vr.set", "validate_next": True}, "eyetrack_vr.status")
    with _awaiting(client, "eyetrack_vr.validation.result") as result:
        reply = client.calibrate(targets_headset_mm)
        if "reason" in reply:
            raise InputError(reply["reason"])
        return result()


def thesis_protocol(client: UnityClient, frames: WearerFrames) -> Iterator[tuple[str, Message]]:
    """Chugh (2020), chapter 6, for a calibrated wearer: each part's name and validation result.

    Unity's targets ride on the headset, so in the slippage part the eyes follow it, where the thesis's stood still.
    """
    for half_angle_deg in (10, 15):
        frames.prepare(thesis_test_targets_mm(half_angle_deg))
        yield f"±{half_angle_deg}°", validate(client, thesis_test_targets_mm(half_angle_deg))
    settings, resting, ahead_mm = client.settings, frames.moment, slippage_moment(0.0).target_headset_mm[None]
    client.settings = settings._replace(seconds_per_target=SLIPPAGE_STAGE_S, samples_per_target=100)
    try:
        for stage, name in enumerate(SLIPPAGE_STAGES):
            times_s = [stage * SLIPPAGE_STAGE_S + step / SLIP_STEPS_PER_S for step in range(SLIP_STEPS_PER_S)]
            swing = [resting._replace(slip_mm=slippage_moment(time_s).slip_mm) for time_s in times_s]
            for frames.moment in swing:
                frames.prepare(ahead_mm)
            with _swinging(frames, swing):
                yield name, validate(client, ahead_mm)
    finally:
        client.settings, frames.moment = settings, resting


@contextmanager
def _swinging(frames: WearerFrames, swing: list[Moment]) -> Iterator[None]:
    stopped = Event()

    def move() -> None:
        while not stopped.wait(0.01):
            frames.moment = swing[int(time.perf_counter() * SLIP_STEPS_PER_S) % len(swing)]

    with ThreadPoolExecutor(1) as pool:
        pool.submit(move)
        try:
            yield
        finally:
            stopped.set()


@contextmanager
def _awaiting(client: UnityClient, subject: str) -> Iterator[Callable[[], Message]]:
    def answer() -> Message:
        if not subscriber.poll(client.timeout_s * 1000):
            raise InputError(
                f"no {subject} came within {client.timeout_s:g} s: is eyetrack_vr the chosen choreography?"
            )
        return dict(msgpack.unpackb(subscriber.recv_multipart()[1]))

    with client.subscription(f"notify.{subject}") as subscriber:
        time.sleep(0.2)  # a subscription takes a moment to reach Pupil
        yield answer
