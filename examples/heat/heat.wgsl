struct Plate { side: u32, rate: f32, heater: f32 }

@group(0) @binding(0) var<uniform> plate: Plate;
@group(0) @binding(1) var<storage, read> old: array<f32>;
@group(0) @binding(2) var<storage, read_write> next: array<f32>;

@compute @workgroup_size(32, 8)
fn diffuse(@builtin(global_invocation_id) id: vec3u) {
    let side = plate.side;
    if id.x >= side || id.y >= side { return; }
    let at = id.y * side + id.x;
    if id.y == 0u {
        next[at] = plate.heater;
    } else if id.x == 0u || id.x == side - 1u || id.y == side - 1u {
        next[at] = 0.0;
    } else {
        let around = old[at - 1u] + old[at + 1u] + old[at - side] + old[at + side];
        next[at] = old[at] + plate.rate * (around - 4.0 * old[at]);
    }
}
