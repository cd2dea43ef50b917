"""Prints the position of the device that `pyopencl` or `sasmodels` takes, or `none`."""

import sys

import pyopencl as cl


def position(device):
    platform = device.platform
    return f"opencl:{cl.get_platforms().index(platform)}.{platform.get_devices().index(device)}"


def pyopencl():
    try:
        return position(cl.choose_devices(interactive=False)[0])
    except (cl.Error, RuntimeError):
        return "none"


def sasmodels():
    from sasmodels import generate, kernelcl

    if not kernelcl.use_opencl():
        return "native:0"
    return position(kernelcl.environment().context[generate.F32].devices[0])


print({"pyopencl": pyopencl, "sasmodels": sasmodels}[sys.argv[1]]())
