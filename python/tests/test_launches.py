import numpy as np
import pytest
from conftest import SCALE
from numpy.testing import assert_array_equal

import devpick
from devpick import ArgumentError, Kernel

PARTICLES = """
struct Particle { at: vec3f, id: u32, speed: vec2f }
struct Step { dt: f32, push: vec3f, turn: mat2x2f }
struct Tally { count: atomic<u32>, ids: array<u32> }
@group(0) @binding(0) var<uniform> given: Step;
@group(0) @binding(1) var<storage, read_write> particles: array<Particle>;
@group(0) @binding(2) var<storage, read_write> tally: Tally;
@compute @workgroup_size(1) fn advance(@builtin(global_invocation_id) id: vec3u) {
    particles[id.x].at += given.dt * given.push;
    particles[id.x].speed = given.turn * particles[id.x].speed;
    atomicAdd(&tally.count, 1);
    tally.ids[id.x] = particles[id.x].id;
}"""


def taking(context, declaration):
    source = f"enable f16; @group(0) @binding(0) {declaration}; @compute @workgroup_size(1) fn k() {{ _ = &x; }}"
    return context.compile(Kernel.wgsl(source))


def test_arguments_go_by_name_or_in_order(context):
    program, values = context.compile(Kernel.wgsl(SCALE)), context.upload(np.float32([[1, 2], [3, 4]]))
    program.launch(4, values=values, factor=2.0)
    program.launch((np.int64(4), 1), 3, values)
    program.launch(devpick.Groups(1), np.float32(0.5), values=values)
    program.launch(0, 9.0, values)
    assert values.numpy().tolist() == [[3, 6], [9, 12]]


def test_more_launches_than_a_queue_holds(context):
    program, values = context.compile(Kernel.wgsl(SCALE)), context.upload(np.float32([1]))
    for _ in range(1501):
        program.launch(1, -1.0, values)
    assert values.numpy() == [-1]


def test_structs_are_structured_dtypes(context):
    kernel = Kernel.wgsl(PARTICLES)
    particles = np.zeros(2, kernel.dtype("Particle"))
    assert (particles.itemsize, kernel.parameters[1].dtype) == (32, particles.dtype)
    particles["id"], particles["speed"] = [7, 9], [1, 2]
    buffer, tally = context.upload(particles), context.zeros((), kernel.dtype("Tally", length=2))
    program, step = context.compile(kernel), np.zeros((), kernel.dtype("Step"))
    program.launch(2, {"dt": 0.5, "push": (2, 4, 6), "turn": [[0, 1], [1, 0]]}, buffer, tally)
    step["turn"] = 2 * np.eye(2)
    program.launch(2, step, buffer, tally)
    assert_array_equal(buffer.numpy()["at"], [[1, 2, 3]] * 2)
    assert_array_equal(buffer.numpy()["speed"], [[4, 2]] * 2)
    assert (tally.numpy()["count"], tally.numpy()["ids"].tolist()) == (4, [7, 9])

    same_size = context.zeros(2, [("at", "f4", 3), ("id", "f4"), ("speed", "f4", 4)])
    with pytest.raises(ArgumentError, match="kernel.dtype"):
        program.launch(2, step, same_size, tally)
    with pytest.raises(ArgumentError, match="member `push`, which takes float32 of shape"):
        program.launch(2, {"dt": 1, "push": (1, 2), "turn": np.eye(2, dtype="f4")}, buffer, tally)


@pytest.mark.parametrize(
    ("ty", "good", "bad"),
    [
        ("f32", [0.1, 2**24, np.float32(1), np.inf], [np.float64(1), 2**24 + 1, 1e39, 10**400, "1", None, 1j, [1.0]]),
        ("i32", [-(2**31), True, np.int32(1)], [2**31, 1.0, np.int64(1), np.uint32(1)]),
        ("u32", [2**32 - 1, np.array(1, "u4")], [-1, np.ones(1, "u4")]),
        ("u64", [2**64 - 1], [2**64]),
        ("vec3f", [(1, 2, 3), np.ones(3, "f4")], [(1, 2), np.ones(3), 1.0, "abc"]),
    ],
)
def test_no_value_is_cast_silently(mock, ty, good, bad):
    program = taking(mock, f"var<uniform> x: {ty}")
    for value in good:
        program.launch(1, value)
    for value in bad:
        with pytest.raises(ArgumentError, match="argument `x"):
            program.launch(1, value)


@pytest.mark.parametrize(
    ("ty", "good", "bad"),
    [
        ("array<f32>", [("f4", 4), ("f4", (2, 2))], [("f8", 4), ("i4", 4), ("u1", 16), ("c8", 2), ("V4", 4)]),
        ("array<f16>", [("f2", 4)], [("u2", 4), ("i2", 4)]),
        ("array<vec2f>", [("c8", 2), ("f4", (3, 2))], [("f4", 3), ("f8", 2), ("f4", (4, 3))]),
        ("array<vec3f>", [("f4", (3, 4)), ("f4", (2, 2, 4))], [("f4", (4, 3)), ("f4", 12)]),
        ("array<mat3x3f>", [("f4", (2, 3, 4))], [("f4", (4, 3, 3))]),
        ("u32", [("u4", ()), ("u4", 1)], [("u4", 0)]),
    ],
)
def test_no_buffer_is_cast_silently(mock, ty, good, bad):
    program = taking(mock, f"var<storage> x: {ty}")
    for dtype, shape in good:
        program.launch(1, mock.zeros(shape, dtype))
    for dtype, shape in bad:
        with pytest.raises(ArgumentError, match="argument `x"):
            program.launch(1, mock.zeros(shape, dtype))


def test_mistakes_in_a_launch_are_named(mock, native):
    program, values = mock.compile(Kernel.wgsl(SCALE)), mock.zeros(4, "f4")
    for cause, grid, args, kwargs in [
        ("`values: array<f32>` is missing", 4, [1.0], {}),
        ("no parameter `value`; it has factor, values", 4, [1.0], {"value": values}),
        ("more than once", 4, [1.0, values], {"factor": 1.0}),
        ("takes 2 arguments", 4, [1.0, values, 3], {}),
        ("context.upload", 4, [1.0, np.zeros(4, "f4")], {}),
        ("was given a Buffer", 4, [values, values], {}),
        ("another context", 4, [1.0, native.zeros(4, "f4")], {}),
        ("too large", 2**62, [1.0, values], {}),
        *[("a grid is", grid, [1.0, values], {}) for grid in [-1, 2**64, 1.5, (), (1, 1, 1, 1), "4", b"ab", None]],
    ]:
        with pytest.raises(ArgumentError, match=cause):
            program.launch(grid, *args, **kwargs)


def test_a_buffer_that_is_written_is_passed_only_once(mock):
    source = """@group(0) @binding(0) var<storage> a: f32;
        @group(0) @binding(1) var<storage> b: f32;
        @group(0) @binding(2) var<storage, read_write> sum: f32;
        @compute @workgroup_size(1) fn add() { sum = a + b; }"""
    program, x, y = mock.compile(Kernel.wgsl(source)), mock.upload(np.float32(2)), mock.zeros((), "f4")
    program.launch(1, x, x, y)
    assert y.numpy() == 4
    with pytest.raises(ArgumentError, match="passed twice"):
        program.launch(1, x, y, y)


def test_kernels_take_choices_and_come_from_files(tmp_path):
    source = """import package::sizes::ROWS; alias real = f32; override LANES: u32;
        @group(0) @binding(0) var<storage, read_write> x: real;
        @compute @workgroup_size(LANES, ROWS) fn a() { x = 1; }
        @compute @workgroup_size(1) fn b() {}"""
    choices = {"overrides": {"LANES": 8}, "aliases": {"real": "f64"}}
    (tmp_path / "fit.wgsl").write_bytes(b"\xef\xbb\xbf" + source.replace("\n", "\r\n").encode())
    (tmp_path / "sizes.wgsl").write_text("const ROWS = 2;")
    for kernel, name in [
        (Kernel.wgsl(source, "a", modules={"sizes": "const ROWS = 2;"}, **choices), "a"),
        (Kernel.from_file(tmp_path / "fit.wgsl", "a", **choices), "fit"),
    ]:
        assert (kernel.name, kernel.workgroup_size, kernel.parameters[0].dtype) == (name, (8, 2, 1), np.float64)
    with pytest.raises(devpick.KernelError, match="wgsl:2"):
        Kernel.wgsl("\nfn main( {")
    with pytest.raises(devpick.InputError, match="absent.cl"):
        Kernel.from_file(tmp_path / "absent.cl")
