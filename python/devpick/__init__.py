"""Write a compute kernel once, and run it on the best device that really works.

    context = devpick.open()
    values = context.upload(numpy.float32([1, 2, 3]))
    context.compile(devpick.Kernel.wgsl(source)).launch(3, factor=2.0, values=values)
    values.numpy()

`devices` lists this machine, `pick` says which device would be chosen and why, and `Mock` stands in for a machine in
tests. `docs/python.md` in the repository is the guide.
"""

from . import _native, _worker
from ._buffer import Buffer
from ._choosing import Environment, Options, devices, environment, open, pick, run, use
from ._context import Context
from ._devices import Assessment, Decision, Device, Devices
from ._errors import (
    ArgumentError,
    BuildError,
    CancelledError,
    CheckError,
    CrashedError,
    DeviceLostError,
    DriverError,
    Error,
    Finding,
    InputError,
    KernelError,
    LimitError,
    NoDeviceError,
    OutOfMemoryError,
    TimeoutError,
    WrongAnswerError,
)
from ._kernel import Kernel, Parameter
from ._mock import Fault, Mock, MockDevice
from ._program import Groups, Program

__version__ = _native.VERSION

__all__ = [
    "ArgumentError",
    "Assessment",
    "Buffer",
    "BuildError",
    "CancelledError",
    "CheckError",
    "Context",
    "CrashedError",
    "Decision",
    "Device",
    "DeviceLostError",
    "Devices",
    "DriverError",
    "Environment",
    "Error",
    "Fault",
    "Finding",
    "Groups",
    "InputError",
    "Kernel",
    "KernelError",
    "LimitError",
    "Mock",
    "MockDevice",
    "NoDeviceError",
    "Options",
    "OutOfMemoryError",
    "Parameter",
    "Program",
    "TimeoutError",
    "WrongAnswerError",
    "devices",
    "environment",
    "open",
    "pick",
    "run",
    "use",
]

_worker.register()
