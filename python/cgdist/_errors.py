"""What cgdist raises and warns of."""

from __future__ import annotations

import logging
import sys
import warnings
from typing import Any

from ._core import Error

__all__ = ["ArgumentError", "CheckFailed", "Error", "NotConverged", "Warning", "tell"]

_log = logging.getLogger("cgdist")


class ArgumentError(Error, TypeError, ValueError):
    """A keyword that a function does not have, or a value that cannot be what it stands for."""


class NotConverged(Error):
    """A solver stopped short of its tolerance. `result` is what the call would have returned."""

    def __init__(self, text: str, result: Any = None, report: dict[str, Any] | None = None) -> None:
        super().__init__(text)
        self.result = result
        self.report = report


class CheckFailed(Error):
    """The serial check disagreed with a result, which was thrown away."""


class Warning(UserWarning):
    """Something that may not be what was meant. Rank 0 issues it."""


for _class in (ArgumentError, NotConverged, CheckFailed, Warning):
    _class.__module__ = "cgdist"  # as tracebacks should name them


def tell(level: int, text: str) -> None:
    """Passes on a message of the library's: a warning, a note or a detail."""
    if level > 0:
        _log.log(logging.INFO if level == 1 else logging.DEBUG, "%s", text)
        return
    frame, depth = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, depth = frame.f_back, depth + 1
    warnings.warn(text, Warning, stacklevel=depth)
