alias Number = f32;

@group(0) @binding(0) var<storage, read_write> sums: array<Number>;

fn count() -> u32 { return arrayLength(&sums); }
fn load(at: u32) -> Number { return sums[at]; }
fn store(at: u32, sum: Number) { sums[at] = sum; }
