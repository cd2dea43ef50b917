//! Finds a JSON document among other text, and closes one that is cut off.

use crate::paste::Line;
use devpick_core::{Backend, Error, ErrorKind, Inventory, Problem, Result};
use serde_json::Value;

/// How many brackets are open between two devices of a recording.
const BETWEEN_DEVICES: usize = 4;

/// A document, from its opening brace to its closing one or to the end of the input.
pub struct Json {
    text: String,
    pub cut_off: bool,
}

pub fn find(lines: &[Line]) -> Option<Json> {
    let opens = |(index, line): (usize, &Line)| {
        let next = lines.get(index + 1).map_or("", |line| &line.text);
        let (brace, _) = line.text.match_indices('{').find(|(brace, _)| {
            let rest = line.text[brace + 1..].trim_start();
            let rest = if rest.is_empty() { next } else { rest };
            ["\"format\"", "\"platforms\"", "\"devices\"", "\"problems\""].iter().any(|key| rest.starts_with(key))
        })?;
        Some((index, brace))
    };
    let lines_of_json = |from: usize| lines[from..].iter().map(|line| line.text.as_str()).filter(|line| is_json(line));
    let (index, brace) = lines.iter().enumerate().find_map(opens).or_else(|| {
        let keyed = lines.iter().any(|line| line.text.starts_with("\"platforms\""));
        Some((lines.iter().position(|line| keyed && line.text == "{")?, 0))
    })?;
    let mut text =
        [&lines[index].text[brace..]].into_iter().chain(lines_of_json(index + 1)).collect::<Vec<_>>().join("\n");
    let mut end = None;
    scan(&text, |at, _, open| end = open.is_empty().then_some(at + 1));
    text.truncate(end.unwrap_or(text.len()));
    Some(Json { text, cut_off: end.is_none() })
}

/// Tells a line of JSON from a driver's message, which may begin with `[tag]`.
fn is_json(line: &str) -> bool {
    let rest = line.trim_start_matches(['[', ']', '{', '}', ',', ':', ' ']);
    rest.is_empty()
        || rest.starts_with('"')
        || serde_json::from_str::<Value>(&format!("[{}]", rest.trim_end_matches([',', ']', '}', ' ']))).is_ok()
}

/// Visits each bracket and comma outside strings, with the closers then owed, until the document ends.
/// Returns those still owed.
fn scan(text: &str, mut visit: impl FnMut(usize, u8, &[u8])) -> Vec<u8> {
    let (mut owed, mut quoted, mut escaped) = (Vec::new(), false, false);
    for (at, byte) in text.bytes().enumerate() {
        if quoted {
            quoted = escaped || byte != b'"';
            escaped = !escaped && byte == b'\\';
            continue;
        }
        match byte {
            b'{' => owed.push(b'}'),
            b'[' => owed.push(b']'),
            b'}' | b']' => drop(owed.pop()),
            b',' => {}
            _ => {
                quoted = byte == b'"';
                continue;
            }
        }
        visit(at, byte, &owed);
        if owed.is_empty() {
            break;
        }
    }
    owed
}

impl Json {
    /// Whether devpick, not clinfo, wrote it.
    pub fn is_recording(&self) -> bool {
        self.text.contains("\"format\"")
    }

    /// Reads devpick's own JSON, up to its last whole device.
    pub fn recording(&self) -> Result<Inventory> {
        let text = self.closed(|byte, owed| byte == b'}' && owed.len() <= BETWEEN_DEVICES);
        let (platforms, mut problems) = Inventory::from_json(&text)?.into_parts();
        if self.cut_off {
            let backend = platforms.last().map_or(Backend::OpenCl, |platform| platform.backend);
            problems.push(Problem::new(backend, "the recording is cut off, so devices may be missing"));
        }
        Ok(Inventory::new(platforms, problems))
    }

    /// The document, up to its last whole member.
    pub fn value(&self) -> Result<Value> {
        serde_json::from_str(&self.closed(|byte, owed| byte == b'}' || byte == b',' && owed.last() == Some(&b'}')))
            .map_err(|error| {
                Error::new(ErrorKind::Input, format_args!("not a devpick inventory or the JSON of clinfo: {error}"))
            })
    }

    fn closed(&self, may_end: impl Fn(u8, &[u8]) -> bool) -> String {
        let mut end = None;
        scan(&self.text, |at, byte, owed| {
            if may_end(byte, owed) {
                end = Some(at + usize::from(byte != b','));
            }
        });
        let Some(end) = end else { return self.text.clone() };
        let kept = &self.text[..end];
        kept.chars().chain(scan(kept, |_, _, _| {}).into_iter().rev().map(char::from)).collect()
    }
}
