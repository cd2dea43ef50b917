import package::operation::{Element, Value, map};

@group(0) @binding(2) var<storage> xs: array<Element>;

fn count() -> u32 { return arrayLength(&xs); }
fn term(at: u32) -> Value { return map(xs[at], at); }
