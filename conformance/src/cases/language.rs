//! Statements, values and names. Neighbouring invocations take different paths through each function.

use super::table::Table;
use crate::check::Outcome;
use devpick::{Context, Platform};

fn table(source: &str) -> Table<u32> {
    let mut table = Table::of_pairs(&[0, 1, 2, 3, 5, 7, 12, 27]);
    table.declare(source);
    table
}

pub fn deep_nesting<P: Platform>(context: &Context<P>) -> Outcome {
    const DEPTH: usize = 100;
    let (opening, closing) = ("{ sum += a; ".repeat(DEPTH), "}".repeat(DEPTH));
    let mut table = table(&format!("fn deep(a: u32) -> u32 {{ var sum = 0u; {opening}{closing} return sum; }}"));
    table.check("deep(a)", |a, _, _| a * DEPTH as u32);
    table.run(context)
}

pub fn control_flow<P: Platform>(context: &Context<P>) -> Outcome {
    let mut table = table(include_str!("kernels/control_flow.wgsl"));
    table.check("collatz(a + b)", |a, b, _| {
        let next = |&n: &u32| (n > 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
        std::iter::successors(Some(a + b), next).count() as u32 - 1
    });
    table.check("choose(i32(a) - 3)", |a, _, _| match a {
        0 | 5 => 11,
        3 => 30,
        27 => 2,
        _ => 21,
    });
    table.check("switch_in_loop(a, b)", |a, b, _| {
        let term = |i| match (i + b) % 4 {
            0 => 0,
            1 if i > 4 => 1000,
            1 => 1100,
            _ => 1000 + i,
        };
        (0..a).map(term).sum::<u32>()
    });
    table.check("continued(a, b)", |a, b, _| (0..a.max(1)).map(|i| if i == b { 1000 } else { 1000 + i }).sum::<u32>());
    table.check("first_factors(a * b, c)", |a, b, c| {
        (2..c).flat_map(|i| (2..=i).map(move |j| [i, j])).find(|[i, j]| i * j == a * b).unwrap_or_default()
    });
    table.check("fresh_each_round(a)", |a, _, _| (0..a).map(|i| i + 7).sum::<u32>());
    table.check("short_circuit(a > 2, b > 2, c > 2)", |a, b, c| match (a > 2, b > 2) {
        (true, true) => [12, 1],
        (true, false) => [123, u32::from(c > 2)],
        (false, _) => [13, u32::from(c > 2)],
    });
    table.check("condition_each_round(a)", |a, _, _| (1..=(a + 1).min(5)).fold(0, |trace, digit| trace * 10 + digit));
    table.check("ladder(a, b)", |a, b, _| match a {
        _ if a < b => 1,
        _ if a == b => 2,
        _ if a <= 2 * b => 4,
        _ if b == 0 => 3,
        _ => 5,
    });
    table.run(context)
}

pub fn values<P: Platform>(context: &Context<P>) -> Outcome {
    let mut table = table(include_str!("kernels/values.wgsl"));
    table.check("PRIMES[a % 5]", |a, _, _| [2, 3, 5, 7, 11][a as usize % 5]);
    table.check("GRID[a % 2][b % 2][c % 2]", |a, b, c| 1 + a % 2 * 4 + b % 2 * 2 + c % 2);
    table.check("array(a, b, c)[b % 3] + vec3(a, b, c)[a % 3]", |a, b, c| {
        [a, b, c][b as usize % 3] + [a, b, c][a as usize % 3]
    });
    table.check("vec4(unwritten.position, unwritten.list[a % 3] + u32(Record().flag))", |_, _, _| [0; 4]);
    table.check("arrays_by_value(a, b, c % 3)", |a, b, c| {
        let picked = [a, b, 9][c as usize % 3];
        [picked, picked + 100, a + b + 9 - picked]
    });
    table.check("structs_by_value(a, b)", |a, b, _| [u32::from(a >= b), b, 50, if a % 3 == 1 { 60 } else { a }]);
    table.check("pointers(a, b, c % 3)", |a, b, c| [b, a, (c % 3 + 1) * 10, (c + 1) % 3 + 8]);
    table.check("globals(a, b)", |a, b, _| {
        [40 + 100 * (40 + a) + 10000 * (40 + a + b), 2 * (40 + a + b), 1 + u32::from(a % 4 == b % 4)]
    });
    table.check("components(a, b, c % 4)", |a, b, c| {
        let mut v = [a, b, 3, 3];
        v[c as usize % 4] += 20;
        [v[3] << 1, v[2], v[1], v[0]]
    });
    table.check("flags(a, b, c % 3)", |a, b, c| {
        let mut v = [a < b, b < 5, 3 < a];
        v[c as usize % 3] ^= true;
        v
    });
    table.check("shadowed(a)", |a, _, _| (a + 1) * (a + 1));
    table.run(context)
}

pub fn names<P: Platform>(context: &Context<P>) -> Outcome {
    let mut table = table(include_str!("kernels/names.wgsl"));
    table.check("keywords(a, b)", |a, b, _| a + 2 * b + 3 * (a + 1) + 4 * (a + 1) * b + 8);
    table.check("面积(a, b)", |a, b, _| [a + 1, b + 2, a + 3, b + 4]);
    table.run(context)
}

pub fn endings<P: Platform>(context: &Context<P>) -> Outcome {
    let mut table = table(
        "fn even_above(x: u32) -> u32 { var j = 0u; loop { if j > x { return j; } j += 2; } }
        fn in_branches(x: u32) -> vec2u {
            var j = x;
            if x > 3 { for (;; j++) { switch j % 4 { case 0: { return vec2(j, 1); } default: { break; } } } }
            else { return vec2(x, 2); j++; }
        }",
    );
    table.check("even_above(a % 50)", |a, _, _| a % 50 / 2 * 2 + 2);
    table.check("in_branches(a % 8)", |a, _, _| if a % 8 > 3 { [(a % 8).next_multiple_of(4), 1] } else { [a % 8, 2] });
    for body in ["loop { if x > 1 { break; } return 1; }", "while x > 1 { return 1; }", "return 1; return;"] {
        let source = format!("fn f(x: u32) -> u32 {{ {body} }} @compute @workgroup_size(1) fn main() {{ _ = f(1); }}");
        let refused =
            devpick::Kernel::builder(&source).build().is_err_and(|error| error.to_string().contains("return"));
        crate::check::ensure(refused, format_args!("`{body}` lacks a value to return, and must be refused"))?;
    }
    table.run(context)
}

pub fn pointers<P: Platform>(context: &Context<P>) -> Outcome {
    let program = crate::check::compile(context, include_str!("kernels/pointers.wgsl"), "main")?;
    let (short, long, mut cells) = (context.upload(&[1u32, 2])?, context.upload(&[5u32; 9])?, context.zeros(8)?);
    program.launch(8, ([1u32, 2, 3, 4, 50, 0, 0, 0], &short, &long, &mut cells))?;
    let cell = |lane: u32| [if lane < 2 { 5 } else { 1 }, 45_003, 51 + lane % 4, 10 * lane + 7 - lane];
    crate::check::same("the cells", &cells.to_vec()?, &(0..8).map(cell).collect::<Vec<_>>())
}

/// A backend that compiles the source itself must be given the modules too.
pub fn imports<P: Platform>(context: &Context<P>) -> Outcome {
    let source = "import package::steps::next;
        const STEP = 100u;
        @group(0) @binding(0) var<storage, read_write> value: u32;
        @compute @workgroup_size(1) fn main() { value = next(value) + STEP; }";
    let steps = "const STEP = 3u; fn next(x: u32) -> u32 { return x + STEP; }";
    let (kernel, mut value) =
        (devpick::Kernel::builder(source).module("steps", steps).build()?, context.upload(&[4u32])?);
    crate::check::compile_kernel(context, &kernel)?.launch(1, &mut value)?;
    crate::check::same("the value", &value.to_vec()?, &[107])
}

pub fn immediates<P: Platform>(context: &Context<P>) -> Outcome {
    let source = "
        struct Line { slope: u32, offset: u32 }
        var<immediate> line: Line;
        @group(1) @binding(3) var<storage, read_write> values: array<u32>;
        @compute @workgroup_size(3)
        fn main(@builtin(local_invocation_index) i: u32) { values[i] = line.slope * i + line.offset; }";
    let mut values = context.zeros::<u32>(3)?;
    crate::check::compile(context, source, "main")?.launch(3, (&mut values, [10_u32, 7]))?;
    crate::check::same("a line", &values.to_vec()?, &[7, 17, 27])
}

/// `limit` is used by nothing else, and is an argument all the same.
pub fn debugging<P: Platform>(context: &Context<P>) -> Outcome {
    let source = r#"
        enable wgpu_debug_printf;
        @group(0) @binding(0) var<uniform> limit: u32;
        @group(0) @binding(1) var<storage, read_write> values: array<atomic<u32>>;
        fn remark(i: u32) { if i > limit { debugPrintf("%u is past %f", i, f32(limit)); } }
        @compute @workgroup_size(3)
        fn main(@builtin(local_invocation_index) i: u32) {
            for (var k = 0u; k <= i; k++) { assert(atomicAdd(&values[i], 1u) < limit); }
            remark(i);
        }"#;
    let mut values = context.zeros::<u32>(3)?;
    crate::check::compile(context, source, "main")?.launch(3, (5_u32, &mut values))?;
    crate::check::same("the effects of an assertion's condition", &values.to_vec()?, &[1, 2, 3])
}
