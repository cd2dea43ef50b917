import package::operation::{Element, Value, map};

@group(0) @binding(2) var<storage> xs: array<Element>;
@group(0) @binding(3) var<storage> ys: array<Element>;

fn count() -> u32 { return arrayLength(&xs); }
fn term(at: u32) -> Value { return map(xs[at], ys[at], at); }
