struct Params { rate: f32, n: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> old: array<f32>;
@group(0) @binding(2) var<storage, read_write> next: array<f32>;

@compute @workgroup_size(256)
fn diffuse(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if i < params.n {
        next[i] = old[i] + params.rate * (old[max(i, 1u) - 1u] - 2.0 * old[i] + old[min(i + 1u, params.n - 1u)]);
    }
}
