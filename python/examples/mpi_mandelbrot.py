"""Shares the rows of an image among MPI ranks, which take turns over the equally good devices of their node.

mpirun -n 4 python mpi_mandelbrot.py image.npy
"""

import sys

import numpy as np
from mpi4py import MPI

import devpick

WIDTH, HEIGHT = 512, 384
SOURCE = """
struct Band { size: vec2u, first_row: u32 }
@group(0) @binding(0) var<uniform> band: Band;
@group(0) @binding(1) var<storage, read_write> steps: array<u32>;

@compute @workgroup_size(16, 16)
fn mandelbrot(@builtin(global_invocation_id) id: vec3u) {
    let index = id.y * band.size.x + id.x;
    if id.x >= band.size.x || index >= arrayLength(&steps) { return; }
    let c = vec2f(vec2u(id.x, id.y + band.first_row)) / vec2f(band.size) * vec2f(3.0, 2.25) - vec2f(2.1, 1.125);
    var z = vec2f();
    var count = 0u;
    while count < 256 && dot(z, z) < 4.0 {
        z = vec2f(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
        count++;
    }
    steps[index] = count;
}"""

world = MPI.COMM_WORLD
first, end = (HEIGHT * rank // world.size for rank in (world.rank, world.rank + 1))

kernel = devpick.Kernel.wgsl(SOURCE)
context = devpick.open(kernels=kernel)  # The launcher's variables tell devpick which rank this is.
steps = context.zeros((end - first, WIDTH), np.uint32)
context.compile(kernel).launch((WIDTH, end - first), band={"size": (WIDTH, HEIGHT), "first_row": first}, steps=steps)

bands, devices = world.gather(steps.numpy()), world.gather(context.device)
if world.rank == 0:
    np.save(sys.argv[1], np.concatenate(bands))
    for rank, device in enumerate(devices):
        print(f"rank {rank}: {device}")
