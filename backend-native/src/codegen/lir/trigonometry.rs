//! The circular functions and their inverses, in the manner of [`math`](super::math).

use super::Num;
use super::math::inverse_factorial;
use devpick_wgsl::ir::{Binary, Math};
use std::f64::consts::{FRAC_1_PI, FRAC_PI_2, FRAC_PI_4, PI, SQRT_2};

/// Pi as a sum of parts so short that their multiples are exact, up to the largest angle.
const PI_PARTS: [[f64; 4]; 2] = [
    [3.140_625, 9.675_025_939_941_406e-4, 1.509_906_724_095_344_5e-7, 5.126_688_303_189_038e-12],
    [3.141_592_653_701_082, -1.112_886_335_210_140_5e-10, -2.731_731_080_414_854_6e-21, -2.764_667_309_787_496e-32],
];
const LARGEST_ANGLES: [f64; 2] = [1e4, 5e5];
/// The sides of an angle whose sum and quotient are safe.
const SIDES: [[f64; 2]; 2] = [[1e-30, 1e37], [1e-290, 1e307]];

fn alternating(n: u32) -> f64 {
    if n.is_multiple_of(2) { 1.0 } else { -1.0 }
}

impl Num<'_> {
    pub(super) fn periodic(self, function: Math) -> Self {
        let size = self.abs();
        let inline = match function {
            Math::Sin => size.sine(false).signed_as(self),
            Math::Cos => size.sine(true),
            _ => (size.sine(false) / size.sine(true)).signed_as(self),
        };
        Self::inline_if(size.le(self.by_precision(LARGEST_ANGLES)), inline, || self.library_math(function))
    }

    /// Steps by half turns to within a quarter turn of a zero.
    fn sine(self, is_cosine: bool) -> Self {
        let rounded = match is_cosine {
            true => self.mul_add(FRAC_1_PI, 0.5) + self.rounder(),
            false => self.mul_add(FRAC_1_PI, self.rounder()),
        };
        let whole = rounded - self.rounder();
        let rest = self.reduced(if is_cosine { whole - 0.5 } else { whole }, &self.by_precision(PI_PARTS));
        let series = (1..=self.by_precision([6, 10])).map(|n| alternating(n) * inverse_factorial(2 * n + 1));
        rest.odd_series(series) ^ (rounded.integers() << u64::from(self.ty.bits() - 1))
    }

    /// Mirrors the point into the first octant, and measures from the nearer of its two edges.
    pub fn atan2(self, x: Self) -> Self {
        let library = || self.library_binary(Binary::Atan2, x);
        if self.needs_library() {
            return library();
        }
        let (across, up) = (x.abs(), self.abs());
        // A NaN on either side ends in the sum.
        let (short, long, sum) = (across.min(up), across.max(up), across + up);
        let is_near_diagonal = short.gt(long * (SQRT_2 - 1.0));
        let tangent = is_near_diagonal.select(short - long, short) / is_near_diagonal.select(sum, long);
        let offset =
            tangent.odd_series((1..=self.by_precision([9, 20])).map(|n| alternating(n) / f64::from(2 * n + 1)));
        let in_octant = is_near_diagonal.select(offset + FRAC_PI_4, offset);
        let in_quadrant = across.lt(up).select(self.like(FRAC_PI_2) - in_octant, in_octant);
        let angle = x.lt(0.0).select(self.like(PI) - in_quadrant, in_quadrant).signed_as(self);
        let [least, most] = self.by_precision(SIDES);
        Self::inline_if(sum.gt(least) & sum.lt(most), angle, library)
    }
}
