"""`eyetrack-vr monitor`: gaze, depth and confidence, live."""

import argparse
import math
import time
from pathlib import Path

from eyetrack_vr.errors import InputError
from eyetrack_vr.files import replacing

REDRAW_S = 0.1


def seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError("it must be more than 0")
    return float(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--host", default="127.0.0.1", help="where Capture or Service runs (default: %(default)s)")
    add("--port", type=int, default=50020, help="of Pupil Remote (default: %(default)s)")
    add("--window", type=seconds, default=10.0, metavar="S", help="seconds of gaze to show (default: %(default)g)")
    add("--seconds", type=seconds, default=math.inf, metavar="S", help="stop after this long")
    add("--save", type=Path, metavar="FILE.png", help="write the plot at the end, or at Ctrl-C")


def run(arguments: argparse.Namespace) -> int:
    from matplotlib import pyplot

    from eyetrack_vr.cli.gaze_monitor import GazePlot, listening

    with listening(arguments.host, arguments.port, arguments.window) as feed:
        figure = pyplot.figure("eyetrack-vr monitor", figsize=(9, 6))
        try:
            if arguments.save and arguments.save.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
                raise InputError(f"{arguments.save} is not a picture's name: end it in .png, .pdf or .svg")
            plot, end_s = GazePlot(figure, arguments.window), time.monotonic() + arguments.seconds
            windowed = figure.canvas.required_interactive_framework is not None
            if windowed:
                pyplot.show(block=False)
            else:
                print("No window can be opened here, so the status is printed. --save writes the plot.")
            try:
                while time.monotonic() < end_s and pyplot.fignum_exists(figure.number):
                    feed.read(min(REDRAW_S if windowed else 1.0, end_s - time.monotonic()))
                    plot.update(feed)
                    if windowed:
                        figure.canvas.draw_idle()
                        figure.canvas.flush_events()
                    else:
                        print(feed.status(), flush=True)
            except KeyboardInterrupt:
                plot.update(feed)
            if arguments.save:
                with replacing(arguments.save) as scratch:
                    figure.savefig(scratch)
        finally:
            pyplot.close(figure)
    if not feed.received:
        raise InputError(feed.status())
    return 0
