//! Text from drivers and users, made safe to show; counts and sizes, read and written.

use std::fmt;

/// Characters that move the cursor, change the terminal's state or reorder what is displayed.
fn is_active(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// One tidy line: cut at the first NUL, with no control characters and single spaces.
pub fn one_line(text: &str) -> String {
    let text = text.split('\0').next().unwrap_or_default();
    let words = text.split(|c: char| c.is_whitespace() || is_active(c)).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// The text with its lines and tabs kept, and every other control character shown as U+FFFD.
pub fn printable(text: &str) -> String {
    let shown = |c| if is_active(c) && c != '\n' && c != '\t' { char::REPLACEMENT_CHARACTER } else { c };
    text.chars().filter(|&c| c != '\r').map(shown).collect()
}

/// A message fit to show: [`printable`], and without the middle of any line that quotes a huge input.
pub(crate) fn message(text: &str) -> String {
    const KEPT_AT_EACH_END: usize = 500;
    let abridge = |line: &str| {
        let (head, tail) = (KEPT_AT_EACH_END, line.len().saturating_sub(KEPT_AT_EACH_END));
        match line.len() > 4 * KEPT_AT_EACH_END {
            true => format!("{} … {}", &line[..line.floor_char_boundary(head)], &line[line.ceil_char_boundary(tail)..]),
            false => line.into(),
        }
    };
    printable(text).split('\n').map(abridge).collect::<Vec<_>>().join("\n")
}

/// Whether `text` contains any of `fragments`.
pub(crate) fn contains_any(text: &str, fragments: &[&str]) -> bool {
    fragments.iter().any(|fragment| text.contains(fragment))
}

/// The candidate that `typed` is most likely a slip for, if any is close.
pub(crate) fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let tolerance = (typed.len() / 3).clamp(1, 3);
    let similar = candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(typed.len()) <= tolerance && typed.len() <= 200);
    let scored = similar.map(|candidate| (strsim::osa_distance(typed, &candidate.to_lowercase()), candidate));
    scored.filter(|(distance, _)| (1..=tolerance).contains(distance)).min().map(|(_, candidate)| candidate)
}

/// A whole number, also written as `1_000_000` or `1e6`.
pub fn parse_count(text: &str) -> Option<u64> {
    let text = text.trim().replace('_', "");
    // Without an exponent, `1.000` may be meant as a thousand.
    let scientific = || text.parse::<f64>().ok().filter(|_| text.contains(['e', 'E']));
    let is_exact = |number: &f64| number.fract() == 0.0 && (0.0..=2f64.powi(53)).contains(number);
    text.parse().ok().or_else(|| scientific().filter(is_exact).map(|number| number as u64))
}

/// A number of bytes that displays in binary units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bytes(pub u64);

impl Bytes {
    /// Reads `4096`, `512 MiB`, `1.5G` or `2GB`. `GB` is decimal; `G` and `GiB` are binary.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().to_ascii_lowercase();
        let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
        let scale = match unit.trim().as_bytes() {
            [] | [b'b'] => 1,
            [prefix, suffix @ ..] => {
                let power = b"kmgt".iter().position(|letter| letter == prefix)? as u32 + 1;
                match suffix {
                    b"" | b"i" | b"ib" => 1024u64.pow(power),
                    b"b" => 1000u64.pow(power),
                    _ => return None,
                }
            }
        };
        if let Ok(whole) = number.parse::<u64>() {
            return whole.checked_mul(scale).map(Self);
        }
        let bytes = number.parse::<f64>().ok()? * scale as f64;
        (bytes < u64::MAX as f64).then_some(Self(bytes as u64))
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = (self.0.max(1).ilog2() / 10).min(4);
        let unit = ["bytes", "KiB", "MiB", "GiB", "TiB"][power as usize];
        let scale = 1024u64.pow(power);
        if self.0.is_multiple_of(scale) {
            write!(f, "{} {unit}", self.0 / scale)
        } else {
            write!(f, "{:.1} {unit}", self.0 as f64 / scale as f64)
        }
    }
}

/// Implements serde for a type through its `Display` and `FromStr`.
macro_rules! serde_as_text {
    ($($name:ty),*) => {$(
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )*};
}
pub(crate) use serde_as_text;

/// Declares an enum whose variants are written as keywords, in any case.
macro_rules! keywords {
    ($(#[$meta:meta])* $visibility:vis enum $name:ident ($what:literal) {
        $($(#[$variant_meta:meta])* $variant:ident = $word:literal,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        $visibility enum $name { $($(#[$variant_meta])* $variant,)* }

        impl $name {
            /// Every variant, in order.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The keyword for this variant.
            pub const fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(text: &str) -> $crate::Result<Self> {
                match Self::ALL.iter().find(|variant| variant.as_str().eq_ignore_ascii_case(text.trim())) {
                    Some(variant) => Ok(*variant),
                    None => $crate::fail!(Input, "`{text}` is not {}: expected one of {}", $what, [$($word),*].join(", ")),
                }
            }
        }

        $crate::text::serde_as_text!($name);
    };
}
pub(crate) use keywords;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn driver_strings_become_one_harmless_line() {
        assert_eq!(one_line("  Iris   Pro \0junk"), "Iris Pro");
        assert_eq!(one_line("a\n\x1b[2Jb\u{202e}c"), "a [2Jb c");
        assert_eq!(printable("a\r\n\x1b[2J"), "a\n\u{fffd}[2J");
    }

    #[test]
    fn a_message_keeps_both_ends_of_a_huge_line() {
        let ends = "é".repeat(249);
        assert_eq!(message(&format!("`{}`\nnext", "é".repeat(9999))), format!("`{ends} … {ends}`\nnext"));
    }

    #[test]
    fn sizes_read_in_every_usual_spelling() {
        for (text, bytes) in [("12", 12), ("4GiB", 4 << 30), (" 1.5 g", 3 << 29), ("2MB", 2_000_000)] {
            assert_eq!(Bytes::parse(text), Some(Bytes(bytes)), "{text}");
        }
        for text in ["", "lots", "-1", "4 GiBs", "99999999999TiB", "1.2.3"] {
            assert_eq!(Bytes::parse(text), None, "{text}");
        }
        assert_eq!(Bytes(3 << 29).to_string(), "1.5 GiB");
    }
}
