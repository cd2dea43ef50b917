import package::lines::{Line, at, real};

const TENTH: real = 0.1;
const STEPS = 10u;

override START: real = 0;

struct Samples { count: u32, values: array<real> }

@group(0) @binding(0) var<uniform> line: Line;
@group(0) @binding(1) var<storage, read_write> samples: Samples;

@compute @workgroup_size(STEPS)
fn sample(@builtin(local_invocation_index) i: u32) {
    if i < samples.count { samples.values[i] = at(line, START + TENTH * real(i)); }
}
