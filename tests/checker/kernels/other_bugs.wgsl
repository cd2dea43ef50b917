@compute @workgroup_size(64)
fn return_before_a_barrier(it: Ids) {
    if it.id.x >= count { return; }
    tile[it.lane] = 1;
    workgroupBarrier(); // !barrier
    out[it.id.x] = tile[0];
}

@compute @workgroup_size(64)
fn barrier_under_a_test_of_data(it: Ids) {
    if numbers[it.id.x] % 2 == 0 {
        storageBarrier(); // !barrier
    }
}

@compute @workgroup_size(64)
fn uneven_trips(it: Ids) {
    for (var i = it.lane; i < count; i += 64) {
        workgroupBarrier(); // !barrier
    }
}

// Each invocation passes it once, but not all on the same trip.
@compute @workgroup_size(64)
fn once_each_on_different_trips(it: Ids) {
    for (var trip = 0u; trip < 2; trip++) {
        if numbers[it.lane] / 32 != trip { continue; }
        workgroupBarrier(); // !barrier
    }
}

@compute @workgroup_size(64)
fn one_in_each_arm(it: Ids) {
    if numbers[it.lane] < 10 {
        workgroupBarrier(); // !barrier
    } else {
        workgroupBarrier(); // !barrier
    }
}

fn broadcast() -> u32 {
    return workgroupUniformLoad(&flag); // !barrier
}
@compute @workgroup_size(64)
fn uniform_load_in_a_helper(it: Ids) {
    if it.id.x < count { out[it.id.x] = broadcast(); }
}

@compute @workgroup_size(64)
fn false_for_one_invocation(it: Ids) {
    assert(it.lane < 64);
    assert(numbers[it.id.x] != 77); // !assertion
}

fn halve(even: u32) -> u32 {
    assert(even % 2 == 0); // !assertion
    return even / 2;
}
@compute @workgroup_size(64)
fn precondition_of_a_helper(it: Ids) {
    out[it.id.x] = halve(2 * it.lane) + halve(it.lane);
}

@compute @workgroup_size(64)
fn two_kinds_at_once(it: Ids) {
    let next = numbers[it.id.x + 1]; // !out-of-bounds
    assert(next > 0); // !assertion
}

@compute @workgroup_size(64)
fn division_by_zero(it: Ids) {
    let inverse = 1 / reals[it.id.x]; // !nan
    results[it.id.x] = inverse * reals[it.id.x];
}

@compute @workgroup_size(64)
fn root_of_a_negative(it: Ids) {
    let shifted = 100 - reals[it.id.x];
    let root = sqrt(shifted); // !nan
    results[it.id.x] = root + 1;
}

@compute @workgroup_size(64)
fn overflow_in_a_loop(it: Ids) {
    var product = 1.0;
    for (var k = 0u; k < count; k++) {
        product *= reals[k + 1]; // !nan
    }
    results[it.id.x] = product;
}

@compute @workgroup_size(64)
fn direction_of_nothing(it: Ids) {
    quads[it.id.x] = normalize(quads[it.id.x]); // !nan
}

@compute @workgroup_size(64)
fn too_large_for_a_half(it: Ids) {
    let narrow = f16(reals[it.id.x] * 1000); // !nan
    results[it.id.x] = f32(narrow);
}

@compute @workgroup_size(64)
fn logarithm_of_a_double(it: Ids) {
    results[it.id.x] = f32(log_f64(f64(reals[it.id.x]))); // !nan
}

@compute @workgroup_size(64)
fn product_of_a_subgroup(it: Ids) {
    results[it.id.x] = subgroupMul(reals[it.id.x] + 100); // !nan
}
