"""Listing devices, choosing one, and opening it."""

import json
import os
from collections.abc import Callable, Iterable, MutableMapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict, TypeVar, Unpack

from . import _native
from ._context import Context
from ._devices import Decision, Device, Devices, decision_of, device_of
from ._kernel import Kernel, Texts, checked, listed
from ._mock import Mock

T = TypeVar("T")
Target = str | Device | Mock | None


class Options(TypedDict, total=False):
    """The keywords of `open`, `run`, `pick`, `devices` and `environment`."""

    default: str | Device | None
    """The selector to use unless the user has set another."""
    application: str | None
    """Gives users the variable `NAME_DEVICE`, and `devpick use --app NAME`."""
    kernels: Kernel | str | Iterable[Kernel | str]
    """Kernels that the device must be able to run. The user's choices for them apply, also to one that is only named."""
    needs: Texts
    """Selectors that the device must match whatever the user has set, such as `"f64"` or `"memory>=4GiB"`."""
    buffers: Iterable[int]
    """The sizes in bytes of buffers that it must hold at once."""
    isolate: bool | None
    """Whether kernels run in a worker process. By default those in C do."""
    launch_limit: float | None
    """The seconds after which a launch ends in `TimeoutError`. It implies `isolate`."""
    compat: Texts
    """Other tools whose variables are honoured, such as `"pyopencl"` or `"sasmodels"`."""
    settings: bool
    """`False` ignores the user's variables and config files, as a test may want."""
    mock: Mock | None
    """An imaginary machine to choose from, where a selector is given too."""


def open(device: Target = None, **options: Unpack[Options]) -> Context:
    """Opens the best device that really works, or raises `NoDeviceError` with the reasons.

    `device` is a selector such as `"gpu; auto"`, a `Device` or a `Mock`. A selector comes before the user's settings;
    pass it as `default` to let them overrule it. `Options` has the keywords.
    """
    choice = _Choice.of(device, options)
    return choice.context(choice.picker().open())


def run(job: Callable[[Context], T], device: Target = None, **options: Unpack[Options]) -> T:
    """Calls `job` with the best device, and each time that a device fails at it, again with the next, down to the CPU.

    Only devices that the selector allows are tried. An exception that is not the device's fault ends it at once.
    """
    choice = _Choice.of(device, options)
    return choice.picker().run(lambda native: job(choice.context(native)))


def pick(device: Target = None, **options: Unpack[Options]) -> Decision:
    """Chooses as `open` would, without opening. Finding no device is a decision too."""
    return devices(device, **options).decision


def devices(device: Target = None, **options: Unpack[Options]) -> Devices:
    """Lists every device, and marks the one that `open` would choose with the same arguments."""
    listing, decision = _Choice.of(device, options).picker().survey()
    return Devices(tuple(map(device_of, json.loads(listing))), decision_of(json.loads(decision)))


class Environment(dict[str, str]):
    """The variables that send another library to one device, and hide all other drivers from it.

    Inherited variables that would get in the way are empty here, since `update` cannot remove them. `apply` does.
    """

    decision: Decision
    notes: tuple[str, ...]
    """What a tool cannot be told, and what cannot be hidden from it."""
    _stale: list[str]

    def apply(self, variables: MutableMapping[str, str] = os.environ) -> None:
        """Makes the changes in `variables`."""
        variables.update(self)
        for name in self._stale:
            del variables[name]


def environment(device: Target = None, **options: Unpack[Options]) -> Environment:
    """Chooses a device for PyOpenCL, sasmodels or the like, as `devpick exec` does.

    Call `os.environ.update(devpick.environment("opencl"))` before anything in this process loads OpenCL.
    """
    variables, details = _Choice.of(device, options).picker().environment()
    record = json.loads(details)
    changes = Environment(dict.fromkeys(record["remove"], ""), **variables)
    changes.decision, changes.notes = decision_of(record["decision"]), tuple(record["notes"])
    changes._stale = record["remove"]
    return changes


def use(device: str | Device, *, application: str | None = None, kernel: Kernel | str | None = None) -> Path:
    """Saves a choice in the user's config file, as `devpick use` does, and returns that file. `"auto"` removes it."""
    return _native.save(_selector(device), application, kernel.name if isinstance(kernel, Kernel) else kernel)


def _selector(device: str | Device) -> str:
    return device.id if isinstance(device, Device) else checked(device, str, 'a selector such as "cuda:0"')


@dataclass(frozen=True)
class _Choice:
    """The options in the form that the extension module takes."""

    options: dict[str, object]
    may_isolate: bool

    @staticmethod
    def of(device: Target, options: Options) -> "_Choice":
        if unknown := options.keys() - Options.__optional_keys__:
            raise TypeError(f"there is no option {min(unknown)!r}; there are {', '.join(Options.__annotations__)}")
        mock, device = (device, None) if isinstance(device, Mock) else (options.get("mock"), device)
        given, default, isolate = options.get("kernels", ()), options.get("default"), options.get("isolate")
        named = [given] if isinstance(given, Kernel | str) else list(given)
        kernels = [kernel._native for kernel in named if isinstance(kernel, Kernel)]
        native: dict[str, object] = {
            "mock": mock and mock._native,
            "device": None if device is None else _selector(device),
            "default": None if default is None else _selector(default),
            "application": options.get("application"),
            "kernels": kernels,
            "kernel_names": [
                checked(name, str, "a Kernel or its name") for name in named if not isinstance(name, Kernel)
            ],
            "needs": listed(options.get("needs", ())),
            "buffers": list(options.get("buffers", ())),
            "compat": listed(options.get("compat", ())),
            "isolate": any(kernel.backend for kernel in kernels) if isolate is None else bool(isolate),
            "launch_limit": options.get("launch_limit"),
            "settings": options.get("settings", True),
        }
        return _Choice(native, isolate is None or bool(isolate))

    def picker(self, **changes: object) -> _native.Picker:
        return _native.Picker(self.options | changes)

    def context(self, native: _native.Context) -> Context:
        def isolate(device: Device) -> _native.Context:
            return self.picker(device=device.id, isolate=True).open()

        return Context(native, isolate if self.may_isolate else None)
