// The sums of cylinder.wgsl, in double precision.
enable wgpu_f64;

const ANGLES = 76u;
const RADII = 32u;

struct Angle { sine: f64, cosine: f64, weight: f64 }
struct Radius { radius: f64, weight: f64 }

@group(0) @binding(0) var<uniform> half_length: f64;
@group(0) @binding(1) var<storage, read> angles: array<Angle, ANGLES>;
@group(0) @binding(2) var<storage, read> radii: array<Radius, RADII>;
@group(0) @binding(3) var<storage, read> q_values: array<f64>;
@group(0) @binding(4) var<storage, read_write> intensity: array<f64>;

// The factor along the axis is the same for every radius.
var<workgroup> axial: array<f64, ANGLES>;
var<workgroup> by_radius: array<f64, RADII>;

// 2 J1(x) / x by its power series, which is good to 1e-12 for x <= 13, the largest q R of the demo.
fn disc_amplitude(x: f64) -> f64 {
    let t = -0.25 * x * x;
    // The coefficients are 1 / (k! (k + 1)!).
    return 1.0 + t * (0.5 + t * (0.08333333333333333 + t * (0.006944444444444444
        + t * (0.00034722222222222224 + t * (1.1574074074074073e-05 + t * (2.755731922398589e-07
        + t * (4.920949861426052e-09 + t * (6.834652585313961e-11 + t * (7.594058428126623e-13
        + t * (6.903689480115112e-15 + t * (5.230067787965994e-17 + t * (3.352607556388458e-19
        + t * (1.842092063949702e-21 + t * (8.771866971189057e-24 + t * (3.654944571328774e-26
        + t * (1.3437296218120491e-28 + t * (4.391273273895586e-31 + t * (1.2839980333028028e-33
        + t * (3.3789421929021126e-36 + t * (8.045100459290744e-39 + t * (1.7413637357772174e-41
        + t * (3.4414303078601135e-44 + t * (6.234475195398757e-47 + t * (1.0390791992331261e-49
        + t * (1.5985833834355786e-52 + t * (2.2771843068882885e-55
        + t * 3.0121485540850376e-58))))))))))))))))))))))))));
}

@compute @workgroup_size(RADII)
fn cylinder(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let q = q_values[group.x];
    for (var i = lane; i < ANGLES; i += RADII) {
        let phase = max(q * half_length * angles[i].cosine, 1e-12);
        let sinc = sin_f64(phase) / phase;
        axial[i] = angles[i].weight * sinc * sinc;
    }
    workgroupBarrier();

    let q_radius = q * radii[lane].radius;
    var average = 0.0lf;
    for (var i = 0u; i < ANGLES; i++) {
        let radial = disc_amplitude(q_radius * angles[i].sine);
        average += axial[i] * radial * radial;
    }
    by_radius[lane] = radii[lane].weight * average;
    workgroupBarrier();

    if lane == 0u {
        var total = 0.0lf;
        for (var i = 0u; i < RADII; i++) {
            total += by_radius[i];
        }
        intensity[group.x] = total;
    }
}
