@compute @workgroup_size(64)
fn no_barrier_before_reading(it: Ids) {
    tile[it.lane] = numbers[it.id.x];
    out[it.id.x] = tile[63 - it.lane]; // !race
}

@compute @workgroup_size(64)
fn no_barrier_before_reuse(it: Ids) {
    for (var round = 0u; round < 2; round++) {
        tile[it.lane] = numbers[it.id.x] + round;
        workgroupBarrier();
        out[it.id.x] += tile[(it.lane + 1) % 64]; // !race
    }
}

@compute @workgroup_size(64)
fn reduction_without_its_barrier(it: Ids) {
    tile[it.lane] = numbers[it.id.x];
    workgroupBarrier();
    for (var stride = 32u; stride > 0; stride /= 2) {
        if it.lane < stride {
            tile[it.lane] += tile[it.lane + stride]; // !race
        }
    }
    if it.lane == 0 { out[it.group.x] = tile[0]; }
}

@compute @workgroup_size(64)
fn scan_in_place(it: Ids) {
    tile[it.lane] = 1;
    for (var distance = 1u; distance < 64; distance *= 2) {
        workgroupBarrier();
        if it.lane >= distance {
            tile[it.lane] += tile[it.lane - distance]; // !race
        }
    }
    out[it.id.x] = tile[it.lane];
}

@compute @workgroup_size(64)
fn workgroup_barrier_for_storage(it: Ids) {
    out[it.id.x] = it.lane + 1;
    workgroupBarrier();
    results[it.id.x] = f32(out[it.id.x ^ 1]); // !race
}

@compute @workgroup_size(64)
fn storage_barrier_for_the_tile(it: Ids) {
    tile[it.lane] = it.lane + 1;
    storageBarrier();
    out[it.id.x] = tile[it.lane ^ 1]; // !race
}

@compute @workgroup_size(64)
fn barrier_across_workgroups(it: Ids) {
    out[it.id.x] = it.id.x + 1;
    storageBarrier();
    results[it.id.x] = f32(out[127 - it.id.x]); // !race
}

@compute @workgroup_size(64)
fn sum_without_atomics(it: Ids) {
    out[0] += numbers[it.id.x]; // !race
}

@compute @workgroup_size(64)
fn each_workgroup_writes_one_total(it: Ids) {
    if it.lane == 0 {
        out[0] = it.group.x; // !race
    }
}

@compute @workgroup_size(64)
fn stencil_in_place(it: Ids) {
    if it.id.x > 0 && it.id.x < 127 {
        let mean = (results[it.id.x - 1] + results[it.id.x + 1]) / 2;
        results[it.id.x] = mean + 1; // !race
    }
}

// The last reader is the writer, so remembering only the latest read would miss it.
@compute @workgroup_size(64)
fn all_read_and_the_last_writes(it: Ids) {
    let seen = flag;
    if it.lane == 63 { flag = seen + 1; } // !race
}

// In the order of the ids, the second invocation finds its own value already there.
@compute @workgroup_size(2)
fn same_value_only_in_the_end(it: Ids) {
    for (var value = it.lane + 1; value < 3; value++) {
        if value == 1 || it.lane == 0 { flag = value; }
    }
    if it.lane == 1 { flag = 2; } // !race
}

@compute @workgroup_size(64)
fn atomic_flag_publishes_nothing(it: Ids) {
    if it.lane == 0 {
        out[it.group.x] = 7;
        atomicAdd(&counters[0], 1u);
        if atomicLoad(&counters[0]) == 2 { results[0] = f32(out[0] + out[1]); } // !race
    }
}

@compute @workgroup_size(64)
fn whole_struct_and_one_member(it: Ids) {
    particles[it.id.x].mass = 1;
    results[it.id.x] = weight(particles[it.id.x ^ 1]); // !race
}
fn weight(particle: Particle) -> f32 { return particle.mass; }

@compute @workgroup_size(64)
fn whole_vector_and_one_component(it: Ids) {
    quads[it.id.x] = vec4f(1);
    quads[it.id.x ^ 1].w = 2; // !race
}

@compute @workgroup_size(8, 8)
fn transpose_in_place(it: Ids) {
    grid[it.local.y][it.local.x] = it.lane;
    workgroupBarrier();
    let mirrored = grid[it.local.x][it.local.y];
    grid[it.local.y][it.local.x] = mirrored; // !race
}

@compute @workgroup_size(64)
fn subgroup_barrier_for_the_workgroup(it: Ids) {
    tile[it.lane] = it.lane + 1;
    subgroupBarrier();
    out[it.id.x] = tile[it.lane ^ 32]; // !race
}

@compute @workgroup_size(64)
fn subgroup_barrier_that_the_writer_skips(it: Ids) {
    if it.lane == 0 { flag = 1; }
    if numbers[it.lane] > 0 { subgroupBarrier(); }
    if it.lane == 1 { out[it.id.x] = flag; } // !race
}

@compute @workgroup_size(64)
fn texture_barrier_for_the_tile(it: Ids) {
    tile[it.lane] = it.lane + 1;
    textureBarrier();
    out[it.id.x] = tile[63 - it.lane]; // !race
}

// Backends put barriers of their own inside the operation.
@compute @workgroup_size(64)
fn subgroup_operation_is_no_barrier(it: Ids) {
    tile[it.lane] = it.lane + 1;
    let total = subgroupAdd(it.lane);
    out[it.id.x] = total + tile[it.lane ^ 1]; // !race
}
