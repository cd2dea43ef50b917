//! Ordinary kernels that some driver has silently got wrong.

use crate::check::{Outcome, compile, ensure, same};
use devpick::{Context, ErrorKind, Grid, Platform};

const SOURCE: &str = include_str!("kernels/drivers.wgsl");

pub fn optional_barriers<P: Platform>(context: &Context<P>) -> Outcome {
    let mut values = context.zeros::<u32>(4)?;
    compile(context, SOURCE, "guarded_sum")?.launch(Grid::groups(3), (2u32, &mut values))?;
    same("sums", &values.to_vec()?, &[0, 0, 64, 64])?;

    let mut values = context.zeros::<u32>(9)?;
    compile(context, SOURCE, "counted_once")?.launch(Grid::groups(4), (2u32, &mut values))?;
    same("counts", &values.to_vec()?, &[1, 1, 1, 1, 0, 2, 2, 1, 0])?;

    let (steps, mut values) = (0b1001_0110_0101u32, context.zeros::<u32>(64)?);
    compile(context, SOURCE, "optional_steps")?.launch(64, (steps, &mut values))?;
    let expected = (0..12).map(|step| steps & 1 << step).filter(|&bit| bit != 0).fold(0, |sum, bit| 2 * sum + bit);
    same("exchanged sums", &values.to_vec()?, &[expected; 64])
}

pub fn divergence_in_a_loop<P: Platform>(context: &Context<P>) -> Outcome {
    let (mut values, mut expected) = (context.zeros::<u32>(64)?, [3; 64]);
    compile(context, SOURCE, "lone_sum")?.launch(64, (3u32, &mut values))?;
    expected[0] = (0..=3).fold(3, |sum, _| sum * 31 + 7);
    same("sums", &values.to_vec()?, &expected)?;

    let mut values = context.upload(&Vec::from_iter(1..=64u32))?;
    compile(context, SOURCE, "search")?.launch(64, (4u32, &mut values))?;
    let expected = (0..64u32).map(|lane| (lane + 1).next_multiple_of(4) * 100 + lane % 4 + 1);
    same("what was last read", &values.to_vec()?, &Vec::from_iter(expected))
}

/// A driver that is known to cap loops must say so, and then go on with short ones.
pub fn long_loops<P: Platform>(context: &Context<P>) -> Outcome {
    let program = compile(context, SOURCE, "long_loops")?;
    for count in [10u32, 260, 200] {
        let mut values = context.zeros::<u32>(2)?;
        match program.launch(2, (count, &mut values)).and_then(|()| values.to_vec()) {
            Err(error) if count == 260 && context.device().quirk().is_some_and(|quirk| quirk.caps_loops) => {
                ensure(error.kind() == ErrorKind::Limit && error.to_string().contains("65,535"), error)?;
            }
            trips => same("trips", &trips?, &[count * count; 2])?,
        }
    }
    Ok(())
}
