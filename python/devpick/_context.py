"""An opened device."""

import atexit
import json
import math
import operator
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _dtypes, _native
from ._buffer import DLPACK_CODES, DLPACK_CPU, Buffer, bytes_of
from ._devices import Decision, Device, decision_of
from ._errors import ArgumentError, KernelError, LimitError, OutOfMemoryError
from ._kernel import Kernel
from ._program import Program, compile_on

_STREAM_PER_THREAD = 2

atexit.register(_native.prepare_for_exit)


class Context:
    """A device that `devpick.open` has opened. Its work takes effect in the order it is issued, from any thread.

    It closes when neither it nor any of its buffers and programs is referred to. A child process opens its own.
    """

    device: Device
    decision: Decision
    """Why this device was chosen. Print it."""

    def __init__(self, native: _native.Context, isolate: Callable[[Device], _native.Context] | None) -> None:
        """`isolate` opens a device again, in a worker. With none, C kernels may run in this process."""
        self._native, self._isolate = native, isolate
        self.decision = decision_of(json.loads(native.decision))
        assert self.decision.device is not None
        self.device = self.decision.device
        self._buffers, self._programs = weakref.WeakSet[Buffer](), weakref.WeakSet[Program]()
        self._moving, self._stream = threading.Lock(), None

    @property
    def is_isolated(self) -> bool:
        """Whether its kernels run where a crash cannot reach Python: in a worker process, or on a mock."""
        return self._native.is_in_worker or self._native.is_mock

    def upload(self, data: ArrayLike) -> Buffer:
        """A buffer with a copy of an array of any shape and strides, in the array's own dtype."""
        array = _dtypes.array_of(data)
        return Buffer(self, self._native.upload(bytes_of(array)), array.shape, array.dtype)

    def zeros(self, shape: SupportsIndex | Sequence[SupportsIndex], dtype: DTypeLike) -> Buffer:
        """A buffer of zeros. The dtype has no default, since NumPy's is one that many GPUs lack."""
        if dtype is None:
            raise ArgumentError("a buffer of zeros needs a dtype")
        element, counts = np.dtype(dtype), np.array(shape, object, ndmin=1)
        lengths = (*map(operator.index, counts), *element.shape)
        if any(length < 0 for length in lengths):
            raise ArgumentError(f"a buffer cannot have the shape {lengths}")
        if math.prod(length or 1 for length in lengths) * element.base.itemsize >= 2**63:
            raise OutOfMemoryError(f"no device has room for the shape {lengths}")
        size = math.prod(lengths) * _dtypes.storable(element.base).itemsize
        return Buffer(self, self._native.zeros(size), lengths, element.base)

    def from_dlpack(self, source: Any, *, copy: bool | None = None) -> Buffer:
        """A buffer in the very memory of a NumPy array, a PyTorch tensor, a CuPy array or the like.

        That takes a contiguous array on this same device, and the native or CUDA backend in this process. Otherwise it
        is copied, unless `copy=False` makes that a `BufferError`. `copy=True` always copies.
        """
        if not hasattr(source, "__dlpack__"):
            raise ArgumentError(f"{_dtypes.describe(source)} does not speak DLPack")
        place = tuple(map(int, source.__dlpack_device__()))
        if self._native.dlpack_device is None:
            obstacle = "only the native and CUDA backends can, and not from a worker"
        elif place != self._native.dlpack_device:
            obstacle = f"the array is on DLPack's device {place}"
        elif (shared := self._borrow(source, may_copy=copy is not False)) is not None:
            return shared.copy() if copy else shared
        else:
            obstacle = "the array is not contiguous and aligned"
        if copy is False:
            raise BufferError(f"{self.device} cannot share this array's memory: {obstacle}")
        return self.upload(np.from_dlpack(source) if place == DLPACK_CPU else np.from_dlpack(source, device="cpu"))

    def order_with(self, stream: Any) -> None:
        """Names the PyTorch or CuPy stream that has all their work on shared buffers, so that the host need not wait.

        Without one, each call on a shared CUDA buffer waits for the whole card before it, and for itself. With one,
        the two streams wait for each other. `None` goes back to the former.
        """
        if stream is not None and not hasattr(stream, "__cuda_stream__"):
            raise ArgumentError(f"{_dtypes.describe(stream)} is no CUDA stream")
        handle = None if stream is None else stream.__cuda_stream__()[1]
        if handle == _STREAM_PER_THREAD:
            raise ArgumentError("the per-thread default stream is another stream in each thread")
        self.finish()
        self._native.order_with(handle)
        self._stream = stream

    def compile(self, kernel: Kernel) -> Program:
        """Compiles a kernel for this device.

        The first kernel in C moves the context to a worker process, with its buffers and programs, unless it was opened
        with `isolate=False`. Other threads' calls fail during that move. Giving the kernel to `devpick.open` spares it.
        """
        if not isinstance(kernel, Kernel):
            raise ArgumentError(f"`compile` takes a Kernel, and was given {_dtypes.describe(kernel)}")
        if (language := kernel._native.backend) and self._native.is_mock:
            raise KernelError(f"the mock runs only WGSL, and kernel `{kernel.name}` is written for {language}")
        with self._moving:
            if self._isolate and not self.is_isolated and language == self.device.backend:
                self._move_to(self._isolate)
            try:
                program = compile_on(self._native, self, kernel)
            except LimitError as error:
                error.add_note("`devpick.open(kernels=kernel)` chooses a device that can run it")
                raise
            self._programs.add(program)
        return program

    def finish(self) -> None:
        """Waits for all queued work, and raises what went wrong in it."""
        self._native.finish()

    def __repr__(self) -> str:
        return f"<Context on {self.device}>"

    def __reduce__(self) -> Any:
        raise TypeError("a Context stays with its process: call `devpick.open` in the other")

    def _borrow(self, source: Any, may_copy: bool) -> Buffer | None:
        stream = self._native.cuda_stream
        try:
            capsule = source.__dlpack__(stream=stream, max_version=(1, 0), copy=None if may_copy else False)
        except TypeError:
            # DLPack's way to find a lender from before version 1.
            capsule = source.__dlpack__(stream=stream)
        tensor = _native.Tensor(capsule)
        code, bits = tensor.dtype
        kinds = [kind for kind, known in DLPACK_CODES.items() if known == code]
        if not kinds or bits % 8:
            raise BufferError(f"NumPy has no dtype for DLPack's type {code} of {bits} bits")
        dtype, memory = np.dtype(f"{kinds[0]}{bits // 8}"), self._native.borrow(tensor)
        return None if memory is None else Buffer(self, memory, tuple(tensor.shape), dtype)

    def _move_to(self, isolate: Callable[[Device], _native.Context]) -> None:
        """Nothing changes until everything has arrived."""
        if any(buffer.is_shared for buffer in list(self._buffers)):
            raise ArgumentError(
                "a C kernel runs in a worker process, where memory that is shared through DLPack cannot follow: "
                "open the device with `isolate=False` to run it in this one"
            )
        worker = isolate(self.device)
        programs = list(self._programs)
        compiled = [compile_on(worker, self, program.kernel) for program in programs]
        self._native.set_moving(True)
        try:
            self.finish()
            buffers = list(self._buffers)
            memories = [worker.upload(bytes_of(buffer.numpy())) for buffer in buffers]
        except BaseException:
            self._native.set_moving(False)
            raise
        self._native = worker
        for buffer, memory in zip(buffers, memories, strict=True):
            buffer._memory = memory
        for program, moved in zip(programs, compiled, strict=True):
            program._take_over(moved)
