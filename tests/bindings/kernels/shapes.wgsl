// Each kind of layout, of constant and of buffer.

struct Body { mass: f32, pos: vec3f }

struct Frame {
    turn: mat3x3f,
    @align(32) id: u32,
    @size(24) corners: mat2x2f,
    bodies: array<Body, 2>,
}

struct Path { scale: vec4f, visits: atomic<u32>, lengths: array<f32> }

const COUNT = 3;
const LARGE = 3000000000;
const LANES = 4u;
const SHIFT = countTrailingZeros(64);
const THIRD = 1.0 / 3;
const IS_SMALL = COUNT < 4;
const AXES = array(vec3f(1, 0, 0), vec3f(0, 2, 0));
const ORIGIN = Body(2, vec3(1, 2, 3));
const TURN = mat2x3f(1, 2, 3, 4, 5, 6);

override GAIN: f32 = 1;
override FLIP = false;

@group(0) @binding(0) var<uniform> frame: Frame;
@group(0) @binding(1) var<uniform> shift: vec3f;
@group(0) @binding(2) var<storage, read> bodies: array<Body>;
@group(0) @binding(3) var<storage, read_write> points: array<vec3f>;
@group(0) @binding(4) var<storage, read_write> path: Path;
@group(0) @binding(5) var<uniform> piece: vec2u;

@compute @workgroup_size(LANES)
fn place(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&points) { return; }
    let point = frame.turn * bodies[id.x].pos * bodies[id.x].mass + frame.bodies[1].pos * frame.corners[1].y + shift;
    points[id.x] = GAIN * select(point, -point, FLIP);
}

@compute @workgroup_size(LANES)
fn stretch(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&path.lengths) { return; }
    path.lengths[id.x] *= path.scale.w;
    atomicAdd(&path.visits, 1);
}

@compute @workgroup_size(LANES)
fn number(@builtin(global_invocation_id) id: vec3u) {
    if id.x < piece.y { points[id.x] = vec3(f32(piece.x + id.x), bodies[id.x].mass, shift.z); }
}
