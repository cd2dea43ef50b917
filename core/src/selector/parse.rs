//! From text to a [`Selector`].

use super::{Alternative, Selector, Term, Test};
use crate::text::{self, Bytes};
use crate::{Backend, Result, fail};

const MAX_LENGTH: usize = 4096;

pub fn selector(source: &str) -> Result<Selector> {
    if source.len() > MAX_LENGTH {
        fail!(Input, "the selector has {} bytes, and the limit is {MAX_LENGTH}", source.len());
    }
    let text = text::one_line(source);
    let alternatives = split(&text, ';').map(alternative).collect::<Result<Vec<_>>>();
    let mut alternatives = alternatives.map_err(|error| error.about(format_args!("selector `{text}`")))?;
    // A stray separator must not turn a demand into a quiet fallback.
    alternatives.retain(|alternative| !alternative.terms.is_empty());
    Ok(if alternatives.is_empty() { Selector::default() } else { Selector { text, alternatives } })
}

fn alternative(text: &str) -> Result<Alternative> {
    Ok(Alternative { text: text.into(), terms: split(text, ',').map(term).collect::<Result<_>>()? })
}

/// The non-empty parts between separators that lie outside quotes and closed brackets.
fn split(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut parts = Vec::new();
    let (mut start, mut protected_until) = (0, 0);
    for (index, c) in text.char_indices() {
        match c {
            _ if index < protected_until => {}
            '"' | '(' => {
                let closer = if c == '(' { ')' } else { '"' };
                protected_until = text[index + 1..].find(closer).map_or(0, |distance| index + distance + 2);
            }
            _ if c == separator => {
                parts.push(&text[start..index]);
                start = index + 1;
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts.into_iter().map(str::trim).filter(|part| !part.is_empty())
}

fn term(text: &str) -> Result<Term> {
    let body = text.trim_start_matches(['!', ' ']);
    if body.is_empty() {
        fail!(Input, "`!` must be followed by a term");
    }
    let negated = text[..text.len() - body.len()].matches('!').count() % 2 == 1;
    Ok(Term { text: text.into(), negated, test: test(&body.to_lowercase())? })
}

fn test(text: &str) -> Result<Test> {
    if let Some(comparison) =
        text.strip_prefix("memory").map(str::trim).filter(|rest| rest.starts_with(['<', '>', '=']))
    {
        return match comparison.strip_prefix(">=").and_then(Bytes::parse) {
            Some(Bytes(bytes)) => Ok(Test::MemoryAtLeast(bytes)),
            None => fail!(Input, "`{text}` is not a memory size such as memory>=4GiB"),
        };
    }
    if let Some((field, value)) = text.split_once('=') {
        let value = || unquote(value.trim(), text);
        match field.trim() {
            "name" => return Ok(Test::Name(value()?)),
            "vendor" => return Ok(Test::Vendor(value()?)),
            "platform" => return Ok(Test::Platform(value()?)),
            "backend" if let Ok(backend) = value().and_then(|name| Backend::from_name(&name)) => {
                return Ok(Test::Backend(backend));
            }
            "id" => return Ok(Test::Id(value()?)),
            "pci" => return Ok(Test::Pci(value()?.parse()?)),
            "uuid" => return uuid_prefix(&value()?),
            _ => {}
        }
    }
    if let Some((Ok(backend), index)) = text.split_once(':').map(|(backend, index)| (backend.parse(), index.trim())) {
        return Ok(match (backend, index.parse()) {
            (Backend::OpenCl, Ok(platform)) => Test::OpenClPlatform(platform),
            _ => Test::Position(text.parse()?),
        });
    }
    Ok(match (text, text.parse(), text.parse()) {
        ("auto", ..) => Test::Auto,
        ("f64", ..) => Test::F64,
        ("f16", ..) => Test::F16,
        ("display", ..) => Test::Display,
        (_, Ok(class), _) => Test::Class(class),
        (_, _, Ok(backend)) => Test::Backend(backend),
        _ => Test::Fragment(unquote(text, text)?),
    })
}

fn unquote(value: &str, term: &str) -> Result<String> {
    let inner = match value.strip_prefix('"') {
        Some(rest) if !rest.contains('"') => fail!(Input, "the quote in `{term}` is not closed"),
        Some(rest) => rest.strip_suffix('"').unwrap_or(value),
        None => value,
    };
    if inner.trim().is_empty() {
        fail!(Input, "`{term}` has no value");
    }
    Ok(inner.trim().into())
}

fn uuid_prefix(value: &str) -> Result<Test> {
    let digits = crate::Uuid::digits_in(value);
    if !(1..=32).contains(&digits.len()) || !digits.chars().all(|c| c.is_ascii_hexdigit()) {
        fail!(Input, "`{value}` is not a UUID or the start of one");
    }
    Ok(Test::Uuid(digits))
}
