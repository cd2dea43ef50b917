"""Launching: from Python's arguments to the buffers and bytes that the library checks."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, SupportsIndex

from . import _dtypes, _native
from ._buffer import Buffer
from ._errors import ArgumentError
from ._kernel import Kernel, Parameter

if TYPE_CHECKING:
    from ._context import Context


@dataclass(frozen=True)
class Groups:
    """A grid that counts workgroups, where a plain number counts invocations."""

    x: int
    y: int = 1
    z: int = 1


class Program:
    """A kernel compiled for one device, by `Context.compile`."""

    def __init__(self, context: "Context", kernel: Kernel) -> None:
        self.context, self.kernel = context, kernel
        self._native = self._compile_on(context._native)

    def launch(self, grid: SupportsIndex | tuple[SupportsIndex, ...] | Groups, /, *args: Any, **kwargs: Any) -> None:
        """Queues the kernel. A failure on the device is raised by the next wait, such as `Buffer.numpy`.

        `grid` is the number of invocations: `n`, `(x, y)` or `(x, y, z)`. It is rounded up to whole workgroups.

        Arguments go by name or in order. A buffer is a `Buffer`. A value is a number, a sequence for a vector, or a
        dict for a struct; one of NumPy's must have exactly the parameter's dtype.
        """
        if type(grid) is int and 0 <= grid < _TOO_MANY:
            self._native.launch((grid, 1, 1), False, args, kwargs)
        else:
            self._native.launch(_extent_of(grid), isinstance(grid, Groups), args, kwargs)

    def __repr__(self) -> str:
        return f"<Program {self.kernel.name} on {self.context.device}>"

    def _compile_on(self, context: _native.Context) -> _native.Program:
        converters = [
            _value_converter(parameter) if parameter.access == "value" else _buffer_converter(self.kernel, place)
            for place, parameter in enumerate(self.kernel.parameters)
        ]
        return _native.Program(context, self.kernel._native, converters)


_TOO_MANY = 2**63


def _extent_of(grid: Any) -> tuple[int, int, int]:
    counts = (grid.x, grid.y, grid.z) if isinstance(grid, Groups) else grid
    try:
        extent = [*map(operator.index, counts if isinstance(counts, tuple | list) else [counts])]
    except TypeError:
        extent = []
    if not 1 <= len(extent) <= 3 or min(extent) < 0 or max(extent) >= _TOO_MANY:
        raise ArgumentError(f"a grid is one to three counts, and not {grid!r}")
    x, y, z = (*extent, 1, 1)[:3]
    return x, y, z


def _value_converter(parameter: Parameter) -> Callable[[Any], bytes]:
    assert parameter.dtype is not None
    encode = _dtypes.encoder(parameter.dtype)
    padding = bytes(parameter._record["layout"]["fixed_size"] - parameter.dtype.itemsize)

    def convert(value: Any) -> bytes:
        try:
            return encode(value) + padding
        except TypeError as complaint:
            raise parameter._error(complaint) from None

    return convert


def _buffer_converter(kernel: Kernel, place: int) -> Callable[[Any], _native.Memory]:
    accepted = set()

    def convert(value: Any) -> _native.Memory:
        if not isinstance(value, Buffer):
            given = _dtypes.describe(value)
            raise kernel.parameters[place]._error(f"takes a Buffer, from `context.upload`, and was given {given}")
        if value._element not in accepted:
            _check_element(kernel, place, *value._element)
            accepted.add(value._element)
        return value._memory

    return convert


def _check_element(kernel: Kernel, place: int, dtype: _dtypes.DType, trailing: tuple[int, ...]) -> None:
    """The library judges plain numbers. It cannot see the fields of a dtype, so those are compared here."""
    parameter = kernel.parameters[place]
    layout, numbers, wanted = parameter._record["layout"], _dtypes.numbers_of(dtype), parameter.dtype
    if wanted is None:
        return
    if numbers and layout["scalar"]:
        # The last axes must make up one element, or rows of three would pass for rows of four. A flat buffer may
        # hold anything that has no padding, and a buffer of any shape may hold plain numbers.
        is_judged = layout["padded"] or len(trailing) > 1 and len(wanted.shape) > 0 and numbers[1] == 1
        counts = [math.prod(trailing[axis:]) for axis in range(len(trailing))] if is_judged else []
        fitting = [count for count in counts if count * dtype.itemsize == layout["element_size"]]
        kernel._native.check_numbers(place, numbers[0], numbers[1] * (fitting or counts or [1])[-1])
        return
    if (struct := parameter._record["ty"].get("Struct")) and layout["runtime_stride"]:
        wanted = kernel.dtype(struct, max(dtype.itemsize - layout["fixed_size"], 0) // layout["runtime_stride"])
    if dtype != wanted.base:
        hint = ", which `kernel.dtype` gives" if wanted.base.names else ""
        raise parameter._error(f"takes {wanted.base}{hint}, and was given {dtype}")
