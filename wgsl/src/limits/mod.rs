//! Bounds on a kernel's size, so that no source can exhaust the stack, the memory or the user's patience.

mod expansion;
mod types;

pub use types::check as check_types;

use devpick_core::text::Bytes;
use devpick_core::{Error, ErrorKind, Result, fail};

const MAX_SOURCE_BYTES: usize = 1 << 20;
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
pub const MAX_WORKGROUP_INVOCATIONS: u64 = 1 << 14;

/// Refuses what naga, which recurses on it, could not survive.
pub fn check_text(text: &str) -> Result<()> {
    if text.len() > MAX_SOURCE_BYTES {
        fail!(Kernel, "the source is larger than the limit of {}", Bytes(MAX_SOURCE_BYTES as u64));
    }
    #[derive(Default)]
    struct Level {
        operators: usize,
        else_arms: usize,
    }
    let mut levels = vec![Level::default()];
    let (mut after_else, mut declarations) = (false, 0);
    for (line, token) in tokens(text) {
        let depth = levels.len();
        let level = &mut levels[depth - 1];
        match token {
            "(" | "[" | "{" => {
                level.operators = if token == "{" { 0 } else { level.operators + 1 };
                levels.push(Level::default());
            }
            ")" | "]" | "}" if depth > 1 => levels.truncate(depth - 1),
            ";" | "," => level.operators = 0,
            "fn" | "var" | "const" | "override" | "struct" | "alias" if depth == 1 => declarations += 1,
            "if" => level.else_arms = if after_else { level.else_arms + 1 } else { 0 },
            _ if token.starts_with(|c: char| c.is_ascii_punctuation() && c != '_') => level.operators += 1,
            _ => {}
        }
        after_else = token == "else";
        if token.len() > MAX_WORD_BYTES && !token.starts_with('"') {
            fail!(Kernel, "line {line}: a name or a number is longer than the limit of {MAX_WORD_BYTES} bytes");
        }
        if declarations > MAX_DECLARATIONS {
            fail!(Kernel, "line {line}: the module has more declarations than the limit of {MAX_DECLARATIONS}");
        }
        if levels.len() + levels.iter().map(|level| level.else_arms).sum::<usize>() > MAX_NESTING {
            fail!(Kernel, "line {line}: brackets and `else if` arms nest deeper than the limit of {MAX_NESTING}");
        }
        if levels.iter().map(|level| level.operators).sum::<usize>() > MAX_OPERATORS_PER_EXPRESSION {
            fail!(
                Kernel,
                "line {line}: an expression has more operators than the limit of {MAX_OPERATORS_PER_EXPRESSION}"
            );
        }
    }
    expansion::check(text)
}

/// The words, strings and single punctuation marks outside comments, each with its line number.
pub fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let (mut rest, mut line, mut comment_depth) = (text, 1, 0);
    std::iter::from_fn(move || {
        loop {
            let first = rest.chars().next()?;
            let is_word = |c: char| c.is_alphanumeric() || c == '_';
            let (length, is_token) = if rest.starts_with("/*") {
                comment_depth += 1;
                (2, false)
            } else if comment_depth > 0 && rest.starts_with("*/") {
                comment_depth -= 1;
                (2, false)
            } else if comment_depth > 0 || first.is_whitespace() {
                line += usize::from(first == '\n');
                (first.len_utf8(), false)
            } else if rest.starts_with("//") {
                let ends_line = |c| matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}');
                (rest.find(ends_line).unwrap_or(rest.len()), false)
            } else if first == '"' {
                let mut is_escaped = false;
                let closes = |c| {
                    let closes = c == '"' && !is_escaped;
                    is_escaped = c == '\\' && !is_escaped;
                    closes
                };
                let length = rest[1..].find(closes).map_or(rest.len(), |end| end + 2);
                line += rest[..length].matches('\n').count();
                (length, true)
            } else if is_word(first) {
                (rest.find(|c| !is_word(c)).unwrap_or(rest.len()), true)
            } else {
                (first.len_utf8(), true)
            };
            let token;
            (token, rest) = rest.split_at(length);
            if is_token {
                return Some((line, token));
            }
        }
    })
}

/// Runs `work` where the deepest source within the limits fits, and where a panic in naga is only an error.
pub fn with_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().name("devpick-wgsl".into()).stack_size(256 << 20);
        let thread = thread.spawn_scoped(scope, work).map_err(|error| Error::new(ErrorKind::OutOfMemory, error))?;
        thread
            .join()
            .unwrap_or_else(|_| fail!(Kernel, "the WGSL front end failed on this kernel, which is a bug in it"))
    })
}
