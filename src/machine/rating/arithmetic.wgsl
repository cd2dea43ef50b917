override GROUP: u32;

@group(0) @binding(0) var<uniform> unit: f32;
@group(0) @binding(1) var<storage, read_write> sums: array<f32>;

// Eight independent chains hide each other's latency. `unit` is 1, which keeps the sums exact, but no compiler knows it.
// `Real` and `TRIPS` are declared ahead of this text.
@compute @workgroup_size(GROUP)
fn arithmetic(@builtin(global_invocation_id) id: vec3u) {
    let one = vec4(Real(unit));
    var a = vec4<Real>(vec4u(id.x % 256u) + vec4u(0u, 1u, 2u, 3u));
    var b = a + vec4(Real(4.0));
    for (var trip = 0u; trip < TRIPS; trip++) {
        a = fma(fma(fma(fma(a, one, one), one, one), one, one), one, one);
        b = fma(fma(fma(fma(b, one, one), one, one), one, one), one, one);
    }
    let sum = a + b;
    sums[id.x] = f32(sum.x + sum.y + sum.z + sum.w);
}
