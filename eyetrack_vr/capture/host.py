"""What a session needs of Capture or Service."""

import abc
from typing import Optional, Sequence

from eyetrack_vr.pipeline.mappers import Mapper
from eyetrack_vr.protocol import Message, Received
from eyetrack_vr.protocol.runs import Run


class Host(abc.ABC):
    """Gazers are named by their class."""

    gazer_names: Sequence[str]

    @abc.abstractmethod
    def now_s(self) -> float:
        """Returns the time on a clock that never steps."""

    @abc.abstractmethod
    def pupil_time_s(self) -> float: ...

    @abc.abstractmethod
    def send(self, subject: str, **fields: object) -> None: ...

    @abc.abstractmethod
    def activate(self, gazer_name: str, params: Message, mapper: Mapper, run: Optional[Run] = None) -> None:
        """Maps from now on, and tells recordings. `run` is the calibration that has just given these params."""

    @abc.abstractmethod
    def deactivate(self) -> None:
        """Ends the gaze, and tells recordings."""

    @abc.abstractmethod
    def active_params(self) -> Received: ...

    @abc.abstractmethod
    def active_gazer_name(self) -> str:
        """Returns the class name of the gazer in use, or an empty string."""
