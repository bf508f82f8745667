from plugin import Plugin

EVENT_KEY = "pupil_detection_results"


class PupilDetectorPlugin(Plugin):
    order, enabled = 0.1, True

    def on_notify(self, notification):
        if notification["subject"] == "pupil_detector.set_enabled":
            self.enabled = notification["value"]
