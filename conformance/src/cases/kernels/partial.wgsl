diagnostic(off, devpick.barrier);

@group(0) @binding(0) var<uniform> count: u32;
@group(0) @binding(1) var<storage, read_write> values: array<u32>;

var<workgroup> partial_sums: array<u32, 64>;

fn tag(value: u32) -> u32 {
    if value % 3u == 0u {
        workgroupBarrier();
        return 100000u;
    }
    workgroupBarrier();
    return 200000u;
}

@compute @workgroup_size(64)
fn partial(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    if id.x >= count {
        return;
    }
    let own = values[id.x];
    partial_sums[lane] = own;
    for (var stride = 32u; stride > 0u; stride /= 2u) {
        workgroupBarrier();
        if lane < stride {
            partial_sums[lane] += partial_sums[lane + stride];
        }
    }
    workgroupBarrier();
    var result = partial_sums[0];
    for (var round = 0u; round < own; round++) {
        if round % 2u == 1u {
            continue;
        }
        workgroupBarrier();
        result += 1000u;
        if round == 4u {
            break;
        }
    }
    values[id.x] = result + tag(own);
}
