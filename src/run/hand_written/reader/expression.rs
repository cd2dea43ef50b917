//! Constant integer expressions, as in `#if` and the lengths of arrays.

use super::tokens::Token;

const MAX_DEPTH: usize = 100;

/// From those that bind least.
const OPERATORS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// `None` if it is malformed, or has a name in it.
pub fn evaluate(tokens: &[Token]) -> Option<i64> {
    let mut parser = Parser(tokens);
    parser.conditional(0).filter(|_| parser.0.is_empty())
}

struct Parser<'a>(&'a [Token]);

impl Parser<'_> {
    fn take(&mut self, text: &str) -> Option<()> {
        self.0.first().filter(|token| token.is(text)).map(|_| self.0 = &self.0[1..])
    }

    fn conditional(&mut self, depth: usize) -> Option<i64> {
        let condition = self.binary(0, depth)?;
        let Some(()) = self.take("?") else { return Some(condition) };
        let (then, (), otherwise) = (self.conditional(depth + 1)?, self.take(":")?, self.conditional(depth + 1)?);
        Some(if condition != 0 { then } else { otherwise })
    }

    fn binary(&mut self, least: usize, depth: usize) -> Option<i64> {
        let mut left = self.unary(depth)?;
        while let Some(operator) = self.0.first()
            && let Some(level) = OPERATORS.iter().position(|level| operator.is_any(level)).filter(|&it| it >= least)
        {
            self.0 = &self.0[1..];
            left = apply(left, &operator.text, self.binary(level + 1, depth + 1)?);
        }
        Some(left)
    }

    fn unary(&mut self, depth: usize) -> Option<i64> {
        let token = self.0.split_off_first().filter(|_| depth < MAX_DEPTH)?;
        match &*token.text {
            "(" => self.conditional(depth + 1).filter(|_| self.take(")").is_some()),
            "!" => self.unary(depth + 1).map(|value| (value == 0).into()),
            "~" => self.unary(depth + 1).map(|value| !value),
            "-" => self.unary(depth + 1).map(i64::wrapping_neg),
            "+" => self.unary(depth + 1),
            text => number(text),
        }
    }
}

fn apply(left: i64, operator: &str, right: i64) -> i64 {
    match operator {
        "||" => (left != 0 || right != 0).into(),
        "&&" => (left != 0 && right != 0).into(),
        "|" => left | right,
        "^" => left ^ right,
        "&" => left & right,
        "==" => (left == right).into(),
        "!=" => (left != right).into(),
        "<" => (left < right).into(),
        ">" => (left > right).into(),
        "<=" => (left <= right).into(),
        ">=" => (left >= right).into(),
        "<<" => left.wrapping_shl(right as u32),
        ">>" => left.wrapping_shr(right as u32),
        "+" => left.wrapping_add(right),
        "-" => left.wrapping_sub(right),
        "*" => left.wrapping_mul(right),
        // Valid C divides by zero only where `&&`, `||` or `?` discards the result.
        "/" => left.checked_div(right).unwrap_or(0),
        _ => left.checked_rem(right).unwrap_or(0),
    }
}

fn number(text: &str) -> Option<i64> {
    let text = text.to_ascii_lowercase().replace('\'', "");
    let text = text.trim_end_matches(['u', 'l']);
    let (digits, radix) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 16),
        Some(("0b", digits)) => (digits, 2),
        _ => (text, if text.starts_with('0') { 8 } else { 10 }),
    };
    u64::from_str_radix(digits, radix).ok().map(u64::cast_signed)
}
