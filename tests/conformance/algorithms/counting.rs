//! Compaction and histograms.

use super::samples::{Guarded, Sample, require, wild};
use devpick::{Context, Platform, Real};
use devpick_conformance::{Outcome, same};
use fastrand::Rng;

pub fn compaction<P: Platform>(context: &Context<P>, len: usize, rng: &mut Rng) -> Outcome {
    let items = Vec::from_iter((0..len).map(|at| [at as u32, rng.u32(..), 7]));
    let source = Guarded::new(context, &items)?;
    for share in [0.0, 0.001, rng.f64(), 1.0] {
        let flags = Vec::from_iter((0..len).map(|_| if rng.f64() < share { 1 << rng.u32(..32) } else { 0 }));
        let mut expected =
            Vec::from_iter(items.iter().zip(&flags).filter(|(_, flag)| **flag != 0).map(|(item, _)| *item));
        let flags = Guarded::new(context, &flags)?;
        same("what is kept", &source.get().compact(&flags.get())?.to_vec()?, &expected)?;

        let (room, mut count) = (vec![[9; 3]; len / 2], context.upload(&[9])?);
        let kept =
            Guarded::new(context, &room)?.after(|kept| source.get().compact_into(&flags.get(), kept, &mut count))?;
        same("the count", &count.to_vec()?, &[expected.len() as u32])?;
        expected.resize(room.len(), [9; 3]);
        same("what fits", &kept, &expected)?;
    }
    Ok(())
}

fn counts_of(bins: usize, places: impl Iterator<Item = usize>) -> Vec<u32> {
    let mut counts = vec![0; bins];
    places.for_each(|bin| counts[bin] += 1);
    counts
}

pub fn integer_histograms<T: Sample, P: Platform>(context: &Context<P>, len: usize, rng: &mut Rng) -> Outcome {
    require::<T, P>(context)?;
    let (whole, top) = (|x: T| x.to_i128().unwrap(), T::specials()[1]);
    let near_top = |distance: i128| T::from(whole(top) - distance).unwrap();
    let mut data = wild::<T>(len, rng);
    data.iter_mut().step_by(2).for_each(|x| *x = near_top(rng.i128(0..300)));
    let values = Guarded::new(context, &data)?;
    for (first, bins) in [(T::specials()[0], rng.usize(1..300)), (near_top(255), 256), (near_top(200), 5000)] {
        let (low, width) = (whole(first), whole(top) - whole(first) + 1);
        let places = data.iter().filter(|&&x| x >= first).map(|&x| ((whole(x) - low) * bins as i128 / width) as usize);
        same(
            format_args!("{bins} bins from {first:?}"),
            &values.get().histogram(first.., bins)?,
            &counts_of(bins, places),
        )?;
    }
    Ok(())
}

pub fn float_histograms<R: Real + Sample, P: Platform>(context: &Context<P>, len: usize, rng: &mut Rng) -> Outcome {
    require::<R, P>(context)?;
    let ([low, high], bins) = ([-0.7, 2.3].map(R::from_f64), rng.usize(1..6000));
    let step = (high.into() - low.into()) / bins as f64;
    let edges = Vec::from_iter((0..bins).map(|bin| R::from_f64(bin as f64 * step + low.into())));
    let number = |_| match rng.u8(..5) {
        0 => R::specials()[[0, 1, 2, 3, 6, 7, 8, 9][rng.usize(..8)]],
        1 => R::of_bits((edges[rng.usize(..bins)].bits().max(1 << 28) + rng.u64(..3) - 1).into()),
        2 => high,
        _ => R::from_f64(rng.f64() * 4.0 - 1.0),
    };
    let data = Vec::from_iter((0..len).map(number));
    let bin_of = |x: &R| edges.partition_point(|edge| edge <= x) - 1;
    let values = context.upload(&data)?;
    let closed = counts_of(bins, data.iter().filter(|x| (low..=high).contains(*x)).map(bin_of));
    same("a closed range", &values.histogram(low..=high, bins)?, &closed)?;
    let open = Guarded::new(context, &vec![9; bins])?.after(|counts| values.histogram_into(low..high, counts))?;
    same("an open one", &open, &counts_of(bins, data.iter().filter(|x| (low..high).contains(*x)).map(bin_of)))
}
