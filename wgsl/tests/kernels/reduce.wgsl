struct Range { first: u32, scale: f32 }

@group(0) @binding(0) var<uniform> range: Range;
@group(0) @binding(1) var<storage, read> input: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> sums: array<f32>;
var<workgroup> partial: array<f32, 64>;

fn weight(index: i32) -> f32 {
    if index % 3 == 0 && index > 6 {
        return 0.0;
    }
    return array(0.5, 1.0, 2.0)[index / 64];
}

@compute @workgroup_size(64)
fn reduce(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32, @builtin(workgroup_id) group: vec3u) {
    partial[lane] = dot(input[range.first + id.x], vec4(range.scale)) * weight(i32(id.x));
    for (var half = 32u; half > 0u; half /= 2u) {
        workgroupBarrier();
        if lane < half {
            partial[lane] += partial[lane + half];
        }
    }
    if lane == 0u {
        sums[group.x] = partial[0];
    }
}
