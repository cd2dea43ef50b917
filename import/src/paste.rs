//! Undoes what terminals, mail and Markdown do to text.

use std::borrow::Cow;

/// A line that is not blank, without its quoting and colours, and with single spaces between its words.
pub struct Line {
    pub text: String,
    /// The width of the quoting and space that came before it.
    pub indent: usize,
    /// The input ends inside this line, so its value may be only the start of the real one.
    pub unfinished: bool,
}

impl Line {
    /// What follows a shell's prompt.
    pub fn command(&self) -> Option<&str> {
        let (prompt, command) = self.text.split_once(['$', '#', '%', '❯'])?;
        let is_prompt = prompt.is_empty() || prompt.contains('@') && prompt.split(' ').count() <= 3;
        command.strip_prefix(' ').filter(|_| is_prompt)
    }
}

pub fn lines(text: &str) -> Vec<Line> {
    let line = |raw: &str| {
        let plain = without_colours(raw);
        let body = plain.trim_start_matches(|c: char| c.is_whitespace() || matches!(c, '>' | '\u{feff}'));
        let indent = plain.len() - body.len();
        // A fence may open or close on the same line as the text.
        let body = body.trim_end();
        let closed = raw.ends_with(['\n', '\r']) || body.ends_with("```");
        let mut text = String::with_capacity(body.len());
        for word in body.trim_start_matches("```").trim_end_matches("```").split_whitespace() {
            text.extend([if text.is_empty() { "" } else { " " }, word]);
        }
        (!text.is_empty()).then_some(Line { text, indent, unfinished: !closed })
    };
    text.split_inclusive(['\n', '\r']).filter_map(line).collect()
}

fn without_colours(line: &str) -> Cow<'_, str> {
    let Some((before, rest)) = line.split_once("\x1b[") else { return line.into() };
    let after = rest.split("\x1b[").map(|part| part.split_once(char::is_alphabetic).map_or("", |(_, text)| text));
    std::iter::once(before).chain(after).collect::<String>().into()
}

/// The number that begins a value, as in `1980MHz`, `0x10de`, `1002h` and `49152 (48KiB)`.
pub fn number(value: &str) -> Option<u64> {
    let word = value.split([' ', ',']).next()?;
    if let Some(digits) = word.strip_prefix("0x").or_else(|| word.strip_suffix('h')) {
        return u64::from_str_radix(digits, 16).ok();
    }
    let digits = ["MHz", "Mhz", "mhz", "ns"].into_iter().find_map(|unit| word.strip_suffix(unit));
    digits.unwrap_or(word).parse().ok()
}
