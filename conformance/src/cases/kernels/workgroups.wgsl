const LANES = 24u;
struct Mixed { flag: bool, vector: vec3u, matrix: mat2x2f, counter: atomic<u32> }

@group(0) @binding(0) var<uniform> bound: u32;
@group(0) @binding(1) var<storage, read_write> values: array<u32>;

var<workgroup> tile: array<u32, LANES>;
var<workgroup> large: array<array<u32, 7>, LANES>;
var<workgroup> mixed: Mixed;
var<workgroup> rounds: u32;

// Every workgroup leaves dirt for the next one to find.
@compute @workgroup_size(LANES)
fn zeroed_memory(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) i: u32) {
    var found = rounds | u32(mixed.flag) | mixed.vector.z | u32(mixed.matrix[1][1]) | atomicLoad(&mixed.counter);
    for (var k = 0u; k < 7; k++) { found |= large[LANES - 1 - i][k]; }
    workgroupBarrier();
    for (var k = 0u; k < 7; k++) { large[i][k] = values[id.x]; }
    atomicAdd(&mixed.counter, 1u);
    if i == 0 {
        rounds = 1;
        mixed.flag = true;
        mixed.vector = vec3(2);
        mixed.matrix = mat2x2f(4, 4, 4, 4);
    }
    workgroupBarrier();
    let dirt = rounds + u32(mixed.flag) + mixed.vector.z + u32(mixed.matrix[1][1]) + atomicLoad(&mixed.counter);
    values[id.x] = select(0, large[i][6] + dirt, found == 0);
}

fn from_lane(own: u32, i: u32, other: u32) -> u32 {
    tile[i] = own;
    workgroupBarrier();
    let theirs = tile[other];
    workgroupBarrier();
    return theirs;
}

fn prefix_sum(own: u32, i: u32) -> u32 {
    var sum = own;
    for (var distance = 1u; distance < LANES; distance *= 2) {
        let earlier = from_lane(sum, i, max(i, distance) - distance);
        if i >= distance { sum += earlier; }
    }
    return sum;
}

@compute @workgroup_size(6, 4)
fn barriers(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) i: u32) {
    let start = group.x * LANES;
    // Private values live across the barriers.
    let kept = array(values[start + i], i);
    var sum = prefix_sum(kept[0], i);
    for (var round = 0u; round < bound + group.x; round++) {
        if round % 2 == 1 { continue; }
        sum = from_lane(sum, i, (i + 1) % LANES);
    }
    values[start + i] = sum;
    storageBarrier();
    let mirrored = values[start + LANES - 1 - i];
    storageBarrier();
    values[start + i] = mirrored + kept[i % 2];
}

// No compiler can prove that whole workgroups leave together, but with these bounds they do.
@compute @workgroup_size(LANES)
fn early_return(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) i: u32) {
    if id.x >= bound { return; }
    tile[i] = values[id.x];
    workgroupBarrier();
    if i % 5 == 4 { return; }
    values[id.x] = tile[LANES - 1 - i];
}

@compute @workgroup_size(LANES)
fn uniform_load(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) i: u32) {
    var own = values[id.x];
    if i == 17 { rounds = own % 7; }
    let count = workgroupUniformLoad(&rounds);
    // The load ends with a barrier, so this store cannot reach a slower invocation's `count`.
    if i == 3 { rounds = 100; }
    for (var round = 0u; round < count; round++) { own = from_lane(own, i, (i + 1) % LANES); }
    values[id.x] = own + workgroupUniformLoad(&rounds);
}

struct Totals {
    sum: atomic<u32>, difference: atomic<u32>, least: atomic<u32>, most: atomic<u32>,
    all_bits: atomic<u32>, any_bits: atomic<u32>, odd_bits: atomic<u32>,
    signed_sum: atomic<i32>, signed_least: atomic<i32>, signed_most: atomic<i32>,
    tickets: atomic<u32>, swapped: atomic<u32>, compared: atomic<u32>, by_groups: atomic<u32>,
    most_by_groups: atomic<i32>,
}

@group(0) @binding(2) var<storage, read_write> totals: Totals;
@group(0) @binding(3) var<storage, read_write> returned: array<vec4u>;
@group(0) @binding(4) var<storage, read_write> cells: array<atomic<u32>>;
var<workgroup> group_sum: atomic<u32>;
var<workgroup> group_most: atomic<i32>;

@compute @workgroup_size(LANES)
fn atomics(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) i: u32) {
    if id.x < arrayLength(&values) && values[id.x] % 3 != 0 {
        let value = values[id.x];
        atomicAdd(&totals.sum, value);
        atomicSub(&totals.difference, value);
        atomicMin(&totals.least, value);
        atomicMax(&totals.most, value);
        atomicAnd(&totals.all_bits, value | 0xff00ff00);
        atomicOr(&totals.any_bits, value & 0x0ff00ff0);
        atomicXor(&totals.odd_bits, value);
        atomicAdd(&totals.signed_sum, i32(value));
        atomicMin(&totals.signed_least, i32(value));
        atomicMax(&totals.signed_most, i32(value));
        atomicAdd(&group_sum, value);
        atomicMax(&group_most, i32(value));
        // Bounded, so that a broken exchange fails and does not hang.
        for (var attempt = 0u; attempt < 10000; attempt++) {
            let old = atomicLoad(&totals.compared);
            if atomicCompareExchangeWeak(&totals.compared, old, old + value).exchanged { break; }
        }
        atomicStore(&cells[id.x], value);
        let missed = atomicCompareExchangeWeak(&cells[id.x], ~value, 0u);
        let ticket = atomicAdd(&totals.tickets, 1u);
        returned[id.x] = vec4(ticket, atomicExchange(&totals.swapped, value), missed.old_value, u32(missed.exchanged));
    }
    workgroupBarrier();
    if i == 0 {
        atomicAdd(&totals.by_groups, atomicLoad(&group_sum));
        atomicMax(&totals.most_by_groups, atomicLoad(&group_most));
    }
}
