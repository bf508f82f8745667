import itertools
import threading

import matplotlib
import msgpack
import numpy as np
import pytest
import zmq
from matplotlib.figure import Figure

from eyetrack_vr.cli import gaze_monitor as monitor
from eyetrack_vr.cli.main import main

BOTH_EYES = {"confidence": 0.9, "gaze_point_3d": [1000.0, 0.0, 1000.0], "eye_centers_3d": {}}


@pytest.fixture
def pupil(request):
    """The port of a double of Pupil Remote, which publishes these datums in turn."""
    datums, context, stopped = itertools.cycle(request.param), zmq.Context(), threading.Event()
    remote, publisher = context.socket(zmq.REP), context.socket(zmq.PUB)
    port, sub_port = (socket.bind_to_random_port("tcp://127.0.0.1") for socket in (remote, publisher))

    def serve():
        for index in itertools.takewhile(lambda _: not stopped.is_set(), itertools.count()):
            if remote.poll(2):
                remote.send_string(str(sub_port) if remote.recv() == b"SUB_PORT" else "Unknown command.")
            publisher.send_multipart([b"gaze.3d.01.", msgpack.packb({"timestamp": index / 100, **next(datums)})])

    thread = threading.Thread(target=serve)
    thread.start()
    matplotlib.use("agg")
    yield port
    stopped.set()
    thread.join()
    context.destroy(linger=0)


@pytest.mark.parametrize(
    "pupil", [[BOTH_EYES, {**BOTH_EYES, "confidence": 0.1}, {"gaze_point_3d": "?"}]], indirect=True
)
def test_the_plot_shows_the_last_seconds_of_usable_gaze(pupil):
    plot = monitor.GazePlot(Figure(), 0.3)
    with monitor.listening("127.0.0.1", pupil, 0.3) as feed:
        for _ in range(100):
            feed.read(0.1 * (feed.received < 60))
    plot.update(feed)
    confidence, right_deg, down_deg, depth_m = (line.get_ydata() for line in plot.lines)
    assert feed.received >= 60 and len(confidence) <= 22
    assert (np.isnan(right_deg) == (confidence < 0.6)).all()
    assert np.nanmean([right_deg, down_deg, depth_m], axis=1) == pytest.approx([45, 0, 2**0.5])


@pytest.mark.parametrize("pupil", [[BOTH_EYES]], indirect=True)
def test_the_command_saves_its_plot(pupil, tmp_path):
    assert main(["monitor", "--port", str(pupil), "--seconds", "1", "--save", str(tmp_path / "gaze.png")]) == 0
    assert (tmp_path / "gaze.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("pupil", [[{"confidence": 1.0, "norm_pos": [0.5, 0.5]}]], indirect=True)
def test_a_2d_gazer_is_named(pupil, capsys):
    assert main(["monitor", "--port", str(pupil), "--seconds", "1"]) == 1
    assert "no 3D point" in capsys.readouterr().err


def test_silence_gets_one_line(monkeypatch, capsys):
    monkeypatch.setattr(monitor, "REPLY_TIMEOUT_MS", 100)
    with zmq.Context() as context, context.socket(zmq.REP) as mute:
        assert main(["monitor", "--port", str(mute.bind_to_random_port("tcp://127.0.0.1"))]) == 1
    assert "no Pupil Remote answers" in capsys.readouterr().err
