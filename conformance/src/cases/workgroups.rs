//! What invocations share: workgroup memory, barriers and atomics.

use crate::check::{Outcome, compile, noises, same};
use devpick::{Context, Grid, Platform};

const SOURCE: &str = include_str!("kernels/workgroups.wgsl");
const LANES: usize = 24;

fn data(groups: usize) -> Vec<u32> {
    noises(groups * LANES).into_iter().map(|value| value >> 8).collect()
}

pub fn zeroed_memory<P: Platform>(context: &Context<P>) -> Outcome {
    let (program, data) = (compile(context, SOURCE, "zeroed_memory")?, data(37));
    let mut values = context.upload(&data)?;
    program.launch(data.len(), &mut values)?;
    program.launch(data.len(), &mut values)?;
    let expected: Vec<_> = data.iter().map(|value| value + 2 * (8 + LANES as u32)).collect();
    same("values after two launches (small where memory was dirty)", &values.to_vec()?, &expected)
}

pub fn barriers<P: Platform>(context: &Context<P>) -> Outcome {
    let (data, mut expected) = (data(5), Vec::new());
    let mut values = context.upload(&data)?;
    compile(context, SOURCE, "barriers")?.launch(Grid::groups(5), (3_u32, &mut values))?;
    for (group, own) in data.chunks(LANES).enumerate() {
        let mut sums: Vec<u32> = (0..LANES).map(|i| own[..=i].iter().sum()).collect();
        sums.rotate_left((3 + group).div_ceil(2));
        expected.extend((0..LANES).map(|i| sums[LANES - 1 - i] + [own[i], i as u32][i % 2]));
    }
    same("prefix sums, rotated and mirrored", &values.to_vec()?, &expected)
}

pub fn early_return<P: Platform>(context: &Context<P>) -> Outcome {
    let (program, data) = (compile(context, SOURCE, "early_return")?, data(5));
    for bound in [0, 2 * LANES, 5 * LANES] {
        let mut values = context.upload(&data)?;
        program.launch(data.len(), (bound as u32, &mut values))?;
        let value = |at: usize| match at % LANES {
            i if at < bound && i % 5 != 4 => data[at - i + LANES - 1 - i],
            _ => data[at],
        };
        same(format_args!("a bound of {bound}"), &values.to_vec()?, &(0..data.len()).map(value).collect::<Vec<_>>())?;
    }
    Ok(())
}

/// WGSL forbids these barriers, but naga lets them through, so they must not hang or corrupt memory.
pub fn partial_workgroups<P: Platform>(context: &Context<P>) -> Outcome {
    if context.device().backend == devpick::Backend::Wgpu {
        return Err(crate::check::Stop::Skip("under wgpu this is left to the driver".into()));
    }
    let program = compile(context, include_str!("kernels/partial.wgsl"), "partial")?;
    let data: Vec<u32> = (0..192).map(|i| i * 7 % 11).collect();
    for count in [0, 1, 37, 64, 131, 192] {
        let mut values = context.upload(&data)?;
        program.launch(data.len(), (count as u32, &mut values))?;
        let mut model = data.clone();
        for group in model[..count].chunks_mut(64) {
            let sum: u32 = group.iter().sum();
            for value in group {
                let odd_rounds = value.div_ceil(2).min(3);
                *value = sum + 1000 * odd_rounds + if *value % 3 == 0 { 100_000 } else { 200_000 };
            }
        }
        same(format_args!("a count of {count}"), &values.to_vec()?, &model)?;
    }
    Ok(())
}

pub fn uniform_load<P: Platform>(context: &Context<P>) -> Outcome {
    let mut model = data(9);
    let mut values = context.upload(&model)?;
    compile(context, SOURCE, "uniform_load")?.launch(model.len(), &mut values)?;
    for group in model.chunks_mut(LANES) {
        group.rotate_left(group[17] as usize % 7);
        group.iter_mut().for_each(|value| *value += 100);
    }
    same("values rotated by a count that one invocation chose", &values.to_vec()?, &model)
}

pub fn atomics<P: Platform>(context: &Context<P>) -> Outcome {
    const SWAPPED: usize = 11;
    let data = noises(157);
    let initial: [u32; 15] = [0, 0, !0, 0, !0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];
    let (mut returned, mut cells) = (context.zeros::<[u32; 4]>(data.len())?, context.zeros::<u32>(data.len())?);
    let mut raw_totals = context.upload::<u8>(bytemuck::cast_slice(&initial))?;
    let arguments = (&mut context.upload(&data)?, &mut raw_totals, &mut returned, &mut cells);
    compile(context, SOURCE, "atomics")?.launch(data.len(), arguments)?;
    let totals: Vec<u32> = bytemuck::pod_collect_to_vec(&raw_totals.to_vec()?);

    let takes_part = |value: u32| !value.is_multiple_of(3);
    let active: Vec<u32> = data.iter().copied().filter(|&value| takes_part(value)).collect();
    let fold = |start: u32, step: fn(u32, u32) -> u32| active.iter().copied().fold(start, step);
    let sum = fold(0, u32::wrapping_add);
    let signed_most = fold(0, |a, b| a.cast_signed().max(b.cast_signed()).cast_unsigned());
    let expected = [
        ("atomicAdd", 0, sum),
        ("atomicSub", 1, sum.wrapping_neg()),
        ("atomicMin", 2, fold(!0, u32::min)),
        ("atomicMax", 3, fold(0, u32::max)),
        ("atomicAnd", 4, fold(!0, |a, b| a & (b | 0xff00_ff00))),
        ("atomicOr", 5, fold(0, |a, b| a | (b & 0x0ff0_0ff0))),
        ("atomicXor", 6, fold(0, |a, b| a ^ b)),
        ("signed atomicAdd", 7, sum),
        ("signed atomicMin", 8, fold(0, |a, b| a.cast_signed().min(b.cast_signed()).cast_unsigned())),
        ("signed atomicMax", 9, signed_most),
        ("atomicCompareExchangeWeak", 12, sum),
        ("atomicAdd in a workgroup", 13, sum),
        ("atomicMax in a workgroup", 14, signed_most),
    ];
    expected.into_iter().try_for_each(|(name, at, value)| same(name, &[totals[at]], &[value]))?;

    let returned = returned.to_vec()?;
    let column =
        |k: usize| data.iter().zip(&returned).filter(|(value, _)| takes_part(**value)).map(move |(_, row)| row[k]);
    let sorted = |mut values: Vec<u32>| {
        values.sort_unstable();
        values
    };
    same("tickets from atomicAdd", &sorted(column(0).collect()), &(0..active.len() as u32).collect::<Vec<_>>())?;
    let exchanged = sorted(column(1).chain([totals[SWAPPED]]).collect());
    same("values through atomicExchange", &exchanged, &sorted([&active[..], &[0]].concat()))?;
    let missed: Vec<_> = column(2).zip(column(3)).collect();
    same("a comparison that fails", &missed, &active.iter().map(|&value| (value, 0)).collect::<Vec<_>>())?;
    let stored: Vec<_> = data.iter().map(|&value| if takes_part(value) { value } else { 0 }).collect();
    same("atomicStore", &cells.to_vec()?, &stored)
}
