"""Our controls. Each sends the notification that a script would."""

from typing import Any, Callable, List, Mapping, Tuple

from pyglui import ui

from eyetrack_vr.capture.session import CaptureSession
from eyetrack_vr.protocol import subjects

PROVIDER_LABELS = {"cpu": "CPU", "cuda": "GPU (CUDA)", "directml": "GPU (DirectML)"}
DETECTOR_LABELS = {"eyetrack_vr": "eyetrack_vr", "stock": "Stock"}
EYES_LABELS = {"both": "Both", "left": "Left", "right": "Right"}


class Controls:
    def __init__(self, current: Callable[[], object], change: Callable[[Mapping[str, Any]], None]) -> None:
        self._current, self._change = current, change

    def bound(self, name: str) -> Mapping[str, Any]:
        return {"getter": lambda: getattr(self._current(), name), "setter": lambda value: self._change({name: value})}

    def selector(self, name: str, label: str, labels: Mapping[str, str]) -> Any:
        return ui.Selector(name, label=label, selection=list(labels), labels=list(labels.values()), **self.bound(name))

    def network(self) -> List[Any]:
        return [
            self.selector("provider", "Run the network on", PROVIDER_LABELS),
            ui.Text_Input("weights", label="Own weights (.onnx)", **self.bound("weights")),
            ui.Info_Text("Type the path of a network that you have trained. Empty means the shipped one."),
        ]


def fill_control_menu(menu: Any, session: CaptureSession) -> None:
    send = session.host.send
    controls = Controls(lambda: session.settings, lambda changes: send(subjects.SET, **changes))

    def profiles() -> Tuple[List[str], List[str]]:
        names = sorted({*session.profile_names, session.settings.profile})
        return names, names

    menu.extend(
        [
            ui.Selector("profile", label="Profile", selection_getter=profiles, **controls.bound("profile")),
            ui.Text_Input(
                "new_profile",
                label="New profile",
                getter=lambda: "",
                setter=lambda name: name.strip() and send(subjects.SET, profile=name.strip()),
            ),
            ui.Info_Text("For a new person, type a name, press Enter and calibrate from Unity."),
            ui.Button("Undo the last calibration", lambda: send(subjects.UNDO_CALIBRATION)),
            controls.selector("eyes", "Eyes", EYES_LABELS),
            ui.Separator(),
            ui.Info_Text("For these, the wearer looks for two seconds at a target straight ahead, 1 m away."),
            ui.Button("Check the profile", lambda: send(subjects.CHECK)),
            ui.Button("Recentre", lambda: send(subjects.RECENTRE)),
            ui.Button("Undo recentring", lambda: send(subjects.UNDO_RECENTRE)),
            ui.Separator(),
            ui.Switch(
                "validate_next",
                session,
                label="Validate next run",
                setter=lambda on: send(subjects.SET, validate_next=bool(on)),
            ),
            ui.Switch(
                "show_panel",
                label="Show status and plots",
                getter=lambda: session.settings.show_panel,
                setter=lambda on: send(subjects.SET, show_panel=bool(on)),
            ),
            ui.Separator(),
            controls.selector("detector", "Scene-volume detector", DETECTOR_LABELS),
            *controls.network(),
        ]
    )
