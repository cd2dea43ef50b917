// Small-angle scattering from randomly oriented cylinders with a distribution of radii:
//
//   I(q) = sum over radii R and angles a of  w(R) w(a) [sinc(q L/2 cos a) 2 J1(q R sin a) / (q R sin a)]^2
//
// One workgroup computes one q, and each of its invocations one radius.

import devpick::{math::{complex_polar, j1}, workgroup};

alias real = f32;

const ANGLES = 76u;
const RADII = 32u;

struct Angle { sine: real, cosine: real, weight: real }
struct Radius { radius: real, weight: real }

@group(0) @binding(0) var<uniform> half_length: real;
@group(0) @binding(1) var<storage, read> angles: array<Angle, ANGLES>;
@group(0) @binding(2) var<storage, read> radii: array<Radius, RADII>;
@group(0) @binding(3) var<storage, read> q_values: array<real>;
@group(0) @binding(4) var<storage, read_write> intensity: array<real>;

// The factor along the axis is the same for every radius.
var<workgroup> axial: array<real, ANGLES>;

@compute @workgroup_size(RADII)
fn cylinder(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let q = q_values[group.x];
    for (var i = lane; i < ANGLES; i += RADII) {
        let phase = max(q * half_length * angles[i].cosine, 1e-12);
        // In f32, WGSL's own sin may be off by 2^-11 on [-pi, pi], and by anything outside. The phases here reach 100.
        let sinc = complex_polar(1.0 / phase, phase).y;
        axial[i] = angles[i].weight * sinc * sinc;
    }
    workgroupBarrier();

    let q_radius = q * radii[lane].radius;
    var average = 0.0;
    for (var i = 0u; i < ANGLES; i++) {
        let x = max(q_radius * angles[i].sine, 1e-12);
        let radial = 2.0 * j1(x) / x;
        average += axial[i] * radial * radial;
    }
    let total = workgroup::sum(radii[lane].weight * average, lane);
    if lane == 0u { intensity[group.x] = total; }
}
