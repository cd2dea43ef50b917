//! Counts on the command line.

use devpick_core::text::parse_count;
use std::num::NonZeroU64;

/// A whole number from 1 up, also written as `1_000_000` or `1e6`.
pub fn positive<T: TryFrom<NonZeroU64>>(text: &str) -> Result<T, &'static str> {
    let count =
        parse_count(text).and_then(NonZeroU64::new).ok_or("expected a whole number from 1 up, such as 50 or 1e6")?;
    count.try_into().or(Err(TOO_LARGE))
}

/// The same, or zero.
pub fn any<T: TryFrom<u64>>(text: &str) -> Result<T, &'static str> {
    parse_count(text).ok_or("expected a whole number, such as 50 or 1e6")?.try_into().or(Err(TOO_LARGE))
}

const TOO_LARGE: &str = "the number is too large";

/// Counts along one to three axes.
pub fn extent(text: &str) -> Result<[u32; 3], &'static str> {
    const EXPECTED: &str = "expected one to three whole numbers from 1 up, such as 64 or 8,8";
    let mut extent = [1; 3];
    for (axis, text) in text.split(',').enumerate() {
        *extent.get_mut(axis).ok_or(EXPECTED)? = positive::<std::num::NonZeroU32>(text).or(Err(EXPECTED))?.get();
    }
    Ok(extent)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::num::NonZeroU32;

    #[test]
    fn counts_are_exact_or_refused() {
        for text in ["2500000", " 2_500_000 ", "2.5e6", "25E5"] {
            assert_eq!(any(text), Ok(2_500_000u32), "{text}");
        }
        for text in ["", "0", "-1", "1.000", "1,000", "1e-1", "1e10", "1e99", "nan"] {
            assert!(positive::<NonZeroU32>(text).is_err(), "{text}");
        }
    }
}
