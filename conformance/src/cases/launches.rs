//! Grids, arguments, and the order of queued work.

use crate::check::{Outcome, compile, compile_kernel, ensure, noises, on_threads, refused, same};
use devpick::{Context, Grid, Kernel, Platform};
use std::time::Instant;

const SOURCE: &str = include_str!("kernels/launches.wgsl");

/// The host's twin of the kernel `advance`.
fn advance(values: &mut [u32], term: u32) {
    values.iter_mut().for_each(|value| *value = value.wrapping_mul(3).wrapping_add(term));
}

pub fn builtin_ids<P: Platform>(context: &Context<P>) -> Outcome {
    const SIZE: [u32; 3] = [3, 2, 2];
    let program = compile(context, SOURCE, "builtin_ids")?;
    let grids: [(Grid, [u32; 3]); 7] = [
        (1.into(), [1, 1, 1]),
        (10.into(), [4, 1, 1]),
        ([6, 5].into(), [2, 3, 1]),
        ([7, 3, 7].into(), [3, 2, 4]),
        (Grid::groups(5), [5, 1, 1]),
        (Grid::groups([1, 3]), [1, 3, 1]),
        (Grid::groups([2, 4, 3]), [2, 4, 3]),
    ];
    for (grid, groups) in grids {
        let [width, height, depth] = [0, 1, 2].map(|axis| groups[axis] * SIZE[axis]);
        let record = |at: u32| {
            let id = [at % width, at / width % height, at / width / height];
            let (local, group) = ([0, 1, 2].map(|k| id[k] % SIZE[k]), [0, 1, 2].map(|k| id[k] / SIZE[k]));
            [id, local, group, groups, [local[0] + 3 * local[1] + 6 * local[2], 1, 0]]
        };
        let expected: Vec<_> = (0..width * height * depth).map(record).collect();
        let mut ids = context.zeros::<[[u32; 4]; 5]>(expected.len())?;
        program.launch(grid, ([width, height, depth, 0], &mut ids))?;
        program.launch([4, 0], ([width, height, depth, 0], &mut ids))?;
        let found: Vec<_> = ids.to_vec()?.iter().map(|ids| ids.map(|[x, y, z, _]| [x, y, z])).collect();
        same(format_args!("[global, local, group, groups, [index, visits]] of {grid:?}"), &found, &expected)?;
    }
    Ok(())
}

pub fn many_workgroups<P: Platform>(context: &Context<P>) -> Outcome {
    let program = compile(context, SOURCE, "many_workgroups")?;
    for [x, y] in [[65_541, 1], [65_537, 1], [1, 65_539]] {
        let value = |at: usize| (at % x + 3 * (at / x) + 5 * x + 7 * y + 1) as u32;
        let expected: Vec<_> = (0..x * y).map(value).chain([0; 9]).collect();
        let mut values = context.zeros::<u32>(expected.len())?;
        program.launch(Grid::groups([x, y]), &mut values)?;
        same(format_args!("{x} x {y} workgroups"), &values.to_vec()?, &expected)?;
    }
    Ok(())
}

pub fn ordering<P: Platform>(context: &Context<P>) -> Outcome {
    let program = compile(context, SOURCE, "advance")?;
    let mut model = noises(37);
    let (mut values, mut snapshots, mut expected) = (context.upload(&model)?, context.zeros(37 * 150)?, Vec::new());
    // Nothing waits until the end, and the queue grows longer than any likely batch.
    for round in 0..150 {
        for term in [round, round + 1000] {
            program.launch(37, (term, &mut values))?;
            advance(&mut model, term);
        }
        if round % 3 == 0 {
            values.write(round as usize % 37, &[round])?;
            model[round as usize % 37] = round;
        }
        snapshots.copy_from(expected.len(), &values, ..)?;
        expected.extend_from_slice(&model);
        if round % 50 == 20 {
            values.clear()?;
            model.fill(0);
        }
    }
    for term in 0..700_u32 {
        program.launch(37, (term, &mut values))?;
        advance(&mut model, term);
    }
    let mut last = context.zeros(37)?;
    last.copy_from(0, &values, ..)?;
    drop((program, values));
    same("copies between launches", &snapshots.to_vec()?, &expected)?;
    same("work queued on a dropped program and buffer", &last.to_vec()?, &model)
}

pub fn uniforms<P: Platform>(context: &Context<P>) -> Outcome {
    #[repr(C)]
    #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
    struct Settings {
        gain: f32,
        padding: [u32; 3],
        shift: [i32; 3],
        pick: u32,
        rows: [[i32; 4]; 3],
    }
    let program = compile(context, SOURCE, "uniforms")?;
    let (mut sums, mut expected) = (context.zeros::<[i32; 4]>(5 * 40)?, Vec::new());
    for round in 0..40 {
        let row = |seed: i32| [seed + round, -seed, seed * round, 7 - seed];
        let (rows, lookup) = ([1, 2, 3].map(row), [4, 5, 6, 7].map(row));
        let (own, pick) = ([round, -round, 9, 2 * round], round as usize);
        let settings =
            Settings { gain: own[3] as f32, padding: [!0; 3], shift: [round, -round, 9], pick: pick as u32, rows };
        program.launch(5, (round as u32, settings, lookup, &mut sums))?;
        expected.extend((0..5).map(|i| [0, 1, 2, 3].map(|k| own[k] + rows[(pick + i) % 3][k] * lookup[i % 4][k])));
    }
    same("uniforms that change between queued launches", &sums.to_vec()?, &expected)
}

pub fn overrides<P: Platform>(context: &Context<P>) -> Outcome {
    let defaults = Kernel::builder(SOURCE).entry("overrides").set("offset", -9);
    let changed = defaults.clone().set("LANES", 19).set("7", -2.5).set("negate", true);
    for (builder, lanes, gain, sign) in [(defaults, 4, 1.5, 1), (changed, 19, -2.5, -1)] {
        let mut values = context.upload(&(0..lanes).collect::<Vec<u32>>())?;
        compile_kernel(context, &builder.build()?)?.launch(1, &mut values)?;
        let value = |i: u32| (sign * ((i as f32 * gain) as i32 - 9)).cast_unsigned().wrapping_add(2 * lanes);
        same(format_args!("{lanes} lanes"), &values.to_vec()?, &(0..lanes).rev().map(value).collect::<Vec<_>>())?;
    }
    Ok(())
}

pub fn timing<P: Platform>(context: &Context<P>) -> Outcome {
    let program = compile(context, SOURCE, "advance")?;
    let mut model = noises(5001);
    let mut values = context.upload(&model)?;
    program.launch(model.len(), (1_u32, &mut values))?;
    let start = Instant::now();
    let time = program.time(model.len(), (2_u32, &mut values))?;
    let wall = start.elapsed();
    // The margin is for a device's clock that runs a little faster than the host's.
    ensure(!time.is_zero() && time <= wall * 2, format_args!("a call of {wall:?} reported {time:?} on the device"))?;
    advance(&mut model, 1);
    advance(&mut model, 2);
    same("a timed launch runs once, in its turn", &values.to_vec()?, &model)
}

pub fn threads<P: Platform>(context: &Context<P>) -> Outcome {
    let program = compile(context, SOURCE, "advance")?;
    on_threads(|thread| {
        let mut model = noises(33 + thread as usize);
        let mut values = context.upload(&model)?;
        let own = (thread % 2 == 1).then(|| compile(context, SOURCE, "advance")).transpose()?;
        for round in 0..40 {
            let program = own.as_ref().filter(|_| round % 2 == 0).unwrap_or(&program);
            program.launch(model.len(), (thread * 100 + round, &mut values))?;
            advance(&mut model, thread * 100 + round);
            if round % 10 == 9 {
                same(format_args!("thread {thread}, round {round}"), &values.to_vec()?, &model)?;
            }
        }
        Ok(())
    })
}

pub fn bad_arguments<P: Platform>(context: &Context<P>) -> Outcome {
    let program = compile(context, SOURCE, "advance")?;
    let mut values = context.upload(&[1_u32, 2])?;
    refused("too few", program.launch(2, &mut values), "term, values")?;
    refused("a uniform's type", program.launch(2, (1.0_f32, &mut values)), "`term")?;
    refused("a uniform's size", program.launch(2, ([1_u32; 2], &mut values)), "`term")?;
    refused("a buffer for a uniform", program.launch(2, (&context.zeros::<u32>(1)?, &mut values)), "`term")?;
    refused("a shared borrow", program.launch(2, (1_u32, &values)), "`values")?;
    refused("the element type", program.launch(2, (1_u32, &mut context.zeros::<f32>(2)?)), "`values")?;
    refused("the stride", program.launch(2, (1_u32, &mut context.zeros::<[u32; 3]>(2)?)), "`values")?;
    refused("part of an element", program.launch(2, (1_u32, &mut context.zeros::<u8>(7)?)), "`values")?;
    refused("a huge grid", program.launch([usize::MAX; 3], (1_u32, &mut values)), "too large")?;
    program.launch(2, (1_u32, &mut values))?;
    same("after refused launches", &values.to_vec()?, &[4, 7])
}
