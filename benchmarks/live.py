"""Timings of the plugins, on simulated eyes. It runs on Python 3.6 too.

pace     two eyes in real time through the plugin classes, in three processes as in Capture (Linux);
         it reports every ten minutes, so --seconds 3600 shows whether memory or delay grows
player   the two post-hoc passes, without video decoding and Player's own handling of datums
import   the plugin's import in a Pupil checkout where it is installed; run it with that Pupil's Python
capture  rate and delay in a running Capture that has the plugin and no cameras, beside the stock detector
"""

import argparse
import importlib
import multiprocessing
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))  # for the double of Pupil

LOADED_BY_PUPIL = {
    "eye0": ("video_capture", "pupil_detector_plugins.pye3d_plugin", "av_writer", "roi"),
    "world": ("video_capture", "pupil_detector_plugins", "plugin_manager", "accuracy_visualizer", "surface_tracker"),
}


def time_import(checkout: Path, process_name: str) -> None:
    sys.path[:0] = [str(checkout / "pupil_src/shared_modules"), str(checkout / "capture_settings/plugins")]
    for name in LOADED_BY_PUPIL[process_name]:
        importlib.import_module(name)
    start_s, cpu_s = time.perf_counter(), time.process_time()
    plugins = importlib.import_module("eyetrack_vr_plugins")
    taken = f"{time.perf_counter() - start_s:.3f} s ({time.process_time() - cpu_s:.3f} s of CPU)"
    print(f"{process_name}: {taken} for {len(plugins.registry.PLUGINS)} plugins")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["pace", "player", "import", "capture"])
    parser.add_argument("--camera", help="such as cam1_640; by default the 200 Hz add-on")
    parser.add_argument("--rate", type=float, default=200.0, help="frames a second, for each eye")
    parser.add_argument("--seconds", type=float, default=30.0)
    parser.add_argument("--speed", type=float, default=1.0, help="for `pace`: Pupil's seconds in a real one")
    parser.add_argument("--source", type=Path, help="the Pupil checkout, for `import`")
    parser.add_argument("--port", type=int, default=50020, help="Pupil Remote's, for `capture`")
    arguments = parser.parse_args()
    if arguments.what == "import":
        for name in LOADED_BY_PUPIL:
            process = multiprocessing.Process(target=time_import, args=(arguments.source, name), name=name)
            process.start()
            process.join()
        return
    import live_runs

    stream = live_runs.Stream(arguments.camera, arguments.rate, arguments.seconds, arguments.speed)
    if arguments.what == "capture":
        live_runs.in_capture(stream, arguments.port)
    else:
        with tempfile.TemporaryDirectory() as user_dir:
            getattr(live_runs, arguments.what)(stream, user_dir)


if __name__ == "__main__":
    main()
