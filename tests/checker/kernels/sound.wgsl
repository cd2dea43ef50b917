// Each of these comes close to a bug.

@compute @workgroup_size(64)
fn all_write_one_value(it: Ids) {
    flag = 5;
    out[0] = 1;
    workgroupBarrier();
    results[it.id.x] = f32(flag);
}

@compute @workgroup_size(64)
fn all_read_and_none_writes(it: Ids) {
    out[it.id.x] = tile[5] + flag;
}

@compute @workgroup_size(64)
fn own_element_many_times(it: Ids) {
    for (var k = 0u; k < 3; k++) { out[it.id.x] = out[it.id.x] * 2 + k; }
}

@compute @workgroup_size(64)
fn storage_shared_within_a_workgroup(it: Ids) {
    out[it.id.x] = it.lane;
    storageBarrier();
    let other = out[it.id.x ^ 63];
    storageBarrier();
    out[it.id.x] = other;
}

@compute @workgroup_size(64)
fn neighbouring_members(it: Ids) {
    let own = &particles[it.id.x / 2];
    if it.id.x % 2 == 0 { (*own).position = vec3f(1); } else { (*own).mass = 2; }
    quads[it.id.x / 4][it.id.x % 4] = f32(it.lane);
}

var<workgroup> halves: array<f16, 64>;
var<workgroup> marks: array<bool, 64>;
@compute @workgroup_size(64)
fn neighbours_within_a_word(it: Ids) {
    halves[it.lane] = f16(it.lane);
    marks[it.lane] = it.lane % 3 == 0;
    workgroupBarrier();
    results[it.id.x] = select(0, f32(halves[63 - it.lane]), marks[63 - it.lane]);
}

@compute @workgroup_size(64)
fn atomics_and_their_tickets(it: Ids) {
    atomicMax(&tally, it.lane);
    out[atomicAdd(&counters[0], 1u)] = it.id.x;
}

@compute @workgroup_size(64)
fn subgroup_barrier_within_a_subgroup(it: Ids) {
    tile[it.lane] = it.lane;
    if numbers[it.lane] < 32 {
        subgroupBarrier();
        out[it.id.x] = tile[it.lane ^ 1];
    }
}

@compute @workgroup_size(64)
fn subgroup_operation_in_a_branch(it: Ids) {
    if it.id.x < count { results[it.id.x] = subgroupMin(reals[it.id.x]); }
}

@compute @workgroup_size(64)
fn whole_workgroups_return(it: Ids) {
    if numbers[it.id.x] >= 64 { return; }
    workgroupBarrier();
}

@compute @workgroup_size(64)
fn return_after_the_last_barrier(it: Ids) {
    if it.lane == 9 { flag = 3; }
    let shared_flag = workgroupUniformLoad(&flag);
    if it.id.x >= count { return; }
    out[it.id.x] = shared_flag;
}

@compute @workgroup_size(64)
fn guarded_by_a_short_circuit(it: Ids) {
    let next = it.id.x + 1;
    if next < arrayLength(&numbers) && numbers[next] > 3 { out[it.id.x] = 1; }
    if it.id.x == 0 || numbers[it.id.x - 1] > 3 { out[it.id.x] = 2; }
}

@compute @workgroup_size(64)
fn stray_pointer_is_never_used(it: Ids) {
    let next = &out[it.id.x + 1];
    if it.id.x < 127 { *next = 1; }
}

// Such short arms are computed for all, and selected from.
@compute @workgroup_size(64)
fn guarded_overflow(it: Ids) {
    let large = reals[it.id.x] * 1e30;
    var square = 0.0;
    if large < 1e10 { square = large * large; }
    let colour = vec3(1.0, 2.0, 3.0);
    if it.lane < 3 { square += colour[it.lane]; }
    results[it.id.x] = square;
}

@compute @workgroup_size(64)
fn built_ins_discard_their_nans(it: Ids) {
    let reflected = refract(vec2f(1, 0), vec2f(0, 1), reals[it.id.x] + 2);
    results[it.id.x] = reflected.x + frexp(reals[it.id.x] * 1e30).fract;
}

@compute @workgroup_size(64)
fn infinity_on_purpose(it: Ids) {
    var least = bitcast<f32>(0x7f800000u + numbers[0]);
    least = max(least, unpack2x16float(0x7c00u + numbers[0]).x);
    least = min(least * 2, reals[it.id.x]);
    results[it.id.x] = least;
}

@diagnostic(off, devpick.out_of_bounds)
fn zero_past_the_edge(index: u32) -> u32 { return numbers[index]; }
@compute @workgroup_size(64)
fn relies_on_zero(it: Ids) {
    out[it.id.x] = zero_past_the_edge(it.id.x - 1) + zero_past_the_edge(it.id.x + 1);
}
