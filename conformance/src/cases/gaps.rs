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

fn list(length: u32, element: impl Fn(u32) -> String) -> String {
    Vec::from_iter((0..length).map(element)).join(", ")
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
    let source = format!(
        "const SQUARES = array<u32, 2100>({});
        const HALVES = array({});
        const LAST = SQUARES[2099];
        @group(0) @binding(0) var<storage, read_write> values: array<u32>;
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {{
            values[i] = SQUARES[values[i] + 2090u] + u32(4.0 * HALVES[2000u + i]) + LAST;
        }}",
        list(2100, |at| format!("{at} * {at}")),
        list(2100, |at| format!("{at}.5")),
    );
    let expected = (0..4).map(|i| (2090 + i) * (2090 + i) + 4 * (2000 + i) + 2 + 2099 * 2099);
    check(context, &source, "main", &Vec::from_iter(expected))
}

pub fn nested_tables<P: Platform>(context: &Context<P>) -> Outcome {
    let source = format!(
        "struct Entry {{ key: u32, parts: vec3u }}
        const GRID = array({});
        const ENTRIES = array(Entry(), {});
        @group(0) @binding(0) var<storage, read_write> values: array<u32>;
        fn last(row: array<u32, 12>) -> u32 {{ return row[11]; }}
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {{
            const ODD = array({});
            let row = GRID[i + 20u];
            let entry = ENTRIES[i];
            values[i] = GRID[i][i32(i) + 1];
            values[i + 4u] = row[i] + last(row);
            values[i + 8u] = entry.key + ENTRIES[i + 90u].parts[i % 3u] + entry.parts.z;
            values[i + 12u] = ODD[i + 190u];
        }}",
        list(30, |row| format!("array({})", list(12, |column| format!("{}u", 100 * row + column)))),
        list(99, |at| format!("Entry({at} + 1, vec3u(1000 * {at}))")),
        list(200, |at| format!("2u * {at} + 1")),
    );
    let entries = [89_000, 90_001, 92_002, 94_003];
    let expected = [[1, 102, 203, 304], [4011, 4212, 4413, 4614], entries, [381, 383, 385, 387]];
    check(context, &source, "main", expected.as_flattened())
}

/// Those that are never written may be treated as constants, and the others must not be.
pub fn table_variables<P: Platform>(context: &Context<P>) -> Outcome {
    let source = format!(
        "const TRIPLES = array({});
        var<private> kept = TRIPLES;
        var<private> stored = TRIPLES;
        var<private> lent = TRIPLES;
        @group(0) @binding(0) var<storage, read_write> values: array<u32>;
        fn bump(table: ptr<private, array<u32, 130>>) {{ (*table)[2] += 1u; }}
        fn overwrite(i: u32) {{ if i > 1u {{ stored[i] = 7u; }} }}
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {{
            var local = array({});
            overwrite(i);
            bump(&lent);
            values[i] = kept[i + 100u] + kept[1];
            values[i + 4u] = local[i + 100u];
            values[i + 8u] = stored[i];
            values[i + 12u] = lent[i];
        }}",
        list(130, |at| format!("3u * {at}")),
        list(130, |at| format!("5u * {at}")),
    );
    let expected = [[303, 306, 309, 312], [500, 505, 510, 515], [0, 3, 7, 7], [0, 3, 7, 9]];
    check(context, &source, "main", expected.as_flattened())
}
