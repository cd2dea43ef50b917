"""An exception for each kind of error that the library has."""

import builtins
import json
from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Finding:
    """One bug that the checker found in a kernel."""

    kind: str
    """`out-of-bounds`, `race`, `barrier`, `assertion` or `nan`."""
    file: str
    line: int
    message: str
    count: int
    """How many times it happened."""
    excerpt: str
    """The source lines concerned."""


class Error(Exception):
    """The base of devpick's exceptions."""

    kind: ClassVar[str] = ""
    """Its name in the JSON of the `devpick` command."""
    build_log: str | None = None
    """What the driver's compiler printed."""
    driver_code: int | None = None
    """The status that the driver returned."""
    findings: tuple[Finding, ...] = ()
    """The bugs that were found in a kernel."""

    def __init_subclass__(cls) -> None:
        # Tracebacks then name it as users do.
        if cls.__module__ == __name__:
            cls.__module__ = "devpick"


class NoDeviceError(Error):
    """No device satisfies both the selector and the needs. The message says why of each."""

    kind = "no_device"


class InputError(Error, ValueError):
    """A selector, setting or file is malformed, or a file cannot be read or written."""

    kind = "input"


class KernelError(Error, ValueError):
    """The kernel's source is invalid, or uses something unsupported."""

    kind = "kernel"


class ArgumentError(Error, TypeError, ValueError):
    """An argument, array or grid does not suit the kernel or the buffer."""

    kind = "argument"


class LimitError(Error):
    """The work is valid, but exceeds what this device can do."""

    kind = "limit"


class BuildError(Error):
    """The driver's compiler refused the kernel: see `build_log`."""

    kind = "build"


class OutOfMemoryError(Error, MemoryError):
    """The device or the host ran out of memory. The device still works."""

    kind = "out_of_memory"


class DeviceLostError(Error):
    """The device is gone, and its buffers with it. Open it again."""

    kind = "device_lost"


class CrashedError(Error):
    """A driver or a kernel killed its worker process. The context's buffers are gone."""

    kind = "crashed"


class TimeoutError(Error, builtins.TimeoutError):
    """A driver or a kernel did not finish in time, and its worker process was ended."""

    kind = "timeout"


class WrongAnswerError(Error):
    """A device computed something else than it should have. A job of `devpick.run` may raise it, to try the next."""

    kind = "wrong_answer"


class CancelledError(Error):
    """The program called the work off."""

    kind = "cancelled"


class DriverError(Error):
    """Any other failure that a driver reports."""

    kind = "driver"


class CheckError(Error):
    """A launch was checked, and its kernel has a bug: see `findings`."""

    kind = "check"


_CLASSES = {cls.kind: cls for cls in Error.__subclasses__()}


def make(message: str, details: str) -> Error:
    """Called by the extension module."""
    fields = json.loads(details)
    error = _CLASSES.get(fields["kind"], Error)(message)
    error.build_log, error.driver_code = fields["build_log"], fields["driver_code"]
    error.findings = tuple(Finding(**finding) for finding in fields["findings"])
    return error


def kind_of(exception: BaseException) -> str:
    """Called by the extension module."""
    return exception.kind if isinstance(exception, Error) else ""
