"""Doubles three numbers on the best device, and tests that on an imaginary one: run it with `python` or `pytest`."""

import numpy

import devpick

SOURCE = """
@group(0) @binding(0) var<uniform> factor: f32;
@group(0) @binding(1) var<storage, read_write> values: array<f32>;

@compute @workgroup_size(256)
fn scale(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&values) { values[id.x] *= factor; }
}"""


def double(context):
    values = context.upload(numpy.float32([1, 2, 3]))
    context.compile(devpick.Kernel.wgsl(SOURCE)).launch(3, factor=2.0, values=values)
    return values.numpy()


def test_double():
    context = devpick.open(devpick.Mock(), settings=False)
    assert double(context).tolist() == [2, 4, 6]


if __name__ == "__main__":
    context = devpick.open()
    print(double(context))
    print(context.decision)
