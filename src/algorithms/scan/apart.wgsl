alias Number = f32;

@group(0) @binding(0) var<storage, read_write> sums: array<Number>;
@group(0) @binding(1) var<storage> values: array<Number>;

fn count() -> u32 { return arrayLength(&values); }
fn load(at: u32) -> Number { return values[at]; }
fn store(at: u32, sum: Number) { sums[at] = sum; }
