"""probe.py FRAME.npy [LIB]: run the extractor on every provider that onnxruntime has, and print a JSON line for each.

It is a script, and Python 3.6, so that it can try an installed copy under Pupil's own Python.
"""

import json
import sys
import time

import numpy as np


def main() -> None:
    sys.path[:0] = sys.argv[2:]
    import onnxruntime

    from eyetrack_vr.features.extractor import Extractor
    from eyetrack_vr.features.network import Network, Provider

    gray = np.load(sys.argv[1])
    for provider in Provider:
        if provider.value not in onnxruntime.get_available_providers():
            continue
        network = Network(provider=provider)
        extractor, times_ms = Extractor(0, network), []
        for index in range(60):
            start_s = time.perf_counter()
            features = extractor.extract(gray, index / 120)
            times_ms.append(1000 * (time.perf_counter() - start_s))
        trial = {
            "provider": provider.name,
            "onnxruntime": onnxruntime.__version__,
            "fallback_reason": network.fallback_reason,
            "frame_ms": float(np.median(times_ms)),
            "pupil_px": features.pupil and [float(value) for value in features.pupil[:2]],
        }
        print(json.dumps(trial), flush=True)


if __name__ == "__main__":
    main()
