//! Bounds on a kernel's size, so that no source can exhaust the stack, the memory or the user's patience.

mod expansion;
mod stack;
mod types;

pub use expansion::check as check_expansion;
pub use stack::with_deep_stack;
pub use types::check as check_types;

use crate::tokens::tokens;
use devpick_core::text::Bytes;
use devpick_core::{Result, fail};

/// A kernel and all that it imports.
const MAX_SOURCE_BYTES: usize = 1 << 20;
const MAX_MODULES: usize = 256;
/// Brackets, `else if` arms and calls. C compilers stop at 256.
pub const MAX_NESTING: usize = 127;
const MAX_WORD_BYTES: usize = 255;
/// At module scope. naga's work grows with their square.
const MAX_DECLARATIONS: usize = 4096;
const MAX_OPERATORS_PER_EXPRESSION: usize = 2048;
/// Operations once every call is inlined.
pub const MAX_OPERATIONS: usize = 250_000;
/// Arrays of one invocation. CPU drivers put a whole workgroup's on one thread's stack, so that is bounded too.
pub const MAX_PRIVATE_BYTES: u64 = 256 << 10;
pub const MAX_PRIVATE_BYTES_PER_WORKGROUP: u64 = 6 << 20;
/// The same, with the values that it keeps between barriers.
pub const MAX_SERIAL_BYTES: u64 = 7 << 20;
pub const MAX_WORKGROUP_INVOCATIONS: u64 = 1 << 14;

/// What the modules of one kernel have used of the limits that they share.
#[derive(Default)]
pub struct TextBudget {
    modules: usize,
    bytes: usize,
    declarations: usize,
}

impl TextBudget {
    /// Refuses one more module if naga, which recurses on it, could not survive that.
    pub fn charge(&mut self, text: &str) -> Result<()> {
        let subject = if self.modules == 0 { "the source" } else { "the source with its imports" };
        (self.modules, self.bytes) = (self.modules + 1, self.bytes + text.len());
        if self.bytes > MAX_SOURCE_BYTES {
            fail!(Kernel, "{subject} is larger than the limit of {}", Bytes(MAX_SOURCE_BYTES as u64));
        }
        if self.modules > MAX_MODULES {
            fail!(Kernel, "{subject} has more modules than the limit of {MAX_MODULES}");
        }
        #[derive(Default)]
        struct Level {
            operators: usize,
            else_arms: usize,
        }
        // The totals are those of every open level.
        let (mut levels, mut total) = (vec![Level::default()], Level::default());
        let mut after_else = false;
        for bytes in tokens(text) {
            let (token, depth) = (&text[bytes.clone()], levels.len());
            let level = &mut levels[depth - 1];
            (total.operators, total.else_arms) = (total.operators - level.operators, total.else_arms - level.else_arms);
            match token {
                "{" | ";" | "," => level.operators = 0,
                ")" | "]" | "}" if depth > 1 => *level = Level::default(),
                "fn" | "var" | "const" | "override" | "struct" | "alias" if depth == 1 => self.declarations += 1,
                "if" => level.else_arms = if after_else { level.else_arms + 1 } else { 0 },
                _ if token.starts_with(|c: char| c.is_ascii_punctuation() && c != '_') => level.operators += 1,
                _ => {}
            }
            (total.operators, total.else_arms) = (total.operators + level.operators, total.else_arms + level.else_arms);
            match token {
                "(" | "[" | "{" => levels.push(Level::default()),
                ")" | "]" | "}" if depth > 1 => levels.truncate(depth - 1),
                _ => {}
            }
            after_else = token == "else";
            let excess = if token.len() > MAX_WORD_BYTES && !token.starts_with('"') {
                format!("a name or a number is longer than the limit of {MAX_WORD_BYTES} bytes")
            } else if self.declarations > MAX_DECLARATIONS {
                format!("{subject} has more declarations than the limit of {MAX_DECLARATIONS}")
            } else if levels.len() + total.else_arms > MAX_NESTING {
                format!("brackets and `else if` arms nest deeper than the limit of {MAX_NESTING}")
            } else if total.operators > MAX_OPERATORS_PER_EXPRESSION {
                format!("an expression has more operators than the limit of {MAX_OPERATORS_PER_EXPRESSION}")
            } else {
                continue;
            };
            fail!(Kernel, "line {}: {excess}", text[..bytes.start].matches('\n').count() + 1);
        }
        Ok(())
    }
}
