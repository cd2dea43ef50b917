@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage, read> old: array<f32>;
@group(0) @binding(2) var<storage, read_write> next: array<f32>;

// Five points of a square grid, clamped at its edges.
@compute @workgroup_size(16, 16)
fn stencil(@builtin(global_invocation_id) id: vec3u) {
    let x = id.x;
    let y = id.y;
    if x < n && y < n {
        let across = old[y * n + max(x, 1u) - 1u] + old[y * n + min(x + 1u, n - 1u)];
        let down = old[(max(y, 1u) - 1u) * n + x] + old[min(y + 1u, n - 1u) * n + x];
        next[y * n + x] = 0.5 * old[y * n + x] + 0.125 * (across + down);
    }
}
