import numpy as np
import pytest
from conftest import SCALE, require, require_on_cpu

import devpick
from devpick import Kernel

TYPES = "typedef struct { unsigned char add; float scale; } Map;\n"
SOURCES = {
    "opencl": """kernel void flip(Map map, float3 shift, global const short* x, global float* y, local float* tile) {
        tile[get_local_id(0)] = map.scale * x[get_global_id(0)] + map.add + shift.z;
        barrier(CLK_LOCAL_MEM_FENCE);
        y[get_global_id(0)] = tile[LAST - get_local_id(0)];
    }""",
    "cuda": """__global__ void flip(Map map, float3 shift, const short* x, float* y) {
        extern __shared__ float tile[];
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        tile[threadIdx.x] = map.scale * x[i] + map.add + shift.z;
        __syncthreads();
        y[i] = tile[LAST - threadIdx.x];
    }""",
}
FILL = "kernel void fill(global int* x) { x[get_global_id(0)] = get_global_size(0); }"


@pytest.mark.parametrize("backend", SOURCES)
@pytest.mark.parametrize("isolate", [None, False])
def test_parameters_are_read_from_the_source(backend, isolate):
    kernel = getattr(Kernel, backend)(TYPES + SOURCES[backend], options="-DLAST=1", workgroup_size=2)
    assert [it.access for it in kernel.parameters] == ["value", "value", "read", "read_write", "value"]
    context = devpick.open(require(backend), kernels=kernel, isolate=isolate)
    assert context.is_isolated or isolate is False
    program, x, y = context.compile(kernel), context.upload(np.int16([1, 2, 3, -4])), context.zeros(4, "f4")
    arguments = {"map": {"add": 200, "scale": 2.0}, "shift": (0, 0, 0.5), "y": y, "tile": 2}
    program.launch(4, x=x, **arguments)
    assert y.numpy().tolist() == [204.5, 202.5, 192.5, 206.5]
    with pytest.raises(devpick.ArgumentError, match="takes int16, and was given uint16"):
        program.launch(4, x=context.zeros(4, "u2"), **arguments)


def test_the_first_c_kernel_moves_a_context_to_a_worker():
    context = devpick.open(require("opencl"))
    scale, values, x = context.compile(Kernel.wgsl(SCALE)), context.upload(np.float32([3])), context.zeros(9, "i4")
    context.compile(Kernel.opencl(FILL)).launch(7, x)
    scale.launch(1, 2.0, values)
    assert (context.is_isolated, values.numpy().tolist(), x.numpy().tolist()) == (True, [6], [7] * 7 + [0] * 2)


def test_a_crash_is_an_exception_and_is_remembered():
    selector = require_on_cpu("opencl")
    kernel = Kernel.opencl("kernel void stray(global int* x, long far) { x[far] = 1; }")
    context = devpick.open(selector)
    with pytest.raises(devpick.CrashedError, match="SIGSEGV"):
        context.compile(kernel).launch(1, context.zeros(1, "i4"), 2**45)
        context.finish()
    assert devpick.pick(selector, kernels=kernel).device is None
    assert devpick.open(selector).upload([1]).numpy() == [1]


def test_a_launch_limit_ends_a_kernel():
    context = devpick.open(require_on_cpu("opencl"), launch_limit=1)
    x = context.zeros(1, "i4")
    with pytest.raises(TimeoutError, match="timed out after 1s"):
        context.compile(Kernel.opencl("kernel void spin(global volatile int* x) { while (*x == 0); }")).launch(1, x)
        x.numpy()


def test_a_build_error_has_the_log():
    with pytest.raises(devpick.BuildError) as caught:
        devpick.open(require("opencl")).compile(Kernel.opencl("kernel void k() { never_declared(); }"))
    assert "never_declared" in caught.value.build_log


def test_c_is_only_for_its_backend(native, mock):
    with pytest.raises(devpick.LimitError, match="written only for opencl"):
        native.compile(Kernel.opencl(FILL))
    assert not native.is_isolated
    with pytest.raises(devpick.KernelError, match="only WGSL"):
        mock.compile(Kernel.opencl(FILL))
