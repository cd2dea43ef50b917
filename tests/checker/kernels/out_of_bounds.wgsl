@compute @workgroup_size(64)
fn next_neighbour(it: Ids) {
    out[it.id.x] = numbers[it.id.x + 1]; // !out-of-bounds
}

@compute @workgroup_size(64)
fn previous_neighbour(it: Ids) {
    let here = numbers[it.id.x];
    let before = numbers[i32(it.id.x) - 1]; // !out-of-bounds
    out[it.id.x] = here - before;
}

@compute @workgroup_size(96)
fn guard_lets_one_through(it: Ids) {
    if it.id.x <= arrayLength(&out) {
        out[it.id.x] = 1; // !out-of-bounds
    }
}

@compute @workgroup_size(64)
fn guard_is_for_another_count(it: Ids) {
    if it.id.x < 2 * count {
        out[2 * it.id.x] = 1; // !out-of-bounds
    }
}

@compute @workgroup_size(64)
fn tile_by_global_id(it: Ids) {
    tile[it.id.x] = 1; // !out-of-bounds
    workgroupBarrier();
    out[it.id.x] = tile[it.lane];
}

// The offset stays inside the variable, in the next row.
@compute @workgroup_size(8, 8)
fn past_the_end_of_a_row(it: Ids) {
    out[it.group.x * 64 + it.lane] = grid[it.local.y % 7][it.local.x + 1]; // !out-of-bounds
}

@compute @workgroup_size(64)
fn local_array(it: Ids) {
    var window: array<u32, 4>;
    for (var k = 0u; k <= 4; k++) {
        window[k] = it.lane; // !out-of-bounds
    }
    out[it.id.x] = window[it.lane % 4];
}

var<private> stack: array<u32, 3>;
@compute @workgroup_size(64)
fn private_stack(it: Ids) {
    for (var depth = 0u; depth < it.lane / 16 + 1; depth++) {
        stack[depth] = depth; // !out-of-bounds
    }
    out[it.id.x] = stack[0];
}

const WEIGHTS = array(1u, 4u, 6u, 4u, 1u);
@compute @workgroup_size(64)
fn constant_table(it: Ids) {
    out[it.id.x] = WEIGHTS[it.lane % 6]; // !out-of-bounds
}

@compute @workgroup_size(64)
fn uniform_array(it: Ids) {
    out[it.id.x] = lookup.rows[it.lane / 15].x; // !out-of-bounds
}

@compute @workgroup_size(64)
fn vector_value(it: Ids) {
    let colour = vec3(it.lane, 2, 3);
    out[it.id.x] = colour[it.lane & 3]; // !out-of-bounds
}

@compute @workgroup_size(64)
fn matrix_column(it: Ids) {
    var rotation = mat2x2f(0, 1, -1, 0);
    results[it.id.x] = rotation[it.lane % 3].x; // !out-of-bounds
}

@compute @workgroup_size(64)
fn array_of_zeros(it: Ids) {
    let blank = array<u32, 100>();
    out[it.id.x] = blank[it.id.x]; // !out-of-bounds
}

@compute @workgroup_size(64)
fn member_array(it: Ids) {
    particles[it.id.x].history[it.lane % 5] = 1; // !out-of-bounds
}

@compute @workgroup_size(64)
fn array_after_a_header(it: Ids) {
    list.items[it.id.x + 1] = 1; // !out-of-bounds
}

@compute @workgroup_size(64)
fn histogram_bin(it: Ids) {
    atomicAdd(&counters[numbers[it.id.x] * 3 / 2], 1u); // !out-of-bounds
}

fn sum_up_to(values: ptr<function, array<u32, 4>>, last: u32) -> u32 {
    var sum = 0u;
    for (var k = 0u; k <= last; k++) {
        sum += (*values)[k]; // !out-of-bounds
    }
    return sum;
}
@compute @workgroup_size(64)
fn through_a_pointer(it: Ids) {
    var own = array(1u, 2u, 3u, it.lane);
    out[it.id.x] = sum_up_to(&own, 4);
}

@compute @workgroup_size(64)
fn result_is_unused(it: Ids) {
    let unused = numbers[it.id.x * 2]; // !out-of-bounds
    out[it.id.x] = 1;
}

@compute @workgroup_size(1)
fn fixed_index(it: Ids) {
    out[it.id.x] = numbers[128]; // !out-of-bounds
}
