// The steps from random points in a square to a disc that turns.

import package::gravity::{Particle, SOFTENING, real};

@group(0) @binding(0) var<storage, read> points: array<vec2<real>>;
@group(0) @binding(1) var<storage, read> jitter: array<vec2<real>>;
@group(0) @binding(2) var<storage, read_write> radii: array<real>;
@group(0) @binding(3) var<storage, read_write> is_inside: array<u32>;
@group(0) @binding(4) var<storage, read_write> particles: array<Particle>;

@compute @workgroup_size(64)
fn survey(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&points) { return; }
    radii[id.x] = length(points[id.x]);
    is_inside[id.x] = u32(radii[id.x] < 1.0);
}

// The points are in order of their radii, so an index tells how much mass lies within each orbit.
@compute @workgroup_size(64)
fn spin(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&points) { return; }
    let point = points[id.x];
    let mass = 1.0 / real(arrayLength(&points));
    let turning = sqrt(real(id.x) * mass * pow(dot(point, point) + SOFTENING * SOFTENING, -1.5));
    particles[id.x] = Particle(vec3(point, 0.0), mass, vec3(turning * vec2(-point.y, point.x) + jitter[id.x], 0.0));
}
