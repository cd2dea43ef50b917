// The terms of every launch but the first.

import package::operation::Value;

@group(0) @binding(2) var<storage> xs: array<Value>;

fn count() -> u32 { return arrayLength(&xs); }
fn term(at: u32) -> Value { return xs[at]; }
