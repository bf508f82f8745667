"""Pupil ends the process on any exception from a plugin."""

import functools
import logging
import time
from typing import Any, Callable, TypeVar, cast

logger = logging.getLogger(__name__)

LOG_INTERVAL_S = 10.0
Method = TypeVar("Method", bound=Callable[..., Any])


def guarded(method: Method) -> Method:
    """Makes a method log its error and return None. A fault on every frame must not flood the log."""
    quiet_until_s = 0.0

    @functools.wraps(method)
    def safe(*args: Any, **kwargs: Any) -> Any:
        nonlocal quiet_until_s
        try:
            return method(*args, **kwargs)
        except Exception as error:
            if time.monotonic() >= quiet_until_s:
                quiet_until_s = time.monotonic() + LOG_INTERVAL_S
                logger.error(f"eyetrack_vr: {method.__qualname__} failed: {error!r}")
                logger.debug("Its traceback:", exc_info=True)
            return None

    return cast(Method, safe)
