import gc
import weakref

import numpy as np
import pytest
from conftest import SCALE, require

import devpick
from devpick import Kernel

COPY = """@group(0) @binding(0) var<storage> source: array<vec4f>;
    @group(0) @binding(1) var<storage, read_write> copied: array<vec4f>;
    @compute @workgroup_size(1) fn copy(@builtin(global_invocation_id) id: vec3u) { copied[id.x] = source[id.x]; }"""
# It keeps the card busy for long enough that work on another stream would overtake it.
SLOW_ADD = """@group(0) @binding(0) var<uniform> trips: u32;
    @group(0) @binding(1) var<storage, read_write> values: array<f32>;
    @compute @workgroup_size(64) fn add(@builtin(global_invocation_id) id: vec3u) {
        let before = values[id.x];
        var x = before;
        for (var trip = 0u; trip < trips; trip++) { x = sin(x); }
        values[id.x] = before + select(1.0, 2.0, x > 5.0);
    }"""


class Legacy:
    """A library from before DLPack 1."""

    def __init__(self, array):
        self.__dlpack_device__ = array.__dlpack_device__
        self.__dlpack__ = lambda stream=None: array.__dlpack__()


@pytest.mark.parametrize("lend", [lambda array: array, Legacy])
def test_numpy_is_shared_both_ways_on_the_cpu(native, lend):
    program, array = native.compile(Kernel.wgsl(SCALE)), np.arange(8, dtype="f4")
    borrowed = native.from_dlpack(lend(array[1:7].reshape(2, 3)), copy=False)
    program.launch(64, 2.0, borrowed)
    assert (borrowed.shape, borrowed.is_shared, array.tolist()) == ((2, 3), True, [0, 2, 4, 6, 8, 10, 12, 7])
    own = native.upload(np.float32([[1, 2], [3, 4]]))
    view = np.from_dlpack(lend(own))
    program.launch(4, 3.0, own)
    del own
    native.zeros(4, "f4")
    assert view.tolist() == [[3, 6], [9, 12]]


def test_a_loan_lasts_as_long_as_its_last_user(native):
    array = np.ones(4, "f4")
    alive, buffer = weakref.ref(array), native.from_dlpack(array)
    untaken, view = buffer.__dlpack__(), np.from_dlpack(buffer)
    del array, buffer, view
    assert alive() is not None
    del untaken
    gc.collect()
    assert alive() is None


def test_what_cannot_be_shared_is_copied_or_refused(native):
    array = np.arange(6, dtype="f4").reshape(2, 3)
    unaligned = np.frombuffer(bytearray(9), "f4", offset=1)
    for context, source in [(native, array.T), (native, unaligned), (devpick.open("native", isolate=True), array)]:
        buffer = context.from_dlpack(source)
        assert not buffer.is_shared and (np.from_dlpack(buffer) == source).all()
        with pytest.raises(BufferError, match="cannot share"):
            context.from_dlpack(source, copy=False)
    with pytest.raises(BufferError):
        np.from_dlpack(buffer, copy=False)
    assert not np.shares_memory(np.from_dlpack(native.from_dlpack(array, copy=True)), array)
    assert not np.shares_memory(np.from_dlpack(native.from_dlpack(array), copy=True), array)
    assert np.from_dlpack(native.from_dlpack(array[:0])).shape == (0, 3)


def test_read_only_and_overlapping_arrays_are_not_written(native):
    program, array, frozen = native.compile(Kernel.wgsl(COPY)), np.arange(9, dtype="f4"), np.frombuffer(bytes(16), "f4")
    first, middle, last, constant = map(native.from_dlpack, [array[1:5], array[3:7], array[5:9], frozen])
    program.launch(1, first, last)
    program.launch(1, constant, first)
    assert array.tolist() == [0, 0, 0, 0, 0, 1, 2, 3, 4]
    with pytest.raises(devpick.ArgumentError, match="shares memory with `source`"):
        program.launch(1, first, middle)
    for write in [lambda: program.launch(1, first, constant), constant.sort, lambda: constant.write(frozen)]:
        with pytest.raises(devpick.ArgumentError, match="read-only"):
            write()
    assert not np.from_dlpack(constant).flags.writeable


def test_a_write_may_come_from_the_buffers_own_memory(native):
    array = np.arange(10**7, dtype="i4")
    native.from_dlpack(array[1:]).write(array[:-1])
    assert (array[1:] == np.arange(10**7 - 1)).all()


def test_sharing_is_real_and_ends_with_the_loan(native, mock):
    with pytest.raises(BufferError):
        native.from_dlpack(mock.zeros(2, "f4"), copy=False)
    buffer = native.zeros(2, "f4")
    view = np.from_dlpack(buffer)
    assert buffer.is_shared
    del view
    assert not buffer.is_shared


@pytest.fixture
def cuda():
    return devpick.open(require("cuda"))


def test_a_wgsl_kernel_changes_a_tensor_in_place(cuda):
    torch = pytest.importorskip("torch")
    tensor = torch.arange(9, dtype=torch.float32, device="cuda")
    cuda.compile(Kernel.wgsl(SCALE)).launch(9, 2.0, cuda.from_dlpack(tensor, copy=False))
    assert tensor.tolist() == [0, 2, 4, 6, 8, 10, 12, 14, 16]
    # These are not aligned for a `vec4f`.
    cuda.compile(Kernel.wgsl(COPY)).launch(1, cuda.from_dlpack(tensor[1:5]), cuda.from_dlpack(tensor[5:]))
    assert tensor.tolist() == [0, 2, 4, 6, 8, 2, 4, 6, 8]
    assert torch.from_dlpack(cuda.from_dlpack(tensor[3:])).data_ptr() == tensor[3:].data_ptr()
    assert cuda.from_dlpack(tensor[::4]).numpy().tolist() == [0, 8, 8]
    assert devpick.open("native").from_dlpack(tensor).sum() == 40
    with pytest.raises(devpick.ArgumentError, match="isolate=False"):
        _shared = cuda.from_dlpack(tensor)
        cuda.compile(Kernel.cuda("__global__ void k() {}"))


@pytest.mark.parametrize("is_told", [False, True])
@pytest.mark.parametrize("is_ours", [False, True])
@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_work_by_turns_stays_in_order_on_any_stream(cuda, library, is_ours, is_told):
    module, program = pytest.importorskip(library), cuda.compile(Kernel.wgsl(SLOW_ADD))
    if library == "torch":
        stream, theirs = module.cuda.Stream(), module.zeros(64, device="cuda")
        busy = module.ones(1 << 28, device="cuda")
    else:
        stream, theirs, busy = module.cuda.Stream(non_blocking=True), module.zeros(64, "f4"), module.ones(1 << 28, "f4")
    buffer = cuda.zeros(64, "f4") if is_ours else cuda.from_dlpack(theirs, copy=False)
    theirs = module.from_dlpack(buffer) if is_ours else theirs
    cuda.order_with(stream if is_told else None)
    with stream:
        for _ in range(10):
            busy *= 1
            theirs *= 2
            program.launch(64, 100_000, buffer)
        assert theirs.tolist() == [1023] * 64
    assert buffer.numpy().tolist() == [1023] * 64


def test_a_borrowers_work_is_waited_for_after_its_loan(cuda):
    torch = pytest.importorskip("torch")
    buffer, busy = cuda.zeros(4, "f4"), torch.ones(1 << 28, device="cuda")
    tensor = torch.from_dlpack(buffer)
    for _ in range(50):
        busy *= 1
    tensor += 1
    del tensor
    assert buffer.numpy().tolist() == [1] * 4


def test_only_a_stream_is_taken_for_one(native):
    with pytest.raises(devpick.ArgumentError, match="no CUDA stream"):
        native.order_with(12345)
