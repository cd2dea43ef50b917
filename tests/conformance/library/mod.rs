//! The modules that kernels import from `devpick`.

mod complex;
mod special;

use devpick::{Context, Grid, Kernel, Platform, Pod, Real, Scalar};
use devpick_conformance::{Outcome, Test, compile, compile_kernel, ensure, same};

pub fn tests<P: Platform>() -> Vec<Test<P>> {
    vec![
        ("library::philox", known_answers),
        ("library::workgroup", workgroup),
        ("library::kicks", kicks),
        ("library::atomic_add_f64", atomic_add),
        ("library::special_f32", special::functions::<f32, P>),
        ("library::special_f64", special::functions::<f64, P>),
        ("library::complex_f32", complex::functions::<f32, P>),
        ("library::complex_f64", complex::functions::<f64, P>),
        ("library::complex_extremes_f32", complex::extremes::<f32, P>),
        ("library::complex_extremes_f64", complex::extremes::<f64, P>),
    ]
}

/// Evaluates expressions of a `vec4<real>` called `v`, each at its own points, in one kernel.
fn evaluate<R: Real, P: Platform>(context: &Context<P>, cases: &[(&str, Vec<[R; 4]>)]) -> Outcome<Vec<Vec<[R; 2]>>> {
    let (mut end, mut arms) = (0, String::new());
    for (expression, points) in cases {
        end += points.len();
        arms += &format!("if id.x < {end}u {{ results[id.x] = vec2({expression}); return; }}\n");
    }
    let source = format!(
        "import devpick::math;
        alias real = f32;
        @group(0) @binding(0) var<storage> points: array<vec4<real>>;
        @group(0) @binding(1) var<storage, read_write> results: array<vec2<real>>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {{
            let v = points[min(id.x, arrayLength(&points) - 1u)];
            {arms}
        }}"
    );
    let program = compile_kernel(context, &Kernel::builder(&source).alias("real", R::SCALAR).build()?)?;
    let points = context.upload(&Vec::from_iter(cases.iter().flat_map(|(_, points)| points).copied()))?;
    let mut results = context.zeros::<[R; 2]>(end)?;
    program.launch(end, (&points, &mut results))?;
    let mut results = results.to_vec()?.into_iter();
    Ok(cases.iter().map(|(_, points)| results.by_ref().take(points.len()).collect()).collect())
}

/// Philox4x32-10, as its paper defines it.
pub fn philox(mut key: [u32; 2], mut words: [u32; 4]) -> [u32; 4] {
    for _ in 0..10 {
        let [first, second] = [u64::from(words[0]) * 0xd251_1f53, u64::from(words[2]) * 0xcd9e_8d57];
        words = [
            (second >> 32) as u32 ^ words[1] ^ key[0],
            second as u32,
            (first >> 32) as u32 ^ words[3] ^ key[1],
            first as u32,
        ];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    words
}

/// Those that the authors publish with Random123.
fn known_answers<P: Platform>(context: &Context<P>) -> Outcome {
    const SOURCE: &str = "
        import devpick::random::philox;
        @group(0) @binding(0) var<storage> keys: array<vec2u>;
        @group(0) @binding(1) var<storage, read_write> blocks: array<vec4u>;
        @compute @workgroup_size(3) fn main(@builtin(local_invocation_index) at: u32) {
            blocks[at] = philox(keys[at], blocks[at]);
        }";
    let keys = [[0; 2], [!0; 2], [0xa409_3822, 0x299f_31d0]];
    let counters = [[0; 4], [!0; 4], [0x243f_6a88, 0x85a3_08d3, 0x1319_8a2e, 0x0370_7344]];
    let answers = [
        [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8],
        [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd],
        [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1],
    ];
    same("the host's blocks", &[0, 1, 2].map(|at| philox(keys[at], counters[at])), &answers)?;
    let mut blocks = context.upload(&counters)?;
    compile(context, SOURCE, "main")?.launch(3, (&context.upload(&keys)?, &mut blocks))?;
    same("blocks", &blocks.to_vec()?, &answers)
}

fn workgroup<P: Platform>(context: &Context<P>) -> Outcome {
    let integers = Vec::from_iter((0..154).map(|at| at * 37 % 101 - 50));
    over_workgroups(context, Scalar::I32, [11, 7], &integers, |a, b| [a + b, a.min(b), a.max(b)])?;
    over_workgroups(context, Scalar::U32, [1, 1], &[7u32, !0], |a, b| [a + b, a.min(b), a.max(b)])?;
    let mut floats = Vec::from_iter(integers[..128].iter().map(|&it| it as f32));
    floats[100] = f32::NAN;
    over_workgroups(context, Scalar::F32, [64, 1], &floats, |a, b| match a + b {
        sum if sum.is_nan() => [sum; 3],
        sum => [sum, a.min(b), a.max(b)],
    })
}

/// `combine` gives the sum, the minimum and the maximum.
fn over_workgroups<T: Pod + std::fmt::Debug, P: Platform>(
    context: &Context<P>,
    scalar: Scalar,
    [width, height]: [u32; 2],
    data: &[T],
    combine: fn(T, T) -> [T; 3],
) -> Outcome {
    let source = "
        import devpick::workgroup;
        alias Number = f32;
        override WIDTH: u32;
        override HEIGHT: u32;
        @group(0) @binding(0) var<storage> values: array<Number>;
        @group(0) @binding(1) var<storage, read_write> results: array<Number>;
        @compute @workgroup_size(WIDTH, HEIGHT)
        fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
            let at = group.x * WIDTH * HEIGHT + lane;
            let x = values[at];
            results[5 * at] = workgroup::sum(x, lane);
            results[5 * at + 1] = workgroup::min(x, lane);
            results[5 * at + 2] = workgroup::max(x, lane);
            results[5 * at + 3] = workgroup::inclusive_scan(x, lane);
            results[5 * at + 4] = workgroup::exclusive_scan(x, lane);
        }";
    let kernel = Kernel::builder(source).alias("Number", scalar).set("WIDTH", width).set("HEIGHT", height).build()?;
    let (mut results, mut expected) = (context.zeros::<T>(5 * data.len())?, Vec::new());
    compile_kernel(context, &kernel)?.launch(Grid::groups(2), (&context.upload(data)?, &mut results))?;
    for group in data.chunks((width * height) as usize) {
        let fold =
            |part: &[T], which: usize| part.iter().copied().reduce(|a, b| combine(a, b)[which]).unwrap_or(T::zeroed());
        for at in 0..group.len() {
            expected.extend([
                fold(group, 0),
                fold(group, 1),
                fold(group, 2),
                fold(&group[..=at], 0),
                fold(&group[..at], 0),
            ]);
        }
    }
    // As text, in which a NaN equals itself.
    let shown = |numbers: &[T]| Vec::from_iter(numbers.iter().map(|it| format!("{it:?}")));
    same(format_args!("{scalar} over {width} x {height}"), &shown(&results.to_vec()?), &shown(&expected))
}

/// The manual's example. A kernel's numbers are also those of a fill with the same seed.
fn kicks<P: Platform>(context: &Context<P>) -> Outcome {
    const SOURCE: &str = "
        import devpick::{math, random, workgroup};
        const seed = vec2u(9, 0);
        const step = 0u;
        const count = 50u;
        @group(0) @binding(0) var<storage, read_write> result: f32;
        @compute @workgroup_size(64)
        fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
            let kick = random::normal(seed, vec4u(id.x, step, 0, 0)).x;
            let total = workgroup::sum(select(0.0, kick * kick, id.x < count), lane);
            if lane == 0 { result = math::log1p(total); }
        }";
    let (mut result, mut filled) = (context.zeros::<f32>(1)?, context.zeros::<f32>(4 * 50)?);
    compile(context, SOURCE, "main")?.launch(50, &mut result)?;
    filled.fill_normal(9, 0.0, 1.0)?;
    let expected = filled.to_vec()?.iter().step_by(4).map(|kick| kick * kick).sum::<f32>().ln_1p();
    let found = result.to_vec()?[0];
    ensure((found - expected).abs() < 1e-5, format_args!("the result is {found}, and not {expected}"))
}

fn atomic_add<P: Platform>(context: &Context<P>) -> Outcome {
    const SOURCE: &str = "
        import devpick::math;
        @group(0) @binding(0) var<storage, read_write> totals: array<atomic<u64>>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
            math::atomic_add_f64(&totals[id.x % 2], f64(id.x) + 0x1p-30);
        }";
    let mut totals = context.upload(&[0.5f64, 0.0])?;
    compile(context, SOURCE, "main")?.launch(512, totals.cast_mut::<u64>()?)?;
    same("totals", &totals.to_vec()?, &[65280.5, 65536.0].map(|whole| whole + 256.0 / f64::from(1 << 30)))
}
