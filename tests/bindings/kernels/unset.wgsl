override LANES: u32;

@group(0) @binding(0) var<storage, read_write> count: atomic<u32>;

@compute @workgroup_size(LANES) fn tally() { atomicAdd(&count, 1); }
