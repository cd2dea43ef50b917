//! Valid WGSL that the front end has to help naga with.

use crate::check::{Outcome, compile, same};
use devpick::{Context, Grid, Platform};

const SOURCE: &str = include_str!("kernels/gaps.wgsl");

/// Runs one workgroup on the numbers from 0 up, and compares the first of them.
fn check<P: Platform>(context: &Context<P>, source: &str, entry: &str, expected: &[u32]) -> Outcome {
    let mut values = context.upload(&Vec::from_iter(0..128u32))?;
    compile(context, source, entry)?.launch(Grid::groups(1), &mut values)?;
    same(entry, &values.to_vec()?[..expected.len()], expected)
}

pub fn constants<P: Platform>(context: &Context<P>) -> Outcome {
    check(context, SOURCE, "constants", &[11, 10, 22, 8, 88])
}

pub fn lets<P: Platform>(context: &Context<P>) -> Outcome {
    check(context, SOURCE, "lets", &[0, 7, 7, 6, 6])?;
    check(context, SOURCE, "overridden_lets", &[0, u32::MAX])
}

pub fn lanes<P: Platform>(context: &Context<P>) -> Outcome {
    check(context, SOURCE, "lanes", &[1_242_311, 1_231_320, 1_224_330, 1_213_340])
}

pub fn copies<P: Platform>(context: &Context<P>) -> Outcome {
    check(context, SOURCE, "copies", &Vec::from_iter((0..64).map(|i| 2 * (i + 4) + 3 * (i + 1004) + i)))
}

pub fn long_tables<P: Platform>(context: &Context<P>) -> Outcome {
    let list = |element: fn(u32) -> String| Vec::from_iter((0..2100).map(element)).join(", ");
    let source = format!(
        "const SQUARES = array<u32, 2100>({});
        const HALVES = array({});
        const LAST = SQUARES[2099];
        @group(0) @binding(0) var<storage, read_write> values: array<u32>;
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {{
            values[i] = SQUARES[values[i] + 2090u] + u32(4.0 * HALVES[2000u + i]) + LAST;
        }}",
        list(|at| format!("{at} * {at}")),
        list(|at| format!("{at}.5")),
    );
    let expected = (0..4).map(|i| (2090 + i) * (2090 + i) + 4 * (2000 + i) + 2 + 2099 * 2099);
    check(context, &source, "main", &Vec::from_iter(expected))
}
