//! What the conformance suite cannot reach: this backend's own promises, on every instruction set.

use super::{Code, InstructionSet, RawArgument, Tuning, Variant};
use crate::block::Block;
use devpick_core::kernel::Source;
use devpick_wgsl::{Lowered, claims::Form};

const CHECKED: Variant = Variant { form: Form::CHECKED, has_huge_buffer: false };
const WORKGROUP: usize = 64;

fn instruction_sets() -> impl Iterator<Item = InstructionSet> {
    InstructionSet::ALL.into_iter().filter(|&set| set <= InstructionSet::widest())
}

/// Each instruction set with gathers and scatters and without, whichever this processor would be given.
fn tuned_sets() -> impl Iterator<Item = (InstructionSet, Tuning)> {
    let tunings = [false, true].map(|is_fast| Tuning { has_fast_gathers: is_fast, has_fast_scatters: is_fast });
    instruction_sets().flat_map(move |set| tunings.map(|tuning| (set, tuning)))
}

fn run<T: Copy + Default>(set: InstructionSet, variant: Variant, ty: &str, body: &str, cases: &[[T; 2]]) -> Vec<T> {
    run_tuned((set, Tuning::of_host()), variant, ty, body, cases)
}

/// Runs `body` once for each `a` and `b`, which are numbers of type `ty`, and gives what it leaves in `out`.
fn run_tuned<T: Copy + Default>(
    (set, tuning): (InstructionSet, Tuning),
    variant: Variant,
    ty: &str,
    body: &str,
    cases: &[[T; 2]],
) -> Vec<T> {
    let kernel = devpick_wgsl::check(Source::new(format!(
        "@group(0) @binding(0) var<storage, read> cases: array<vec2<{ty}>>;
        @group(0) @binding(1) var<storage, read_write> out: array<{ty}>;
        @compute @workgroup_size({WORKGROUP}) fn main(@builtin(global_invocation_id) id: vec3u) {{
            let i = id.x; let a = cases[i].x; let b = cases[i].y;
            {body}
        }}"
    )))
    .unwrap();
    let code = Code::compile(&Lowered::of(&kernel).unwrap().program, set, tuning, variant).unwrap();
    let (mut out, scratch) = (vec![T::default(); cases.len()], Block::new(code.scratch_bytes()).unwrap());
    let pointers = [cases.as_ptr().cast(), out.as_mut_ptr().cast_const().cast()];
    let arguments = pointers.map(|pointer| RawArgument { pointer, length: cases.len() as u64 });
    let groups = cases.len().div_ceil(WORKGROUP) as u32;
    // SAFETY: the buffers are as the kernel declares them, and its checked form suits any launch.
    unsafe { code.run(&arguments, scratch.start(), [[groups, 1, 1]; 2], 0..groups) };
    out
}

/// In WGSL, and on the host.
type Formula<From, To> = (&'static str, fn(From) -> To);
type Function = (&'static str, fn(f64, f64) -> f64);

const FUNCTIONS: [Function; 20] = [
    ("sin(a)", |a, _| libm::sin(a)),
    ("cos(a)", |a, _| libm::cos(a)),
    ("tan(a)", |a, _| libm::tan(a)),
    ("asin(a)", |a, _| libm::asin(a)),
    ("acos(a)", |a, _| libm::acos(a)),
    ("atan(a)", |a, _| libm::atan(a)),
    ("atan2(a, b)", libm::atan2),
    ("sinh(a)", |a, _| libm::sinh(a)),
    ("cosh(a)", |a, _| libm::cosh(a)),
    ("tanh(a)", |a, _| libm::tanh(a)),
    ("asinh(a)", |a, _| libm::asinh(a)),
    ("acosh(a)", |a, _| if a < 1.0 { f64::NAN } else { libm::acosh(a) }),
    ("atanh(a)", |a, _| libm::atanh(a)),
    ("exp(a)", |a, _| libm::exp(a)),
    ("exp2(a)", |a, _| libm::exp2(a)),
    ("log(a)", |a, _| libm::log(a)),
    ("log2(a)", |a, _| libm::log2(a)),
    ("pow(a, b)", f64::powf),
    ("inverseSqrt(a)", |a, _| a.sqrt().recip()),
    ("a % b", |a, b| a % b),
];

/// Numbers of every size and near each place where a function changes its method, and every pair of special ones.
fn arguments(most_doublings: f64) -> Vec<[f64; 2]> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut number = |kind: usize| {
        let (even, other) = (2.0 * random.f64() - 1.0, random.f64());
        match kind % 6 {
            0 => even,
            1 => even * 4.0,
            2 => even * most_doublings * 1.1,
            3 => (other * 2.0 * most_doublings - most_doublings).exp2().copysign(even),
            4 => 1.0 + even * (-20.0 * other).exp2(),
            _ => (even * (20.0 * other).exp2()).round() * std::f64::consts::FRAC_PI_2,
        }
    };
    let special = || [0.0, 0.5, 1.0, 2.0, 3.0, f64::INFINITY, f64::NAN].into_iter().flat_map(|size| [size, -size]);
    let pairs = special().flat_map(|a| special().map(move |b| [a, b]));
    (0..60_000).map(|index| [number(index), number(index / 6)]).chain(pairs).collect()
}

/// Each function whose worst error is too large. `ulp` is the distance from a size to the next number of the type.
fn inaccurate(
    cases: &[[f64; 2]],
    compute: impl Fn(&str) -> Vec<f64>,
    round: fn(f64) -> f64,
    ulp: fn(f64) -> f64,
) -> Vec<String> {
    let worst = |(call, right): Function| {
        let error = |(&[a, b], found): (&[f64; 2], f64)| {
            let right = right(a, b);
            let is_same = found.to_bits() == round(right).to_bits() || found.is_nan() && right.is_nan();
            let is_special = right == 0.0 || !found.is_finite() || !round(right).is_finite();
            let distance = if is_special { f64::INFINITY } else { (found - right).abs() / ulp(right.abs()) };
            (if is_same { 0.0 } else { distance }, [a, b, found])
        };
        let (ulps, case) =
            cases.iter().zip(compute(&format!("out[i] = {call};"))).map(error).max_by(|x, y| x.0.total_cmp(&y.0))?;
        (ulps > 4.0).then(|| format!("{call} is {ulps} ulp off: {case:?}"))
    };
    FUNCTIONS.into_iter().filter_map(worst).collect()
}

#[test]
fn functions_of_floats_are_within_four_ulp_and_keep_special_values() {
    let narrow: Vec<_> = arguments(126.0).into_iter().map(|case| case.map(|it| it as f32)).collect();
    let cases: Vec<_> = narrow.iter().map(|case| case.map(f64::from)).collect();
    for set in instruction_sets() {
        let compute = |body: &str| run(set, CHECKED, "f32", body, &narrow).into_iter().map(f64::from).collect();
        let ulp = |size| f64::from((size as f32).next_up() - size as f32);
        assert_eq!(inaccurate(&cases, compute, |it| (it as f32).into(), ulp), [""; 0], "{set:?}");
    }
}

#[test]
fn functions_of_doubles_are_within_four_ulp_and_keep_special_values() {
    let cases = arguments(1022.0);
    for set in instruction_sets() {
        let compute = |body: &str| run(set, CHECKED, "f64", body, &cases);
        assert_eq!(inaccurate(&cases, compute, |it| it, |size| size.next_up() - size), [""; 0], "{set:?}");
    }
}

#[test]
fn a_power_that_a_float_can_hold_is_exact() {
    let cases: Vec<_> = (-15..=15).flat_map(|base| (0..=6).map(move |power| [base as f32, power as f32])).collect();
    for set in instruction_sets() {
        let right: Vec<_> = cases.iter().map(|&[base, power]| (base as i32).pow(power as u32) as f32).collect();
        assert_eq!(run(set, CHECKED, "f32", "out[i] = pow(a, b);", &cases), right, "{set:?}");
    }
}

#[test]
fn division_is_exact_beside_every_multiple() {
    for divisor in [3u32, 7, 10, 641, 65_537, 1_000_000_007, 0x7fff_ffff, 0x8000_0001, u32::MAX] {
        let multiples = [0, 1, 2, u32::MAX / divisor / 2, u32::MAX / divisor].map(|it| it.wrapping_mul(divisor));
        let near = multiples.into_iter().flat_map(|it| [it.wrapping_sub(1), it, it.wrapping_add(1)]);
        let cases: Vec<_> = near.map(|dividend| [dividend, divisor]).collect();
        let right: Vec<_> = cases.iter().map(|[a, b]| a / b).collect();
        for (set, by) in instruction_sets().flat_map(|set| [(set, "b".into()), (set, format!("{divisor}u"))]) {
            assert_eq!(run(set, CHECKED, "u32", &format!("out[i] = a / {by};"), &cases), right, "{set:?} by {by}");
        }
    }
}

#[test]
fn long_integers_are_rounded_once_on_their_way_to_a_float() {
    let ties = (25..64).map(|top| (1u64 << top) + (1 << (top - 24)));
    let cases: Vec<_> =
        ties.flat_map(|tie| [tie - 1, tie, tie + 1]).flat_map(|it| [[it, 0], [it.wrapping_neg(), 0]]).collect();
    let conversions: [Formula<u64, f32>; 2] = [("a", |a| a as f32), ("i64(a)", |a| a as i64 as f32)];
    for (set, (operand, convert)) in instruction_sets().flat_map(|set| conversions.map(|it| (set, it))) {
        let right: Vec<_> = cases.iter().map(|&[a, _]| u64::from(convert(a).to_bits())).collect();
        let body = format!("out[i] = u64(bitcast<u32>(f32({operand})));");
        assert_eq!(run(set, CHECKED, "u64", &body, &cases), right, "{set:?} {operand}");
    }
}

#[test]
fn an_index_that_only_seems_to_follow_the_lanes_reads_the_right_cells() {
    let cases: Vec<_> = (0..300).map(|index| [1000 + index, 77]).collect();
    let indices: [Formula<u32, u32>; 7] = [
        ("min(i + 1u, 200u)", |i| (i + 1).min(200)),
        ("max(i, 70u) - 71u", |i| i.max(70).wrapping_sub(71)),
        ("(i + 5u) % cases[0].y", |i| (i + 5) % 77),
        ("i / cases[0].y * 99u", |i| i / 77 * 99),
        ("select(i - 1u, 299u, i == 130u)", |i| if i == 130 { 299 } else { i.wrapping_sub(1) }),
        ("2u * i + 43u", |i| 2 * i + 43),
        ("i * 0x80000001u", |i| i.wrapping_mul(0x8000_0001)),
    ];
    let variants = [CHECKED, Variant { has_huge_buffer: true, ..CHECKED }];
    for (set, variant) in instruction_sets().flat_map(|set| variants.map(|it| (set, it))) {
        for (index, right) in indices {
            let right: Vec<_> = (0..300).map(|i| cases.get(right(i) as usize).map_or(0, |case| case[0])).collect();
            assert_eq!(
                run(set, variant, "u32", &format!("out[i] = cases[{index}].x;"), &cases),
                right,
                "{set:?} {index}"
            );
        }
    }
}

#[test]
fn scattered_lanes_reach_their_cells_with_gathers_and_without() {
    const CELLS: u32 = 320;
    // Two permutations, and in the last workgroup some indices that are out of bounds.
    let stray = |i: u32, period| if i >= 256 && i.is_multiple_of(period) { CELLS << (i % 24) } else { 0 };
    let cases: Vec<_> = (0..CELLS).map(|i| [i * 7 % CELLS + stray(i, 5), i * 13 % CELLS + stray(i, 3)]).collect();
    let mut right = vec![0; cases.len()];
    for &[to, from] in cases.iter().filter(|[to, _]| *to < CELLS) {
        right[to as usize] = cases.get(from as usize).map_or(0, |case| case[1]);
    }
    let widen = |it: u32| u64::from(it) << 32 | u64::from(it);
    let wide_cases: Vec<_> = cases.iter().map(|case| case.map(widen)).collect();
    let wide_right: Vec<_> = right.iter().copied().map(widen).collect();
    let body = "out[u32(a)] = cases[u32(b)].y;";
    for target in tuned_sets() {
        assert_eq!(run_tuned(target, CHECKED, "u32", body, &cases), right, "{target:?}");
        assert_eq!(run_tuned(target, CHECKED, "u64", body, &wide_cases), wide_right, "{target:?}");
    }
}

#[test]
fn a_trip_on_which_no_lane_takes_an_arm_may_fold_to_nonsense() {
    let body = "for (var k = 0u; k < 4u; k++) { if (i > 3u) & (k > 0u) { out[i] += (i >> (k - 1u)) + i % k; } }";
    let right: Vec<_> =
        (0..100u32).map(|i| (1..4).filter(|_| i > 3).map(|k| (i >> (k - 1)) + i % k).sum::<u32>()).collect();
    for set in instruction_sets() {
        assert_eq!(run(set, CHECKED, "u32", body, &[[0; 2]; 100]), right, "{set:?}");
    }
}

#[test]
fn values_that_fit_no_register_outlast_gathers_and_calls() {
    const LIVE: u32 = 70;
    let define =
        |n: u32| format!("let v{n} = a * {}u + b; let c{n} = v{n} % 3u == 0u; let s{n} = cases[{n}].x;", 2 * n + 3);
    let fold = |n: u32| format!("sum = sum * 3u + select(cases[v{n} % 100u].y, s{n}, c{n});");
    let [defined, folded] = [&define as &dyn Fn(_) -> _, &fold].map(|each| (0..LIVE).map(each).collect::<String>());
    let body = format!("{defined} var sum = u32((u64(a) << 20) / u64(b)); {folded} out[i] = sum;");
    let cases: Vec<_> = (0..100u32).map(|index| [index * index, index + 1]).collect();
    let right = |&[a, b]: &[u32; 2]| {
        (0..LIVE).fold(((u64::from(a) << 20) / u64::from(b)) as u32, |sum, n| {
            let v = a * (2 * n + 3) + b;
            sum.wrapping_mul(3).wrapping_add(if v % 3 == 0 { cases[n as usize][0] } else { cases[v as usize % 100][1] })
        })
    };
    for target in tuned_sets() {
        assert_eq!(
            run_tuned(target, CHECKED, "u32", &body, &cases),
            Vec::from_iter(cases.iter().map(right)),
            "{target:?}"
        );
    }
}
