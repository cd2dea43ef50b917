//! `f16`: arithmetic, rounding, and its two-byte layout.

use super::table::Table;
use crate::check::{Outcome, compile, same};
use devpick::{Context, Platform};
use half::f16;

fn bits(x: f32) -> u16 {
    f16::from_f32(x).to_bits()
}

pub fn arithmetic<P: Platform>(context: &Context<P>) -> Outcome {
    let mut table = Table::of_pairs(&[-7.5_f32, -1.25, -0.5, 0.25, 1.0, 3.0, 6.5]);
    table.declare("enable f16;");
    table.check("f32(f16(a) * f16(b) - f16(c))", |a, b, c| a * b - c);
    table.check("vec2f(max(vec2h(vec2(a, b)), vec2(f16(c))) + 0.5)", |a, b, c| [a.max(c) + 0.5, b.max(c) + 0.5]);
    table.check("vec3f(floor(f16(a)) * vec3h(1, 2, 3))", |a, _, _| [1.0, 2.0, 3.0].map(|k| a.floor() * k));
    table.check("vec2f(mat2x2h(f16(a), 1, 2, f16(b)) * vec2h(2, f16(c)))", |a, b, c| [2.0 * (a + c), 2.0 + b * c]);
    table.check("f16(a) < f16(b)", |a, b, _| a < b);
    table.check("i32(f16(a))", |a, _, _| a as i32);
    table.check("bitcast<u32>(vec2h(vec2(a, b)))", |a, b, _| u32::from(bits(a)) | u32::from(bits(b)) << 16);
    table.check("vec2f(bitcast<vec2h>(pack2x16float(vec2(a, b))))", |a, b, _| [a, b]);
    // Just above a number that f16 holds, so rounding to nearest and towards zero agree.
    table.check("bitcast<u32>(vec2h(f16(a * 1.0001), 0))", |a, _, _| u32::from(bits(a)));
    table.tolerate(4e-3);
    table.check("f32(f16(a) / f16(b))", |a, b, _| a / b);
    table.check("f32(length(vec2h(vec2(a, b))))", |a, b, _| a.hypot(b));
    table.check("f32(exp2(f16(a) / 4))", |a, _, _| (a / 4.0).exp2());
    table.run(context)
}

pub fn layout<P: Platform>(context: &Context<P>) -> Outcome {
    const LEN: usize = 14;
    let source = "
        enable f16;
        struct Settings { scale: f16, shift: vec2h, turn: mat2x2h }
        @group(0) @binding(0) var<uniform> settings: Settings;
        @group(0) @binding(1) var<storage> points: array<vec3h>;
        @group(0) @binding(2) var<storage, read_write> results: array<f16>;
        var<workgroup> tile: array<f16, 7>;
        @compute @workgroup_size(7)
        fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) i: u32) {
            let point = points[id.x];
            tile[i] = (settings.turn * point.xy + settings.shift)[id.x % 2] + point.z * settings.scale;
            workgroupBarrier();
            results[id.x] = tile[6 - i];
        }";
    let settings = [0.5, 99.0, 1.0, -2.0, 1.0, 2.0, 3.0, 4.0].map(bits);
    let points: Vec<_> = (0..LEN).map(|i| [i as f32, 3.0 - i as f32, i as f32 / 2.0, 99.0]).collect();
    let stored = context.upload(&points.iter().map(|point| point.map(bits)).collect::<Vec<_>>())?;
    let mut results = context.upload(&[0x1234_u16; LEN + 1])?;
    compile(context, source, "main")?.launch(LEN, (settings, &stored, &mut results))?;
    let value = |at: usize| {
        let from = at / 7 * 7 + 6 - at % 7;
        let [x, y, z, _] = points[from];
        bits([x + 3.0 * y + 1.0, 2.0 * x + 4.0 * y - 2.0][from % 2] + z / 2.0)
    };
    same("halves, then one untouched", &results.to_vec()?, &(0..LEN).map(value).chain([0x1234]).collect::<Vec<_>>())
}
