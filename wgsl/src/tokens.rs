//! WGSL as tokens, for what has to be known or changed before naga reads it.

use std::ops::Range;

/// Where the words, numbers, strings and punctuation marks outside comments are. Only `::` is a mark of two characters.
///
/// A comment that is never closed ends the text with the token `/*`.
pub fn tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let (start, rest) = (at, &text[at..]);
            let (length, is_token) = match rest.as_bytes() {
                [] => return None,
                [b' ' | b'\t'..=b'\r', ..] => (1, false),
                [b'/', b'/', ..] => (rest.find(ends_line).unwrap_or(rest.len()), false),
                [b'/', b'*', ..] => match block_comment(rest.as_bytes()) {
                    Some(length) => (length, false),
                    None => {
                        at = text.len();
                        return Some(start..start + 2);
                    }
                },
                [b':', b':', ..] => (2, true),
                [b'"', ..] => (string(rest), true),
                [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (number(rest.as_bytes()), true),
                _ => match rest.chars().next()? {
                    first if is_in_word(first) => (rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()), true),
                    first => (first.len_utf8(), !first.is_whitespace() && !matches!(first, '\u{200e}' | '\u{200f}')),
                },
            };
            at += length;
            if is_token {
                return Some(start..at);
            }
        }
    })
}

/// Whether a token is a name or a keyword.
pub fn is_word(token: &str) -> bool {
    token.starts_with(|c: char| is_in_word(c) && !c.is_ascii_digit())
}

pub fn is_number(token: &str) -> bool {
    matches!(token.as_bytes(), [b'0'..=b'9', ..] | [b'.', _, ..])
}

pub fn is_in_word(c: char) -> bool {
    unicode_ident::is_xid_continue(c)
}

fn ends_line(c: char) -> bool {
    matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn block_comment(text: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 {
        match text[at..] {
            [] => return None,
            [b'/', b'*', ..] => (at, depth) = (at + 2, depth + 1),
            [b'*', b'/', ..] => (at, depth) = (at + 2, depth - 1),
            _ => at += 1,
        }
    }
    Some(at)
}

fn string(text: &str) -> usize {
    let mut is_escaped = false;
    let closes = |c| {
        let closes = c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        closes
    };
    text[1..].find(closes).map_or(text.len(), |end| end + 2)
}

fn number(text: &[u8]) -> usize {
    let exponent = if matches!(text, [b'0', b'x' | b'X', ..]) { b'p' } else { b'e' };
    let continues = |at: &usize| match text[*at] {
        b'+' | b'-' => text[at - 1].to_ascii_lowercase() == exponent,
        byte => byte == b'.' || byte.is_ascii_alphanumeric(),
    };
    (1..text.len()).find(|at| !continues(at)).unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_and_paths_are_whole_and_comments_are_gone() {
        let text = "a::e\u{301}1/* x /* y */ */-1.5e-3f+.5-0x1e-0x1p-2.x // z\n\"\\\"/*\" /* open";
        let found: Vec<_> = super::tokens(text).map(|range| &text[range]).collect();
        let expected = "a :: e\u{301}1 - 1.5e-3f + .5 - 0x1e - 0x1p-2.x \"\\\"/*\" /*";
        assert_eq!(found.join(" "), expected);
    }
}
