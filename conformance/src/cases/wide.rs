//! 64-bit integers, and atomics beyond 32-bit integers.

use crate::check::{Outcome, compile, noise, same};
use devpick::{Context, Platform};

type Row = (&'static str, fn(u64, u64) -> u64);

const ROWS: &[Row] = &[
    ("a * b + a - (b ^ ~a)", |a, b| a.wrapping_mul(b).wrapping_add(a).wrapping_sub(b ^ !a)),
    ("a / b", |a, b| a.checked_div(b).unwrap_or(a)),
    ("a % b", |a, b| a.checked_rem(b).unwrap_or(0)),
    ("i64(a) / i64(b)", |a, b| (a as i64).checked_div(b as i64).map_or(a, |q| q as u64)),
    ("i64(a) % i64(b)", |a, b| (a as i64).checked_rem(b as i64).unwrap_or(0) as u64),
    ("a << (u32(b) % 64)", |a, b| a << (b % 64)),
    ("a >> (u32(b) % 64)", |a, b| a >> (b % 64)),
    ("i64(a) >> (u32(b) % 64)", |a, b| (a as i64 >> (b % 64)) as u64),
    ("min(a, b)", u64::min),
    ("max(i64(a), i64(b))", |a, b| (a as i64).max(b as i64) as u64),
    ("abs(i64(a))", |a, _| (a as i64).unsigned_abs()),
    ("select(a, b, i64(a) < i64(b))", |a, b| if (a as i64) < b as i64 { b } else { a }),
    ("i64(i32(a))", |a, _| a as i32 as u64),
    ("i32(a)", |a, _| a as i32 as u64),
    ("vec2<i64>(vec2(1u, u32(a))).y", |a, _| a as u32 as u64),
    ("countOneBits(a)", |a, _| a.count_ones().into()),
    ("countLeadingZeros(vec2(b, a)).y", |a, _| a.leading_zeros().into()),
    ("countTrailingZeros(i64(a))", |a, _| a.trailing_zeros().into()),
    ("firstLeadingBit(a)", |a, _| a.checked_ilog2().map_or(!0, u64::from)),
    ("firstLeadingBit(i64(a))", |a, _| a.min(!a).checked_ilog2().map_or(!0, u64::from)),
    ("firstTrailingBit(a)", |a, _| if a == 0 { !0 } else { a.trailing_zeros().into() }),
    ("reverseBits(vec2<i64>(vec2(b, a))).y", |a, _| a.reverse_bits()),
    ("extractBits(a, u32(b), 40u)", |a, b| a.unbounded_shr(b as u32) & ((1 << 40) - 1)),
    ("extractBits(vec2(i64(a)), 30u, 9u).y", |a, _| ((a as i64) << 25 >> 55) as u64),
    ("insertBits(a, b, 30u, 9u)", |a, b| a & !(511 << 30) | (b & 511) << 30),
    ("insertBits(vec2(a), vec2(~0lu), u32(b), 64u).y", |a, b| a | (!0u64).unbounded_shl(b as u32)),
    ("i64(f32(i64(a) >> 44))", |a, _| (a as i64 >> 44) as u64),
    ("dot(vec2(a, b), vec2(3lu, 0x100000000lu))", |a, b| a.wrapping_mul(3).wrapping_add(b << 32)),
];

fn wide_noise(seed: usize) -> u64 {
    u64::from(noise(2 * seed)) << 32 | u64::from(noise(2 * seed + 1))
}

pub fn integers<P: Platform>(context: &Context<P>) -> Outcome {
    let values = [0, 1, 37, 0xffff_ffff, 1 << 32, 1 << 63, !0 >> 1, !0, !6, wide_noise(0), wide_noise(1)];
    let pairs: Vec<_> = values.iter().flat_map(|&a| values.map(|b| [a, b])).collect();
    let len = pairs.len();
    let line = |(row, (expression, _)): (usize, &Row)| format!("results[{} + i] = u64({expression});\n", row * len);
    let source = format!(
        "@group(0) @binding(0) var<storage> pairs: array<vec2<u64>>;
        @group(0) @binding(1) var<storage, read_write> results: array<u64>;
        @compute @workgroup_size({len})
        fn main(@builtin(local_invocation_index) i: u32) {{ let a = pairs[i].x; let b = pairs[i].y; {} }}",
        ROWS.iter().enumerate().map(line).collect::<String>()
    );
    let mut results = context.zeros::<u64>(len * ROWS.len())?;
    compile(context, &source, "main")?.launch(len, (&context.upload(&pairs)?, &mut results))?;
    ROWS.iter().zip(results.to_vec()?.chunks(len)).try_for_each(|((expression, host), found)| {
        same(expression, found, &pairs.iter().map(|&[a, b]| host(a, b)).collect::<Vec<_>>())
    })
}

pub fn atomics<P: Platform>(context: &Context<P>) -> Outcome {
    let source = "
        @group(0) @binding(0) var<storage> values: array<u64>;
        @group(0) @binding(1) var<storage, read_write> totals: array<atomic<u64>, 6>;
        @group(0) @binding(2) var<storage, read_write> least: atomic<i64>;
        var<workgroup> partial: atomic<u64>;
        @compute @workgroup_size(20)
        fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) i: u32) {
            let value = values[id.x];
            atomicAdd(&partial, value);
            atomicSub(&totals[1], value);
            atomicMax(&totals[2], value);
            atomicXor(&totals[3], value);
            atomicMin(&least, i64(value));
            atomicXor(&totals[4], atomicExchange(&totals[5], value));
            workgroupBarrier();
            if i == 0 { atomicAdd(&totals[0], atomicLoad(&partial)); }
        }";
    let values: Vec<_> = (0..140).map(wide_noise).collect();
    let (mut totals, mut least) = (context.zeros::<u64>(6)?, context.zeros::<i64>(1)?);
    compile(context, source, "main")?.launch(values.len(), (&context.upload(&values)?, &mut totals, &mut least))?;
    let fold = |step: fn(u64, u64) -> u64| values.iter().copied().fold(0, step);
    let (sum, parity, totals) = (fold(u64::wrapping_add), fold(|a, b| a ^ b), totals.to_vec()?);
    same("add, subtract, max and xor", &totals[..4], &[sum, sum.wrapping_neg(), fold(u64::max), parity])?;
    same("all that passed through atomicExchange", &[totals[4] ^ totals[5]], &[parity])?;
    same("signed min", &least.to_vec()?, &[fold(|a, b| (a as i64).min(b as i64) as u64) as i64])
}

pub fn float_atomics<P: Platform>(context: &Context<P>) -> Outcome {
    let source = "
        @group(0) @binding(0) var<storage, read_write> cells: array<atomic<f32>, 5>;
        @compute @workgroup_size(20)
        fn main(@builtin(global_invocation_id) id: vec3u) {
            atomicAdd(&cells[id.x % 2], f32(id.x) / 4);
            atomicSub(&cells[2], 0.5);
            atomicAdd(&cells[3], atomicExchange(&cells[4], 1.5));
        }";
    let mut cells = context.zeros::<f32>(5)?;
    compile(context, source, "main")?.launch(200, &mut cells)?;
    same("sums that are exact in any order", &cells.to_vec()?, &[2475.0, 2500.0, -100.0, 298.5, 1.5])
}
