enable subgroups;

const RESULTS = 12u;

@group(0) @binding(0) var<storage, read> values: array<u32>;
@group(0) @binding(1) var<storage, read_write> results: array<array<u32, RESULTS>>;

fn collectives(index: u32, x: u32, lane: u32, size: u32) {
    results[index][0] = size;
    results[index][1] = lane;
    results[index][2] = subgroupAdd(x);
    results[index][3] = subgroupExclusiveAdd(x);
    results[index][4] = u32(subgroupInclusiveAdd(vec2f(1.0, f32(x))).y);
    results[index][5] = bitcast<u32>(subgroupMin(i32(x) - 50));
    results[index][6] = subgroupXor(x);
    results[index][7] = subgroupBallot(x > 40u).x;
    results[index][8] = u32(subgroupAll(x > 3u)) + 2u * u32(subgroupAny(x > 95u));
    results[index][9] = subgroupBroadcastFirst(x);
}

@compute @workgroup_size(64)
fn whole(@builtin(global_invocation_id) id: vec3u, @builtin(subgroup_invocation_id) lane: u32, @builtin(subgroup_size) size: u32) {
    let x = values[id.x];
    collectives(id.x, x, lane, size);
    results[id.x][10] = subgroupShuffleXor(x, 1u);
    results[id.x][11] = subgroupShuffle(x, size - 1u - lane);
}

// Each arm is a subgroup operation among those that take it.
@compute @workgroup_size(64)
fn partial(@builtin(global_invocation_id) id: vec3u, @builtin(subgroup_invocation_id) lane: u32, @builtin(subgroup_size) size: u32) {
    let x = values[id.x];
    if x % 3u == 0u {
        return;
    }
    if x % 3u == 1u {
        collectives(id.x, x, lane, size);
    } else {
        results[id.x][10] = subgroupMax(x);
    }
}
