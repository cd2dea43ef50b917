"""Launching: from Python's arguments to the buffers and bytes that the library checks."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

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


class Program(_native.Program):
    """A kernel compiled for one device, by `Context.compile`."""

    context: "Context"
    kernel: Kernel

    def __repr__(self) -> str:
        return f"<Program {self.kernel.name} on {self.context.device}>"


def compile_on(native: _native.Context, context: "Context", kernel: Kernel) -> Program:
    converters = [
        _value_converter(parameter) if parameter.access == "value" else _buffer_converter(kernel, place)
        for place, parameter in enumerate(kernel.parameters)
    ]
    program = Program(native, kernel._native, converters, _read_grid)
    program.context, program.kernel = context, kernel
    return program


def _read_grid(grid: Any) -> tuple[list[int], bool]:
    """Its counts along x, y and z, and whether they are of workgroups."""
    counts = (grid.x, grid.y, grid.z) if isinstance(grid, Groups) else grid
    try:
        extent = [*map(operator.index, counts if isinstance(counts, tuple | list) else [counts])]
    except TypeError:
        extent = []
    if not 1 <= len(extent) <= 3 or min(extent) < 0 or max(extent) >= 2**63:
        raise ArgumentError(f"a grid is one to three counts, and not {grid!r}")
    return [*extent, 1, 1][:3], isinstance(grid, Groups)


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
