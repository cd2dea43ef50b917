enable wgpu_f64;

@group(0) @binding(0) var<storage, read_write> values: array<f64>;

// The small term is lost on a device that quietly computes in f32, and kept by one that drops the conversion.
@compute @workgroup_size(8)
fn health_check_f64(@builtin(global_invocation_id) id: vec3u) {
    let x = values[id.x];
    values[id.x] = sqrt(x + 1e-10lf) / 3.0lf * x + f64(f32(x + 1e-10lf)) - x;
}
