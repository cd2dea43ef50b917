//! A bound on how large a source's constants and structs grow, from its text alone.
//!
//! naga copies a constant whole wherever it is evaluated, so thirty lines such as `const b = array(a, a);` would fill
//! the memory before there is a module to look at. It walks a struct's members in the same way.

use crate::tokens::tokens;
use std::collections::HashMap;

/// Each use of a constant or a struct counts all of its numbers.
const MAX_COPIED_NUMBERS: u64 = 1 << 22;

/// At most how many numbers a value holds, and its largest element or member.
#[derive(Clone, Copy)]
struct Size {
    whole: u64,
    part: u64,
}

impl Size {
    const SCALAR: Self = Self { whole: 1, part: 1 };

    fn or(self, other: Self) -> Self {
        Self { whole: self.whole.max(other.whole), part: self.part.max(other.part) }
    }
}

#[derive(Default)]
struct Declarations<'a> {
    /// Those of the module may be used before they are declared.
    unmeasured: HashMap<&'a str, &'a [&'a str]>,
    global: HashMap<&'a str, Size>,
    /// Those of the current function.
    local: HashMap<&'a str, Size>,
}

/// The text's nesting and declarations must already be within their limits, which bound the recursion here. The
/// error has the offset at which the limit is passed.
pub fn check(text: &str) -> Result<(), (usize, String)> {
    let (offsets, words): (Vec<_>, Vec<_>) = tokens(text).map(|bytes| (bytes.start, &text[bytes])).unzip();
    let mut declared = Declarations::default();
    let depths = words.iter().scan(0usize, |depth, word| {
        *depth = (*depth + usize::from(*word == "{")).saturating_sub(usize::from(*word == "}"));
        Some(*depth)
    });
    let declaration = |at: usize| {
        let ["const" | "alias" | "struct", name, rest @ ..] = &words[at..] else { return None };
        Some((*name, rest.split(|word| matches!(*word, ";" | "}" | "const" | "alias" | "struct")).next()?))
    };
    let globals = || depths.clone().enumerate().filter(|(_, depth)| *depth == 0).filter_map(|(at, _)| declaration(at));
    declared.unmeasured.extend(globals());
    globals().for_each(|(name, _)| _ = declared.size_of(name));

    let mut copied = 0u64;
    for (at, depth) in depths.clone().enumerate() {
        if depth == 0 {
            declared.local = HashMap::new();
        } else if let Some((name, mut value)) = declaration(at) {
            // It may hide another of its name for only part of the function.
            let size = declared.expression(&mut value, false).or(declared.size_of(name));
            declared.local.insert(name, size);
        }
        copied = copied.saturating_add(declared.size_of(words[at]).whole - 1);
        if copied > MAX_COPIED_NUMBERS {
            let limit = format!("the limit of {MAX_COPIED_NUMBERS} numbers");
            return Err((offsets[at], format!("constants and structs, counted at each use, exceed {limit}")));
        }
    }
    Ok(())
}

impl<'a> Declarations<'a> {
    fn size_of(&mut self, word: &'a str) -> Size {
        if let Some(mut value) = self.unmeasured.remove(word) {
            let size = self.expression(&mut value, false);
            self.global.insert(word, size);
        }
        self.local.get(word).or(self.global.get(word)).copied().unwrap_or(Size::SCALAR)
    }

    /// One expression, up to a comma or a closing bracket if it is `enclosed`. An operator's result is no larger than its operands.
    fn expression(&mut self, words: &mut &'a [&'a str], enclosed: bool) -> Size {
        let (mut size, mut operand) = (Size::SCALAR, Size::SCALAR);
        while !(enclosed && matches!(words.first(), Some(&("," | ")" | "]"))))
            && let Some(&word) = words.split_off_first()
        {
            match word {
                "(" | "{" => operand = self.list(words),
                "[" => {
                    self.list(words);
                    operand.whole = operand.part;
                }
                "." => {
                    words.split_off_first();
                    operand.whole = operand.part;
                }
                _ => (size, operand) = (size.or(operand), self.size_of(word)),
            }
        }
        size.or(operand)
    }

    /// What follows an opening bracket, taken to be a constructor's arguments or a struct's members.
    fn list(&mut self, words: &mut &'a [&'a str]) -> Size {
        let mut size = Size { whole: 0, part: 1 };
        loop {
            let item = self.expression(words, true).whole;
            size = Size { whole: size.whole.saturating_add(item), part: size.part.max(item) };
            if words.split_off_first() != Some(&",") {
                return size;
            }
        }
    }
}
