//! The part of Python's literal syntax that `.npy` headers use.

/// Keeps the recursion bounded.
const MAX_DEPTH: usize = 16;

#[derive(Debug, PartialEq)]
pub enum Literal<'a> {
    Text(&'a str),
    /// A number, `True` or `False`.
    Word(&'a str),
    /// A list, a tuple, or a dictionary's keys and values in turn; with its source text.
    Items(Vec<Literal<'a>>, &'a str),
}

impl<'a> Literal<'a> {
    pub fn parse(mut text: &'a str) -> Option<Self> {
        Self::next(&mut text, 0).filter(|_| text.trim().is_empty())
    }

    fn next(rest: &mut &'a str, depth: usize) -> Option<Self> {
        let text = rest.trim_start();
        let (literal, after) = match text.chars().next()? {
            quote @ ('\'' | '"') => text[1..].split_once(quote).map(|(inner, after)| (Self::Text(inner), after))?,
            '(' | '[' | '{' if depth < MAX_DEPTH => {
                let (mut items, mut inner) = (Vec::new(), text[1..].trim_start());
                while !inner.starts_with([')', ']', '}']) {
                    items.push(Self::next(&mut inner, depth + 1)?);
                    inner = inner.trim_start_matches(|c: char| c.is_whitespace() || c == ',' || c == ':');
                }
                let (source, after) = text.split_at(text.len() - inner.len() + 1);
                (Self::Items(items, source), after)
            }
            _ => {
                let end = text.find(|c: char| !c.is_ascii_alphanumeric()).filter(|&end| end > 0)?;
                (Self::Word(&text[..end]), &text[end..])
            }
        };
        *rest = after;
        Some(literal)
    }

    pub fn items(&self) -> Option<&[Self]> {
        if let Self::Items(items, _) = self { Some(items) } else { None }
    }

    /// The value of a dictionary's key.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let mut pairs = self.items()?.as_chunks().0.iter();
        pairs.find_map(|[name, value]| matches!(name, Self::Text(name) if *name == key).then_some(value))
    }

    /// A tuple of counts. Python 2 wrote an `L` after each.
    pub fn counts(&self) -> Option<Vec<usize>> {
        let count =
            |item: &Self| if let Self::Word(word) = item { word.trim_end_matches('L').parse().ok() } else { None };
        self.items()?.iter().map(count).collect()
    }
}
