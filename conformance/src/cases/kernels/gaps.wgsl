// Valid WGSL that naga alone would refuse. Each entry point is given the numbers from 0 up.
enable subgroups;

@group(0) @binding(0) var<storage, read_write> values: array<u32>;

override NONE = 0u;
const BLEND = mix(0.0, 10.0, 0.5);
const EXPONENT = frexp(48.0).exp;

@compute @workgroup_size(1)
fn constants() {
    let parts = modf(2.75);
    values[0] += u32(BLEND) + u32(EXPONENT);
    values[1] = u32(mix(vec2(0, 8), vec2(4, 0), 0.25).y + 8 * smoothstep(0.0, 4.0, 2.0));
    values[2] = u32(ldexp(1.5, 3) + determinant(transpose(mat2x2(3.0, 1.0, 2.0, 4.0))));
    values[3] = u32(parts.whole + 4 * parts.fract + 4 * frexp(3).fract);
    values[4] = u32(asinh(2e38f));
}

@compute @workgroup_size(1)
fn lets() {
    let zero = 0u;
    let zeros = vec2(0, 1);
    let far = 33u;
    let before = -1;
    let few = array(5u, 6u);
    if zero > 0u { values[0] = values[1] / zero + few[far] + few[before]; }
    values[1] = values[7] / zero + values[7] % zero;
    values[2] = u32((vec2i(i32(values[7])) / zeros).x);
    values[3] <<= far;
    values[4] = few[1];
}

// naga computes with a `let` once more as it applies overrides.
@compute @workgroup_size(1)
fn overridden_lets() {
    let count = NONE;
    let large = 3e38;
    if count > 0u { values[0] = 12u / count + u32(large * large); }
    values[1] = count - 1u;
}

@compute @workgroup_size(4)
fn lanes(@builtin(subgroup_invocation_id) lane: u32) {
    let x = values[lane] + 1u;
    let digits = array(
        subgroupBroadcast(x, 0), subgroupBroadcast(x, 1i), subgroupShuffle(x, 3 - i32(lane)), subgroupShuffleXor(x, 1),
        quadBroadcast(x, 2i), subgroupShuffleDown(x, 0), u32(subgroupElect()));
    var number = 0u;
    for (var at = 0; at < 7; at++) { number = 10u * number + digits[at]; }
    values[lane] = number;
}

// Large enough to be kept in memory. lavapipe's build time grows steeply with the length and the copies.
alias Row = array<u32, 72>;

fn pick(row: Row, at: u32) -> u32 { return row[at]; }

fn bumped(row: Row, at: u32) -> Row {
    var changed = row;
    changed[at]++;
    return changed;
}

fn spoil(row: Row, original: ptr<function, Row>, at: u32) -> u32 {
    (*original)[at] += 1000u;
    return row[at];
}

fn twice(row: ptr<function, Row>, at: u32) { *row = bumped(bumped(*row, at), at); }

@compute @workgroup_size(64)
fn copies(@builtin(local_invocation_index) i: u32) {
    var row: Row;
    row[i] = values[i];
    let first = row;
    twice(&row, i);
    twice(&row, i);
    var sum = pick(row, i) + spoil(row, &row, i);
    let early = row;
    for (var round = 0u; round < 2u; round++) {
        sum += early[i] + pick(row, i);
        row[i] = 0u;
    }
    values[i] = sum + first[i];
}
