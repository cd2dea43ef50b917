// The sums of cli/src/demo/cylinder.wgsl, with short fits in place of `devpick::math`, as its C versions have.

const ANGLES = 76u;
const RADII = 32u;

struct Angle { sine: f32, cosine: f32, weight: f32 }
struct Radius { radius: f32, weight: f32 }

@group(0) @binding(0) var<uniform> half_length: f32;
@group(0) @binding(1) var<storage, read> angles: array<Angle, ANGLES>;
@group(0) @binding(2) var<storage, read> radii: array<Radius, RADII>;
@group(0) @binding(3) var<storage, read> q_values: array<f32>;
@group(0) @binding(4) var<storage, read_write> intensity: array<f32>;

// The factor along the axis is the same for every radius.
var<workgroup> axial: array<f32, ANGLES>;
var<workgroup> by_radius: array<f32, RADII>;

// In f32, WGSL's own sin may be off by 2^-11 on [-pi, pi], and by anything outside. The phases here reach 100.
fn sine(x: f32) -> f32 {
    let half_turns = round(x * 0.318309886);
    // Pi in two parts, of which the first multiplies exactly.
    let r = (x - half_turns * 3.140625) - half_turns * 9.67653590e-4;
    let s = r * r;
    let series = 1.0 + s * (-1.0 / 6.0 + s * (1.0 / 120.0 + s * (-1.0 / 5040.0 + s * (1.0 / 362880.0 - s / 39916800.0))));
    return select(r, -r, (i32(half_turns) & 1) == 1) * series;
}

// 2 J1(x) / x for x >= 0. The classic polynomial fits on either side of 3 are as good as f32 is.
fn disc_amplitude(x: f32) -> f32 {
    if x < 3.0 {
        let t = x * x * (1.0 / 9.0);
        return 2.0 * (0.5 + t * (-0.56249985 + t * (0.21093573 + t * (-0.03954289
            + t * (0.00443319 + t * (-0.00031761 + t * 0.00001109))))));
    }
    let inverse_root = inverseSqrt(x);
    let inverse = inverse_root * inverse_root;
    let u = 3.0 * inverse;
    let modulus = 0.79788456 + u * (0.00000156 + u * (0.01659667 + u * (0.00017105
        + u * (-0.00249511 + u * (0.00113653 - u * 0.00020033)))));
    let shift = -0.78539816 + u * (0.12499612 + u * (0.00005650 + u * (-0.00637879
        + u * (0.00074348 + u * (0.00079824 - u * 0.00029166)))));
    return 2.0 * modulus * sine(x + shift) * inverse_root * inverse;
}

@compute @workgroup_size(RADII)
fn cylinder(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let q = q_values[group.x];
    for (var i = lane; i < ANGLES; i += RADII) {
        let phase = max(q * half_length * angles[i].cosine, 1e-12);
        let sinc = sine(phase) / phase;
        axial[i] = angles[i].weight * sinc * sinc;
    }
    workgroupBarrier();

    let q_radius = q * radii[lane].radius;
    var average = 0.0;
    for (var i = 0u; i < ANGLES; i++) {
        let radial = disc_amplitude(q_radius * angles[i].sine);
        average += axial[i] * radial * radial;
    }
    by_radius[lane] = radii[lane].weight * average;
    workgroupBarrier();

    if lane == 0u {
        var total = 0.0;
        for (var i = 0u; i < RADII; i++) {
            total += by_radius[i];
        }
        intensity[group.x] = total;
    }
}
