use super::samples::{Guarded, Sample, same_bits, wild};
use devpick::{Context, Platform};
use devpick_conformance::{Outcome, same};
use fastrand::Rng;

/// Mostly any bits, but also keys that differ in few of them, or in none.
fn data<T: Sample>(len: usize, rng: &mut Rng) -> Vec<T> {
    let mask = [!0, !0, 0x8000_0000_8000_0103, 0][rng.usize(..4)];
    wild::<T>(len, rng).into_iter().map(|key| T::of_bits((key.bits() & mask).into())).collect()
}

pub fn keys<T: Sample, P: Platform>(context: &Context<P>, len: usize, rng: &mut Rng) -> Outcome {
    let mut keys = data::<T>(len, rng);
    let found = Guarded::new(context, &keys)?.after(|keys| keys.sort())?;
    keys.sort_by(T::order);
    same_bits("keys", &found, &keys)
}

pub fn pairs<T: Sample, const WORDS: usize, P: Platform>(context: &Context<P>, len: usize, rng: &mut Rng) -> Outcome {
    let keys = data::<T>(len, rng);
    let values =
        Vec::from_iter((0..len as u32).map(|at| std::array::from_fn::<_, WORDS, _>(|word| at * 4 + word as u32)));
    let mut beside = Guarded::new(context, &values)?;
    let found = Guarded::new(context, &keys)?.after(|keys| keys.sort_with_values(&mut beside.get_mut()))?;
    let mut pairs = Vec::from_iter(keys.into_iter().zip(values));
    pairs.sort_by(|a, b| a.0.order(&b.0));
    let (keys, values): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
    same_bits("keys", &found, &keys).and(same("values", &beside.after(|_| Ok(()))?, &values))
}
