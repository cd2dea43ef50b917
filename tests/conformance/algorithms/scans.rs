use super::samples::{Guarded, Sample, require, same_bits, wild};
use devpick::{Context, Platform, Real};
use devpick_conformance::{Outcome, ensure};
use fastrand::Rng;

/// An inclusive scan in place, and an exclusive one into another slice.
fn both<T: Sample, P: Platform>(context: &Context<P>, data: &[T]) -> Outcome<[Vec<T>; 2]> {
    let (values, sums) = (Guarded::new(context, data)?, Guarded::new(context, data)?);
    let exclusive = sums.after(|sums| values.get().exclusive_scan_into(sums))?;
    Ok([values.after(|values| values.inclusive_scan())?, exclusive])
}

pub fn integers<T: Sample, P: Platform>(context: &Context<P>, len: usize, rng: &mut Rng) -> Outcome {
    require::<T, P>(context)?;
    let (data, mut sums) = (wild::<T>(len, rng), vec![T::zeroed()]);
    data.iter().for_each(|x| sums.push(T::of_bits(sums[sums.len() - 1].bits().wrapping_add(x.bits()).into())));
    let [inclusive, exclusive] = both(context, &data)?;
    same_bits("inclusive sums", &inclusive, &sums[1..]).and(same_bits("exclusive sums", &exclusive, &sums[..len]))
}

/// The order that the manual gives.
fn tree_scans<R: Real>(data: &[R]) -> [Vec<R>; 2] {
    let runs = data.chunks(if size_of::<R>() == 4 { 29 } else { 13 });
    let mut levels = vec![Vec::from_iter(runs.clone().map(|run| run.iter().fold(R::zero(), |sum, &x| sum + x)))];
    while let Some(level) = levels.last().filter(|level| level.len() > 1) {
        levels.push(level.chunks_exact(2).map(|pair| pair[0] + pair[1]).collect());
    }
    let [mut inclusive, mut exclusive] = [vec![], vec![]];
    for (index, run) in runs.enumerate() {
        let blocks = (0..levels.len()).rev().filter(|level| index >> level & 1 == 1);
        let (before, mut within) =
            (blocks.fold(R::zero(), |sum, level| sum + levels[level][(index >> level) - 1]), R::zero());
        for &x in run {
            exclusive.push(before + within);
            within += x;
            inclusive.push(before + within);
        }
    }
    [inclusive, exclusive]
}

pub fn floats<R: Real + Sample, P: Platform>(context: &Context<P>, len: usize, rng: &mut Rng) -> Outcome {
    require::<R, P>(context)?;
    let mut data = Vec::from_iter((0..len).map(|_| R::from_f64(rng.f64() - 0.25)));
    let ([inclusive, exclusive], expected) = (both(context, &data)?, tree_scans(&data));
    same_bits("inclusive sums", &inclusive, &expected[0]).and(same_bits("exclusive sums", &exclusive, &expected[1]))?;
    let Some(&last) = inclusive.last() else { return Ok(()) };
    let plain: f64 = data.iter().map(|&x| x.into()).sum();
    ensure((last.into() - plain).abs() < 1e-6 * len as f64, format_args!("the last is {last}, and not {plain}"))?;

    let place = rng.usize(..len);
    data[place] = R::nan();
    let sums = Guarded::new(context, &data)?.after(|values| values.inclusive_scan())?;
    same_bits("the sums before a NaN", &sums[..place], &inclusive[..place])?;
    ensure(sums[place..].iter().all(|sum| sum.is_nan()), "a sum after a NaN is a number")
}
