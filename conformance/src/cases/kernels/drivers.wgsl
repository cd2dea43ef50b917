// Ordinary kernels that some driver has silently got wrong.

@group(0) @binding(0) var<uniform> count: u32;
@group(0) @binding(1) var<storage, read_write> values: array<u32>;

var<workgroup> tile: array<u32, 64>;

// After a barrier that a workgroup may skip, PoCL took a branch on the local id for a uniform one.
@compute @workgroup_size(64)
fn guarded_sum(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    if group.x >= count { return; }
    tile[lane] = 1u;
    workgroupBarrier();
    if lane == 0u {
        var sum = 0u;
        for (var at = 0u; at < 64u; at++) { sum += tile[at]; }
        values[group.x + count] += sum;
    }
}

fn exchange(lane: u32, bit: u32) {
    if (count & bit) != 0u {
        tile[lane] = values[lane];
        workgroupBarrier();
        values[lane] += tile[lane ^ 1u] + bit;
        workgroupBarrier();
    }
}

fn exchange_thrice(lane: u32, bit: u32) {
    exchange(lane, bit);
    exchange(lane, bit << 1u);
    exchange(lane, bit << 2u);
}

// Each branch around a barrier doubled PoCL's time to compile, so this would take hours.
@compute @workgroup_size(64)
fn optional_steps(@builtin(local_invocation_index) lane: u32) {
    exchange_thrice(lane, 1u);
    exchange_thrice(lane, 8u);
    exchange_thrice(lane, 64u);
    exchange_thrice(lane, 512u);
}

// PoCL 7 gave barriers of its own to a loop that all go through together, and then ran what came before it twice.
@compute @workgroup_size(1)
fn counted_once(@builtin(workgroup_id) group: vec3u) {
    values[group.x] += 1u;
    if group.x < 1u { return; }
    values[group.x + 4u] += 1u;
    if count < group.x { return; }
    var sum = 0u;
    for (var trip = 0u; trip < count; trip++) { sum += values[8u] ^ (trip * trip); }
    values[group.x + 4u] += sum;
}

// Intel's CPU runtime gave all 16 invocations of a vector the sum of its first.
@compute @workgroup_size(64)
fn lone_sum(@builtin(global_invocation_id) id: vec3u) {
    var sum = count;
    for (var trip = 0u; trip <= count; trip++) {
        if id.x == 0u { sum = sum * 31u + 7u; }
    }
    values[id.x] = sum;
}

// Under rusticl, llvmpipe went on loading zeros for the invocations that had left the loop.
@compute @workgroup_size(64)
fn search(@builtin(local_invocation_index) lane: u32) {
    tile[lane] = values[lane];
    workgroupBarrier();
    var at = lane;
    var found: u32;
    loop {
        found = tile[at % 64u];
        if found % count == 0u { break; }
        at++;
    }
    // The same in a loop that is known to end.
    var last: u32;
    var trip = 0u;
    loop {
        last = tile[trip];
        if trip >= lane % count { break; }
        continuing { trip++; }
    }
    values[lane] = found * 100u + last;
}

// llvmpipe counts the trips of all loops together.
@compute @workgroup_size(2)
fn long_loops(@builtin(local_invocation_index) lane: u32) {
    for (var outer = 0u; outer < count; outer++) {
        for (var inner = 0u; inner < count; inner++) {
            values[lane]++;
            if values[lane] == count * count { return; }
        }
    }
}
