alias real = f32;

@group(0) @binding(0) var<uniform> side: u32;
@group(0) @binding(1) var<uniform> factor: real;
@group(0) @binding(2) var<storage, read> x: array<real>;
@group(0) @binding(3) var<storage, read_write> out: array<real>;

// out = A x, where A is the five-point Laplacian with zeros beyond the edge.
@compute @workgroup_size(8, 8)
fn laplacian(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= side || id.y >= side { return; }
    let i = id.y * side + id.x;
    var sum = 4.0 * x[i];
    if id.x > 0 { sum -= x[i - 1]; }
    if id.y > 0 { sum -= x[i - side]; }
    if id.x + 1 < side { sum -= x[i + 1]; }
    if id.y + 1 < side { sum -= x[i + side]; }
    out[i] = sum;
}

// out += factor x
@compute @workgroup_size(64)
fn add_scaled(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&out) { out[id.x] += factor * x[id.x]; }
}

// out = factor out + x
@compute @workgroup_size(64)
fn scale_and_add(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&out) { out[id.x] = factor * out[id.x] + x[id.x]; }
}
