"""Prints the device that `pyopencl` or `sasmodels` takes, or `none`.

The second argument is `position` or `name`, or `run` for the name once the device has computed a known answer.
"""

import sys
from typing import Any

import numpy
import pyopencl as cl


def describe(device: cl.Device) -> str:
    platform = device.platform
    if sys.argv[2] != "position":
        return f"{platform.name}: {device.name}"
    return f"opencl:{cl.get_platforms().index(platform)}.{platform.get_devices().index(device)}"


def pyopencl() -> str:
    try:
        device = cl.choose_devices(interactive=False)[0]
    except (cl.Error, RuntimeError):
        return "none"
    if sys.argv[2] == "run":
        context = cl.Context([device])
        queue = cl.CommandQueue(context)
        values: Any = numpy.zeros(8, dtype=numpy.int32)
        buffer = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, values.nbytes)
        source = "kernel void count(global int *out) { out[get_global_id(0)] = get_global_id(0); }"
        cl.Program(context, source).build().count(queue, values.shape, None, buffer)
        cl.enqueue_copy(queue, values, buffer)
        assert list(values) == list(range(8))
    return describe(device)


def sasmodels() -> str:
    from sasmodels import core, direct_model, generate, kernelcl

    if not kernelcl.use_opencl():
        return "native:0"
    if sys.argv[2] == "run":
        model = core.load_model("sphere", dtype="single", platform="ocl")
        assert isinstance(model, kernelcl.GpuModel)
        found = direct_model.call_kernel(model.make_kernel([numpy.array([0.01, 0.1])]), {"radius": 50})
        assert numpy.allclose(found, [1244.7, 4.265], rtol=1e-2), found
    return describe(kernelcl.environment().context[generate.F32].devices[0])


print({"pyopencl": pyopencl, "sasmodels": sasmodels}[sys.argv[1]]())
