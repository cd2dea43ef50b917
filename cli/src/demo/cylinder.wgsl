// Small-angle scattering from randomly oriented cylinders with a distribution of radii:
//
//   I(q) = sum over radii R and angles a of  w(R) w(a) [sinc(q L/2 cos a) 2 J1(q R sin a) / (q R sin a)]^2
//
// One workgroup computes one q, and each of its invocations one radius.

alias real = f32;
const IS_DOUBLE = real(1) + 1e-10 != 1;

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
var<workgroup> by_radius: array<real, RADII>;

// In f32, WGSL's own sin may be off by 2^-11 on [-pi, pi], and by anything outside. The phases here reach 100.
fn sine(x: real) -> real {
    if IS_DOUBLE { return sin(x); }
    let half_turns = round(x * 0.318309886);
    // Pi in two parts, of which the first multiplies exactly.
    let r = (x - half_turns * 3.140625) - half_turns * 9.67653590e-4;
    let s = r * r;
    let series = 1.0 + s * (-1.0 / 6.0 + s * (1.0 / 120.0 + s * (-1.0 / 5040.0 + s * (1.0 / 362880.0 - s / 39916800.0))));
    return select(r, -r, (i32(half_turns) & 1) == 1) * series;
}

// 2 J1(x) / x to 1e-14 for 0 <= x <= 13, the largest q R of the demo: its Taylor series in x^2, about the middle.
fn fine_disc_amplitude(x: real) -> real {
    let u = x * x * (2.0 / 169.0) - 1.0;
    return 0.04756624829855139 + u * (-0.18265510649238895 + u * (-0.3197633911610601 + u * (0.9628615786030128
        + u * (-0.39994477541323 + u * (-0.6170777669862023 + u * (0.8987055463396851 + u * (-0.5883301218734107
        + u * (0.249309502830092 + u * (-0.07669181082209477 + u * (0.018173330296698164 + u * (-0.0034450166274549664
        + u * (5.365953962599005e-4 + u * (-7.008272795870706e-5 + u * (7.799333749968622e-6 + u * (-7.49345044598684e-7
        + u * (6.284118848165e-8 + u * (-4.6429749995e-9 + u * (3.046739973e-10 + u * (-1.78820474e-11
        + u * (9.445785e-13 + u * -4.51541e-14))))))))))))))))))));
}

// 2 J1(x) / x for x >= 0. The classic polynomial fits on either side of 3 are as good as f32 is.
fn disc_amplitude(x: real) -> real {
    if IS_DOUBLE { return fine_disc_amplitude(x); }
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
