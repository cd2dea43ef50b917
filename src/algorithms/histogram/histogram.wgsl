// Arithmetic only guesses an element's bin. The host's edges decide, so that no device's rounding does.

import package::sizes::{LANES, ROWS, SHARED_BINS};

alias Number = f32;
// A type that holds the distance between two numbers, and one that holds a share of that.
alias Distance = f32;
alias Real = f32;

@group(0) @binding(0) var<uniform> devpick_within: vec2<Number>;
@group(0) @binding(1) var<uniform> devpick_bins_per_unit: Real;
@group(0) @binding(2) var<storage> values: array<Number>;
// Where each bin starts.
@group(0) @binding(3) var<storage> edges: array<Number>;
@group(0) @binding(4) var<storage, read_write> counts: array<atomic<u32>>;

var<workgroup> own_counts: array<atomic<u32>, SHARED_BINS>;

fn bin_of(x: Number) -> u32 {
    let last = arrayLength(&edges) - 1u;
    let guess = min(u32(Real(Distance(x) - Distance(devpick_within.x)) * devpick_bins_per_unit), last);
    var low = guess;
    if (x < edges[guess]) | ((guess < last) & (x >= edges[min(guess + 1u, last)])) {
        low = 0u;
        for (var high = last; low < high;) {
            let middle = high - (high - low) / 2u;
            if edges[middle] <= x { low = middle; } else { high = middle - 1u; }
        }
    }
    return low;
}

@compute @workgroup_size(LANES)
fn histogram(@builtin(workgroup_id) tile: vec3u, @builtin(local_invocation_index) lane: u32) {
    let first = tile.x * ROWS * LANES;
    let count = min(ROWS * LANES, arrayLength(&values) - first);
    let is_shared = arrayLength(&edges) <= SHARED_BINS;
    for (var row = 0u; row < count; row += LANES) {
        let x = values[min(first + row + lane, arrayLength(&values) - 1u)];
        if (row + lane < count) & !isNan(Real(x)) & (x >= devpick_within.x) & (x <= devpick_within.y) {
            let bin = bin_of(x);
            if is_shared { atomicAdd(&own_counts[bin], 1u); } else { atomicAdd(&counts[bin], 1u); }
        }
    }
    workgroupBarrier();
    for (var bin = lane; is_shared && bin < arrayLength(&edges); bin += LANES) {
        let own = atomicLoad(&own_counts[bin]);
        if own > 0u { atomicAdd(&counts[bin], own); }
    }
}
