"""Times a launch from Python, through devpick and through PyOpenCL, on each OpenCL device.

    python benches/python_launch.py [SELECTOR]

Both sides run the same OpenCL C on 256 elements, with a value and two buffers. PyOpenCL is used at its fastest: one
kernel object, with its scalar types declared. The sides take turns in random order, and a figure is the median of the
rounds.
"""

import random
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pyopencl as cl

import devpick

COUNT, LAUNCHES, ROUNDS = 256, 1000, 100
C = """kernel void saxpy(float a, global const float* x, global float* y) {
    y[get_global_id(0)] += a * x[get_global_id(0)];
}"""
WGSL = """@group(0) @binding(0) var<uniform> a: f32;
@group(0) @binding(1) var<storage> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(256) fn saxpy(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&y) { y[id.x] += a * x[id.x]; }
}"""

# How to launch, to wait, and to read the result.
Side = tuple[Callable[[], Any], Callable[[], Any], Callable[[], Any]]


def through_devpick(device: Any, kernel: Any, isolate: bool) -> Side:
    context = devpick.open(device, isolate=isolate)
    program, x, y = context.compile(kernel), context.upload(np.ones(COUNT, "f4")), context.zeros(COUNT, "f4")
    return lambda: program.launch(COUNT, a=1.0, x=x, y=y), context.finish, y.numpy


def through_pyopencl(device: Any) -> Side:
    platform = next(platform for platform in cl.get_platforms() if platform.name == device.platform)
    context = cl.Context([platform.get_devices()[int(device.position.split(".")[1])]])
    queue, kernel = cl.CommandQueue(context), cl.Program(context, C).build().saxpy
    kernel.set_scalar_arg_dtypes([np.float32, None, None])
    x, y = (cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.full(COUNT, it, "f4")) for it in (1, 0))

    def read() -> Any:
        result: Any = np.empty(COUNT, "f4")
        cl.enqueue_copy(queue, result, y)
        return result

    return lambda: kernel(queue, (COUNT,), None, 1.0, x, y), queue.finish, read


def microseconds(side: Side, waits_for_each: bool) -> float:
    launch, finish, _ = side
    start = time.perf_counter()
    for _ in range(LAUNCHES):
        launch()
        if waits_for_each:
            finish()
    finish()
    return (time.perf_counter() - start) / LAUNCHES * 1e6


def compare(device: Any) -> None:
    sides = {
        "PyOpenCL": through_pyopencl(device),
        "devpick, OpenCL C": through_devpick(device, devpick.Kernel.opencl(C), isolate=False),
        "devpick, OpenCL C in a worker": through_devpick(device, devpick.Kernel.opencl(C), isolate=True),
        "devpick, WGSL": through_devpick(device, devpick.Kernel.wgsl(WGSL), isolate=False),
    }
    print(device)
    for title, waits_for_each in [("launch", False), ("launch and wait", True)]:
        times: dict[str, list[float]] = {name: [] for name in sides}
        for _ in range(1 + ROUNDS):
            for name in random.sample(list(sides), len(sides)):
                times[name].append(microseconds(sides[name], waits_for_each))
        medians = [statistics.median(rounds[1:]) for rounds in times.values()]
        for name, median in zip(sides, medians, strict=True):
            print(f"  {title:16} {name:30} {median:6.2f} us  {median / medians[0]:.2f}")
    for name, (_, _, read) in sides.items():
        if (read() != 2 * (1 + ROUNDS) * LAUNCHES).any():
            sys.exit(f"{name} computed a wrong result")


if __name__ == "__main__":
    listing = devpick.devices(sys.argv[1] if sys.argv[1:] else "opencl")
    fit = {it.position for it in listing.decision.assessments if it.verdict in ("chosen", "outranked")}
    for found in listing:
        if found.backend == "opencl" and found.position in fit:
            compare(found)
