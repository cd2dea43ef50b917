//! `debugPrintf`. Lines are sorted by workgroup and invocation, so that no seed changes what a sound kernel prints.

use crate::{arithmetic::float, code::Lane};
use devpick_core::text::{Bytes, printable};
use devpick_wgsl::ir::Type;
use fish_printf::ToArg;
use std::fmt;

/// For one launch.
const MOST_BYTES: usize = 16 << 20;
/// What a line takes beside its text.
const LINE_BYTES: usize = 64;

pub struct Format {
    text: String,
    /// For each argument.
    is_signed: Vec<bool>,
}

impl Format {
    /// Takes the string as the source has it. Each call prints a line, so a final `\n` adds nothing.
    pub fn new(written: &str) -> Self {
        let unescape = |part: &str| part.replace("\\n", "\n").replace("\\t", "\t").replace("\\\"", "\"");
        let text = written.split("\\\\").map(unescape).collect::<Vec<_>>().join("\\");
        let conversion = |rest: &str| rest.chars().find(|&c| c.is_ascii_alphabetic() && c != 'l');
        let without_percent_signs = text.replace("%%", "");
        let is_signed =
            without_percent_signs.split('%').skip(1).map(|rest| matches!(conversion(rest), Some('d' | 'i')));
        Self { is_signed: is_signed.collect(), text: printable(text.strip_suffix('\n').unwrap_or(&text)) }
    }
}

#[derive(Default)]
pub struct Printer {
    /// Each after its workgroup and lane.
    lines: Vec<((u32, Lane), String)>,
    bytes: usize,
    dropped: u64,
}

impl Printer {
    pub fn print(&mut self, invocation: (u32, Lane), format: &Format, numbers: impl Iterator<Item = (Type, u64)>) {
        let argument = |((ty, bits), &is_signed): ((Type, u64), &bool)| match ty {
            Type::F32 | Type::F64 => float(ty, bits).to_arg(),
            _ if is_signed => ty.signed(bits).to_arg(),
            _ => bits.to_arg(),
        };
        if self.dropped == 0 && self.bytes < MOST_BYTES {
            let mut arguments: Vec<_> = numbers.zip(&format.is_signed).map(argument).collect();
            let mut line = Bounded { text: String::new(), room: MOST_BYTES - self.bytes };
            if fish_printf::printf_c_locale(&mut line, &*format.text, &mut arguments).is_ok() {
                self.bytes += line.text.len() + LINE_BYTES;
                return self.lines.push((invocation, line.text));
            }
        }
        self.dropped += 1;
    }

    pub fn finish(mut self) -> impl Iterator<Item = String> {
        self.lines.sort_by_key(|&(invocation, _)| invocation);
        let limit = Bytes(MOST_BYTES as u64);
        let remark = format!("(lines left out at the limit of {limit} for one launch: {})", self.dropped);
        self.lines.into_iter().map(|(_, line)| line).chain((self.dropped > 0).then_some(remark))
    }
}

/// Fails before it grows past `room`, since a format may ask for any width.
struct Bounded {
    text: String,
    room: usize,
}

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.room = self.room.checked_sub(text.len()).ok_or(fmt::Error)?;
        self.text.write_str(text)
    }
}
