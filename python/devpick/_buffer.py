"""Arrays on a device."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _dtypes, _native
from ._errors import ArgumentError

if TYPE_CHECKING:
    from ._context import Context

DLPACK_CPU = (1, 0)
DLPACK_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}


def bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    """Its elements in C's order. That is a view if they lie so already."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


class Buffer:
    """An array on a device, in C's order. `Context.upload`, `Context.zeros` and `Context.from_dlpack` make one.

    A kernel sees its elements in one row. Its methods mean what those of a NumPy array do.
    """

    def __init__(
        self, context: "Context", memory: _native.Memory, shape: tuple[int, ...], dtype: _dtypes.DType
    ) -> None:
        self._context, self._memory, self._shape, self._dtype = context, memory, shape, dtype
        # All that a launch needs to know of its type.
        self._element = (dtype, shape[-3:])
        context._buffers.add(self)

    @property
    def context(self) -> "Context":
        return self._context

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> _dtypes.DType:
        return self._dtype

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    @property
    def nbytes(self) -> int:
        return self.size * self._dtype.itemsize

    @property
    def is_shared(self) -> bool:
        """Whether its memory is also another library's, through DLPack."""
        return self._memory.is_shared

    def numpy(self) -> NDArray[Any]:
        """Waits for queued work, and returns a copy on the host."""
        array = np.empty(self._shape, self._dtype)
        self._memory.read(bytes_of(array))
        return array

    def write(self, data: ArrayLike) -> None:
        """Overwrites it with an array of the same shape and dtype."""
        array = _dtypes.array_of(data)
        if (array.dtype, array.shape) != (self._dtype, self._shape):
            raise ArgumentError(f"{self!r} cannot be overwritten by {_dtypes.describe(array)}")
        # The array may lie in this very buffer.
        self._memory.write(bytes_of(array.copy() if self.is_shared else array))

    def copy(self) -> "Buffer":
        """A new buffer with the same elements, copied on the device."""
        return Buffer(self._context, self._memory.copy(), self._shape, self._dtype)

    def sum(self, axis: None = None, out: None = None) -> Any:
        """The sum of all elements, with the same bits on every device. That of integers has 64 bits."""
        return self._reduce("sum", self._sum_dtype(), axis, out)

    def min(self, axis: None = None, out: None = None) -> Any:
        """The least element, or NaN if there is one."""
        return self._reduce("min", self._dtype, axis, out)

    def max(self, axis: None = None, out: None = None) -> Any:
        """The greatest element, or NaN if there is one."""
        return self._reduce("max", self._dtype, axis, out)

    def argmin(self, axis: None = None, out: None = None) -> Any:
        """The flat index of the first element that is `min`."""
        return self._reduce("argmin", np.int64, axis, out)

    def argmax(self, axis: None = None, out: None = None) -> Any:
        """The flat index of the first element that is `max`."""
        return self._reduce("argmax", np.int64, axis, out)

    def cumsum(self) -> "Buffer":
        """A new, flat buffer of the running sums. Those of integers have 64 bits."""
        return Buffer(self._context, self._memory.cumsum(self._scalar()), (self.size,), self._sum_dtype())

    def sort(self) -> None:
        """Sorts in place along the last axis, with NaNs last."""
        self._memory.sort(self._scalar(), self._shape[-1] if self._shape else 1)

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("a buffer with no dimensions has no length")
        return self._shape[0]

    def __bool__(self) -> bool:
        raise TypeError("a Buffer has no truth value: test `buffer.numpy()` or `buffer.size`")

    def __repr__(self) -> str:
        return f"<Buffer of {self._dtype} of shape {self._shape} on {self._context.device}>"

    def __reduce__(self) -> Any:
        raise TypeError("a Buffer stays with its process: send `buffer.numpy()`, or use `buffer.copy()`")

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a Buffer becomes an array by a copy; `numpy.from_dlpack` shares its memory")
        return np.asarray(self.numpy(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._context._native.dlpack_device or DLPACK_CPU

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Lends it to another library, once queued work has ended. On other devices than CUDA and the CPU, a copy."""
        place, code = self._context._native.dlpack_device, DLPACK_CODES.get(self._dtype.kind)
        if code is None or self._dtype.itemsize > 16:
            raise BufferError(f"DLPack has no {self._dtype}")
        if place is None or dl_device not in (None, place):
            if copy is False:
                raise BufferError(f"the memory of {self._context.device} cannot be shared so, only copied")
            return self.numpy().__dlpack__(max_version=max_version, dl_device=dl_device, copy=True)
        memory, is_versioned = self._memory.copy() if copy else self._memory, (max_version or (0, 0)) >= (1, 0)
        return memory.export(self._shape, (code, 8 * self._dtype.itemsize), is_versioned, bool(copy))

    def _scalar(self) -> str:
        if (numbers := _dtypes.numbers_of(self._dtype)) and numbers[1] == 1:
            return numbers[0]
        raise ArgumentError(f"{self._dtype} cannot be summed, compared or sorted on the device")

    def _sum_dtype(self) -> _dtypes.DType:
        return np.dtype(f"{self._dtype.kind}8") if self._dtype.kind in "iu" else self._dtype

    def _reduce(self, reducer: str, dtype: DTypeLike, axis: None, out: None) -> Any:
        """NumPy's functions pass the last two."""
        if axis is not None or out is not None:
            raise ArgumentError(f"a Buffer's `{reducer}` is of all its elements, and takes no `axis` or `out`")
        return np.frombuffer(self._memory.reduce(reducer, self._scalar()), dtype)[0]
