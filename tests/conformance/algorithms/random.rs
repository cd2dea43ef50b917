use super::samples::{Guarded, Sample, require, same_bits};
use crate::library::philox;
use devpick::{Context, Platform, Real};
use devpick_conformance::{Outcome, ensure};
use fastrand::Rng;

/// So many pieces of `bits` each, from the blocks that a fill draws.
fn pieces(seed: u64, bits: usize, len: usize) -> impl Iterator<Item = u128> {
    let block = move |index| philox([seed as u32, (seed >> 32) as u32], [index, 0, 0, 0]);
    let blocks = (0..).map(move |index| devpick::bytemuck::cast::<_, u128>(block(index)));
    blocks
        .flat_map(move |block| (0..128).step_by(bits).map(move |at| block >> at & u128::MAX >> (128 - bits)))
        .take(len)
}

pub fn integers<T: Sample, P: Platform>(context: &Context<P>, len: usize, rng: &mut Rng) -> Outcome {
    require::<T, P>(context)?;
    let (seed, bits) = (rng.u64(..), 8 * size_of::<T>());
    let mut any = [0; 2].map(|_| T::of_bits(rng.u128(..)));
    any.sort_by(T::order);
    for [first, last] in [any, [T::specials()[0], T::specials()[1]], [any[0]; 2]] {
        let (low, width) = (first.to_i128().unwrap(), (last.to_i128().unwrap() - first.to_i128().unwrap() + 1) as u128);
        let scaled = |r: u128| ((r >> bits) * width + (((r % (1 << bits)) * width) >> bits)) >> bits;
        let expected = Vec::from_iter(pieces(seed, 2 * bits, len).map(|r| T::from(low + scaled(r) as i128).unwrap()));
        let found = Guarded::new(context, &vec![T::zeroed(); len])?;
        same_bits("integers", &found.after(|values| values.fill_uniform(seed, first..=last))?, &expected)?;
    }
    Ok(())
}

pub fn floats<R: Real + Sample, P: Platform>(context: &Context<P>, len: usize, rng: &mut Rng) -> Outcome {
    require::<R, P>(context)?;
    let (seed, bits) = (rng.u64(..), 8 * size_of::<R>());
    let digits = if bits == 32 { 24 } else { 53 };
    let units =
        Vec::from_iter(pieces(seed, bits, len + 1).map(|r| (r >> (bits - digits)) as f64 / (1u64 << digits) as f64));
    let fresh = || Guarded::new(context, &vec![R::nan(); len]);
    // In the second, half of the sums round to the end that is left out.
    for [low, high] in [[-0.3, 7.1], [1.0, 1.0 + R::epsilon().into()]].map(|ends| ends.map(R::from_f64)) {
        let scaled = |&unit: &f64| Some(low + (high - low) * R::from_f64(unit)).filter(|&x| x < high).unwrap_or(low);
        let found = fresh()?.after(|values| values.fill_uniform(seed, low..high))?;
        same_bits("uniform numbers", &found, &Vec::from_iter(units[..len].iter().map(scaled)))?;
    }
    let found = fresh()?.after(|values| values.fill_normal(seed, R::one(), R::from_f64(2.0)))?;
    found.into_iter().enumerate().try_for_each(|(at, found)| {
        let (radius, angle) = ((-2.0 * (1.0 - units[at & !1]).ln()).sqrt(), std::f64::consts::TAU * units[at | 1]);
        let expected = 1.0 + 2.0 * radius * if at % 2 == 0 { angle.cos() } else { angle.sin() };
        let is_close = (found.into() - expected).abs() <= 12.0 * R::epsilon().into() * (0.25 + radius);
        ensure(is_close, format_args!("normal number {at} is {found}, expected {expected}"))
    })
}

/// Each within five standard errors.
pub fn normal_moments<P: Platform>(context: &Context<P>) -> Outcome {
    let mut values = context.zeros::<f32>(40_000)?;
    values.fill_normal(7, 0.0, 1.0)?;
    let values = values.to_vec()?;
    [(1, 0.0, 1.0), (2, 1.0, 2.0), (3, 0.0, 15.0), (4, 3.0, 96.0f64)].into_iter().try_for_each(
        |(power, mean, variance)| {
            let moment = values.iter().map(|&x| f64::from(x).powi(power)).sum::<f64>() / values.len() as f64;
            let is_close = (moment - mean).abs() < 5.0 * (variance / values.len() as f64).sqrt();
            ensure(is_close, format_args!("moment {power} is {moment}"))
        },
    )
}
