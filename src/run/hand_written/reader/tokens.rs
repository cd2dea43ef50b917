//! C text as lines of tokens, with no comments.

use std::rc::Rc;

const LONG_OPERATORS: [&str; 11] = ["...", "##", "&&", "||", "==", "!=", "<=", ">=", "<<", ">>", "::"];

#[derive(Clone, Debug)]
pub struct Token {
    pub text: Rc<str>,
    /// Tells `#define F (x)` from `#define F(x)`.
    pub follows_space: bool,
    /// A macro's name that was met inside its own expansion, and so is never expanded.
    pub is_final: bool,
}

impl Token {
    pub fn new(text: &str) -> Self {
        Self { text: text.into(), follows_space: true, is_final: false }
    }

    pub fn is(&self, text: &str) -> bool {
        *self.text == *text
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.contains(&&*self.text)
    }

    pub fn is_name(&self) -> bool {
        self.text.starts_with(|c: char| c.is_alphabetic() || c == '_')
    }

    fn template_nesting(&self) -> isize {
        isize::from(self.is("<")) - isize::from(self.is(">")) - 2 * isize::from(self.is(">>"))
    }

    /// How it changes the depth of brackets.
    pub fn nesting(&self) -> isize {
        isize::from(self.is_any(&["(", "[", "{"])) - isize::from(self.is_any(&[")", "]", "}"]))
    }
}

/// A line that ends in a backslash, or inside a comment, goes on in the next.
pub fn lines(text: &str) -> impl Iterator<Item = Vec<Token>> + use<> {
    let (text, mut place) = (text.replace("\r\n", "\n").replace('\r', "\n").replace("\\\n", ""), 0);
    std::iter::from_fn(move || {
        let (mut line, mut follows_space) = (Vec::new(), true);
        text[place..].chars().next()?;
        while let Some(first) = text[place..].chars().next() {
            let rest = &text[place..];
            let blank = match first {
                '/' if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
                '/' if rest.starts_with("/*") => rest[2..].find("*/").map_or(rest.len(), |end| end + 4),
                _ if first.is_whitespace() => first.len_utf8(),
                _ => 0,
            };
            let length = if blank > 0 { blank } else { token_length(rest, first) };
            place += length;
            match (first, blank) {
                ('\n', _) => break,
                (_, 0) => line.push(Token { follows_space, ..Token::new(&rest[..length]) }),
                _ => {}
            }
            follows_space = blank > 0;
        }
        Some(line)
    })
}

fn token_length(text: &str, first: char) -> usize {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let end = match first {
        '"' | '\'' => {
            let mut is_escaped = false;
            let is_last = |c: char| {
                let is_last = c == first && !is_escaped || c == '\n';
                is_escaped = c == '\\' && !is_escaped;
                is_last
            };
            text[1..].find(is_last).map(|last| last + 1 + usize::from(text[last + 1..].starts_with(first)))
        }
        '0'..='9' => text.find(|c| !is_word(c) && c != '.' && c != '\''),
        _ if is_word(first) => text.find(|c| !is_word(c)),
        _ => Some(LONG_OPERATORS.iter().find(|it| text.starts_with(**it)).map_or(first.len_utf8(), |it| it.len())),
    };
    end.unwrap_or(text.len())
}

/// What lies inside the bracket that `tokens` start with, and what follows its end.
pub fn bracketed(tokens: &[Token]) -> Option<(&[Token], &[Token])> {
    let mut depth = 0;
    let end = tokens.iter().position(|token| {
        depth += token.nesting();
        depth <= 0
    })?;
    (end > 0).then(|| (&tokens[1..end], &tokens[end + 1..]))
}

/// The parts between each `separator` that is in no bracket, less the empty ones.
pub fn split<'a>(tokens: &'a [Token], separator: &'a str) -> impl Iterator<Item = &'a [Token]> {
    let mut depth = 0;
    let is_separator = move |token: &Token| {
        depth += token.nesting();
        depth == 0 && token.is(separator)
    };
    tokens.split(is_separator).filter(|part| !part.is_empty())
}

/// What follows the `<…>` that `tokens` start with.
pub fn after_template_arguments(tokens: &[Token]) -> &[Token] {
    let mut depth = 0;
    let end = tokens.iter().position(|token| {
        depth += token.template_nesting();
        depth <= 0
    });
    end.map_or(&[], |end| &tokens[end + 1..])
}

/// The parts of a function's list of parameters.
pub fn parameters(list: &[Token]) -> impl Iterator<Item = &[Token]> {
    let (mut brackets, mut templates) = (0, 0);
    let is_separator = move |token: &Token| {
        brackets += token.nesting();
        templates += if brackets == 0 { token.template_nesting() } else { 0 };
        brackets == 0 && templates <= 0 && token.is(",")
    };
    list.split(is_separator).filter(|part| !matches!(part, [] | [_] if part.iter().all(|it| it.is("void"))))
}

/// The tokens as they might be written.
pub fn spelling(tokens: &[Token]) -> String {
    let parts = tokens.iter().flat_map(|token| [if token.follows_space { " " } else { "" }, &token.text]);
    parts.collect::<String>().trim_start().into()
}
