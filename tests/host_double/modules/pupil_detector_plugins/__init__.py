from .detector_base_plugin import EVENT_KEY, PupilDetectorPlugin


class Detector2DPlugin(PupilDetectorPlugin):
    """It finds nothing, under the stock detector's name."""

    method, tag = "2d c++", "2d"

    def recent_events(self, events):
        if self.enabled and "frame" in events:
            eye_id = self.g_pool.eye_id
            datum = {"id": eye_id, "topic": f"pupil.{eye_id}.{self.tag}", "method": self.method, "confidence": 0.0}
            datum.update(timestamp=events["frame"].timestamp, norm_pos=[0.5, 0.5], diameter=0.0)
            events[EVENT_KEY] = [*events.get(EVENT_KEY, ()), self.complete(datum, events)]

    def complete(self, datum, events):
        return datum


class Pye3DPlugin(Detector2DPlugin):
    order, method, tag = 0.101, "pye3d", "3d"

    def detect(self, frame, previous_detection_results):
        (flat,) = previous_detection_results
        solid = {**flat, "topic": flat["topic"][:-2] + self.tag, "method": self.method, "timestamp": frame.timestamp}
        return self.complete(solid, {EVENT_KEY: previous_detection_results})

    def complete(self, datum, events):
        assert "2d c++" in [other["method"] for other in events.get(EVENT_KEY, ())], "muted alone, which crashes Pupil"
        return {**datum, "diameter_3d": 0.0, "model_confidence": 0.0, "theta": 0.0, "phi": 0.0}
