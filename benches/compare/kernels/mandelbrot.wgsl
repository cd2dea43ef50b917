@group(0) @binding(0) var<uniform> side: u32;
@group(0) @binding(1) var<storage, read_write> counts: array<f32>;

// The steps that each point of a square takes to escape, up to 256. The side is a multiple of 16.
@compute @workgroup_size(16, 16)
fn mandelbrot(@builtin(global_invocation_id) id: vec3u) {
    let cx = f32(id.x) * (2.5 / f32(side)) - 2.0;
    let cy = f32(id.y) * (2.5 / f32(side)) - 1.25;
    var x = 0.0;
    var y = 0.0;
    var count = 0u;
    while count < 256u && x * x + y * y <= 4.0 {
        let next = x * x - y * y + cx;
        y = 2.0 * x * y + cy;
        x = next;
        count++;
    }
    counts[id.y * side + id.x] = f32(count);
}
