use super::samples::{Guarded, Sample, require, same_bits, wild};
use devpick::{Context, Platform, Real, Reduction};
use devpick_conformance::{Outcome, ensure, same};
use fastrand::Rng;

pub fn integer_sums<T: Sample, P: Platform>(context: &Context<P>, len: usize, rng: &mut Rng) -> Outcome {
    require::<T, P>(context)?;
    let (xs, ys) = (wild::<T>(len, rng), wild::<T>(len, rng));
    let (left, right) = (Guarded::new(context, &xs)?, context.upload(&ys)?);
    let sum = xs.iter().map(|x| x.bits()).fold(0, u64::wrapping_add);
    let dot = xs.iter().zip(&ys).map(|(x, y)| x.bits().wrapping_mul(y.bits())).fold(0, u64::wrapping_add);
    same(
        "the sum and the dot product",
        &[left.get().sum()?, left.get().dot(&right)?],
        &[sum, dot].map(|it| T::of_bits(it.into())),
    )
}

/// The order that the manual gives.
fn tree_sum<R: Real>(terms: &[R]) -> R {
    let tile_total = |tile: &[R]| {
        let mut level = tile.to_vec();
        level.resize(64 * 256, R::zero());
        while level.len() > 256 {
            level =
                level.chunks(512).flat_map(|rows| (0..256).map(|column| rows[column] + rows[256 + column])).collect();
        }
        while level.len() > 1 {
            level = (0..level.len() / 2).map(|at| level[at] + level[at + level.len() / 2]).collect();
        }
        level[0]
    };
    if terms.len() <= 64 * 256 {
        tile_total(terms)
    } else {
        tree_sum(&Vec::from_iter(terms.chunks(64 * 256).map(tile_total)))
    }
}

pub fn float_sums<R: Real + Sample, P: Platform>(context: &Context<P>, len: usize, rng: &mut Rng) -> Outcome {
    require::<R, P>(context)?;
    // Multiples of 2^-53, so that integers have their exact sum.
    let mut draw = || Vec::from_iter((0..len).map(|_| R::from_f64(rng.i64(-1 << 51..1 << 53) as f64 / 2f64.powi(53))));
    let (mut xs, ys) = (draw(), draw());
    let (left, right) = (Guarded::new(context, &xs)?, context.upload(&ys)?);
    let (sum, products) = (left.get().sum()?, Vec::from_iter(xs.iter().zip(&ys).map(|(&x, &y)| x * y)));
    same_bits("the sum and the dot product", &[sum, left.get().dot(&right)?], &[tree_sum(&xs), tree_sum(&products)])?;

    let units = |x: R| (x.into() * 2f64.powi(53)) as i128;
    let error = (units(sum) - xs.iter().map(|&x| units(x)).sum::<i128>()).abs() as f64;
    let magnitude = xs.iter().map(|&x| units(x).abs()).sum::<i128>() as f64;
    let bound = f64::from(len.next_power_of_two().ilog2()) * R::epsilon().into() / 2.0 * magnitude;
    ensure(error <= bound, format_args!("the error is {error}, and that of a pairwise sum at most {bound}"))?;

    for special in [R::infinity(), R::nan()].into_iter().filter(|_| len > 0) {
        xs[rng.usize(..len)] = special;
        let sum = context.upload(&xs)?.sum()?;
        ensure(sum.order(&special).is_eq(), format_args!("a sum with {special} is {sum}"))?;
    }
    Ok(())
}

pub fn extremes<T: Sample, P: Platform>(context: &Context<P>, len: usize, rng: &mut Rng) -> Outcome {
    let any = wild::<T>(len, rng);
    let without = |is_out: fn(T) -> bool| Vec::from_iter(any.iter().map(|&x| if is_out(x) { T::zeroed() } else { x }));
    let ordinary = without(|x| x.is_unordered() || T::specials()[..2].iter().any(|end| x.bits() == end.bits()));
    let zeros = Vec::from_iter((0..len).map(|_| T::specials()[rng.usize(2..4)]));
    for data in [&any, &ordinary, &zeros].into_iter().filter(|_| len > 0) {
        let first = |is_better: fn(&T, &T) -> bool| {
            let nan = data.iter().position(|x| x.is_unordered());
            nan.unwrap_or_else(|| {
                (0..len).fold(0, |best, at| if is_better(&data[at], &data[best]) { at } else { best })
            })
        };
        let (places, values) = ([first(T::lt), first(T::gt)], Guarded::new(context, data)?);
        same("argmin and argmax", &[values.get().argmin()?, values.get().argmax()?], &places)?;
        if std::ptr::eq(data, &any) {
            same_bits("min and max", &[values.get().min()?, values.get().max()?], &places.map(|at| data[at]))?;
        }
    }
    Ok(())
}

pub fn own<P: Platform>(context: &Context<P>, len: usize, rng: &mut Rng) -> Outcome {
    let (xs, ys) = (wild::<u32>(len, rng), wild::<u32>(len, rng));
    let (left, right) = (context.upload(&xs)?, context.upload(&ys)?);
    let product = Reduction::new("bitcast<i32>((x ^ y ^ i) | 1u) // odd", "a * b", 1);
    let expected = (0..).zip(xs.iter().zip(&ys)).map(|(i, (x, y))| ((x ^ y ^ i) | 1) as i32).fold(1, i32::wrapping_mul);
    same("a product", &[left.zip_reduce(&right, &product)?], &[expected])?;

    // No uniform may have this `Value`.
    const BOUNDS: &str = "
        struct Element { low: u32, high: u32 }
        alias Value = array<u32, 2>;
        fn map(x: Element, i: u32) -> Value { return Value(x.low | 1u, x.high >> 1u); }
        fn combine(a: Value, b: Value) -> Value { return Value(min(a[0], b[0]), max(a[1], b[1])); }";
    let pairs = Vec::from_iter(xs.iter().zip(&ys).map(|(&x, &y)| [x, y]));
    let expected = pairs.iter().fold([!0, 0], |[low, high], [x, y]| [low.min(x | 1), high.max(y >> 1)]);
    same("bounds", &context.upload(&pairs)?.reduce(&Reduction::wgsl(BOUNDS, [!0u32, 0]))?, &expected)
}
