"""Imaginary machines, for tests that need no hardware."""

import os
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from . import _native
from ._kernel import Texts, listed


@dataclass(frozen=True)
class MockDevice:
    """An imaginary device, with every feature and no limit but its memory."""

    name: str
    kind: Literal["discrete", "integrated", "gpu", "accelerator", "cpu", "software"] = "discrete"
    _: KW_ONLY
    backend: str = "opencl"
    vendor: str = ""
    f64: bool = True
    memory: int = 8 << 30
    subgroup_size: int | None = None


@dataclass(frozen=True)
class Fault:
    """A scripted failure. Unless narrowed, it strikes every call of its kind on every device."""

    kind: Literal["open_failure", "build_failure", "out_of_memory", "device_lost", "crash", "timeout"]
    _: KW_ONLY
    on: str | None = None
    """A selector for the devices that it strikes."""
    at_call: int = 1
    """The first call that it strikes, counted from 1 on each device. Only calls that it could strike count:
    launches for `crash`, allocations for `out_of_memory`, and every call for `device_lost`."""
    once: bool = False
    log: str = ""
    """What the compiler says in a `build_failure`."""


class Mock:
    """An imaginary machine, to pass to `devpick.open` and the like. By default it has one GPU.

    It interprets WGSL kernels within the limits of the device that it plays. An index out of bounds, a data race, a
    barrier that not all reach, or a failed `assert` raises `CheckError` at the next wait. It runs no C.
    """

    def __init__(self, devices: Iterable[MockDevice] | None = None) -> None:
        self._native = _native.Mock(None if devices is None else list(devices))

    @staticmethod
    def replay(path: str | os.PathLike[str], *, with_cpu: bool = False) -> "Mock":
        """The machine in a file from `devpick record`, `clinfo` or `vulkaninfo --summary`.

        `with_cpu` adds the native device, which the last two cannot list.
        """
        return Mock._of(_native.Mock.replay(path, with_cpu))

    @staticmethod
    def gallery(name: str) -> "Mock":
        """One of the typical machines that `Mock.gallery_names` lists."""
        return Mock._of(_native.Mock.gallery(name))

    @staticmethod
    def gallery_names() -> list[str]:
        """The machines that come with devpick, to parametrize a test over."""
        return _native.Mock.gallery_names()

    def checking(
        self, *, seed: int | None = None, check: Texts = (), allow: Texts = (), step_budget: int | None = None
    ) -> "Mock":
        """The same machine, with the same faults and records, and other settings for its checker.

        `seed` shuffles the order of invocations. `check="nan"` turns that check on, and `allow` turns some off, such as
        `"race"`. A workgroup that takes more steps than `step_budget` raises `TimeoutError`.
        """
        return Mock._of(self._native.configured(seed, step_budget, listed(check), listed(allow)))

    def inject(self, fault: Fault) -> "Mock":
        """Adds a fault, which counts calls from now on, and returns this mock."""
        self._native.inject(fault)
        return self

    @property
    def launches(self) -> list[tuple[str, tuple[int, int, int]]]:
        """Each launch so far, as the kernel's name and its workgroups along x, y and z."""
        return self._native.launches

    @property
    def printed(self) -> list[str]:
        """The lines that `debugPrintf` has printed."""
        return self._native.printed

    @property
    def unused_faults(self) -> list[str]:
        """The faults that have not struck. A test that injects one should assert that this is empty."""
        return self._native.unused_faults

    @staticmethod
    def _of(native: _native.Mock) -> "Mock":
        mock = Mock.__new__(Mock)
        mock._native = native
        return mock
