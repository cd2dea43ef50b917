//! Finds clinfo's own lines among all else that people paste.
//!
//! `rocminfo` and many programs' logs have labels just like its own, and a device made of those would be worse than
//! none. So a run ends at the first sign of another program, and one that begins as clinfo does is believed before
//! any that does not.

use super::labels::{self, Meaning};
use super::lex::{Fact, Lexer};
use super::{NAME, TYPE};
use crate::paste::Line;

/// The facts of the most credible run, and of those the fullest, since people often paste `clinfo -l` as well.
pub fn best(lines: &[Line]) -> Vec<Fact> {
    let (mut runs, mut run) = (Vec::new(), Run::default());
    for line in lines {
        let label = labels::split(&line.text).filter(|label| is_clinfos(&line.text, label));
        let (is_list, command) = (line.text.starts_with("Platform #0:"), command_in(&line.text));
        let is_heading = is_list || matches!(label, Some((Meaning::PlatformCount, _)));
        // One `grep` may follow another.
        let is_called = command.is_some_and(|command| command.contains("clinfo"));
        if is_heading || is_called && (run.has_heading || run.lexer.ended || !run.is_vouched_for) {
            let next = Run { is_list, has_heading: is_heading, is_vouched_for: true, ..Run::default() };
            runs.push(std::mem::replace(&mut run, next));
        }
        // AMD's program gives up at its first error.
        run.lexer.ended |= command.is_some() && !is_called || line.text.starts_with("ERROR: clGetDeviceIDs");
        match label {
            _ if run.lexer.ended => {}
            // No clinfo prints this.
            _ if !run.is_vouched_for && line.text.to_ascii_lowercase().starts_with("device name:") => {}
            _ if run.is_list => _ = run.lexer.listed(&line.text),
            Some((Meaning::One(NAME | TYPE), value)) if !run.is_in_style(has_colon(&line.text, value)) => {
                run.lexer.ended = true
            }
            _ => {
                run.colons = run.colons.or(label.filter(|_| is_heading).map(|(_, value)| has_colon(&line.text, value)));
                run.lexer.line(line, label);
            }
        }
    }
    let runs = runs.into_iter().chain([run]).map(|run| (run.is_vouched_for, run.lexer.facts));
    let runs = runs.chain(raw_list(lines).map(|facts| (true, facts))).filter(|(_, facts)| !facts.is_empty());
    runs.rev().max_by_key(|(is_vouched_for, facts)| (*is_vouched_for, facts.len())).unwrap_or_default().1
}

#[derive(Default)]
struct Run<'a> {
    lexer: Lexer<'a>,
    /// As from `clinfo -l`, which prints nothing but its list.
    is_list: bool,
    has_heading: bool,
    /// By its heading, or by the command before it.
    is_vouched_for: bool,
    /// Whether its heading's label ends in a colon, as all do in AMD's program and none in the other.
    colons: Option<bool>,
}

impl Run<'_> {
    fn is_in_style(&self, has_colon: bool) -> bool {
        self.colons.is_none_or(|colons| colons == has_colon)
    }
}

fn has_colon(text: &str, value: &str) -> bool {
    text[..text.len() - value.len()].trim_end().ends_with(':')
}

fn is_clinfos(text: &str, &(meaning, value): &(Meaning, &str)) -> bool {
    match meaning {
        // Only AMD's program puts a colon there, and it spells the constant out, which `rocminfo` does not.
        Meaning::One(TYPE) if has_colon(text, value) => {
            value.is_empty() || value.to_ascii_uppercase().starts_with("CL_")
        }
        // The rest of a longer label, as in `PLATFORM NAME & VENDOR`.
        _ => !value.starts_with(['&', '/', '=']),
    }
}

/// What follows a shell's prompt.
fn command_in(text: &str) -> Option<&str> {
    let (prompt, command) = text.split_once(['$', '#', '%', '❯'])?;
    let is_prompt = prompt.is_empty() || prompt.contains('@') && prompt.split(' ').count() <= 3;
    command.strip_prefix(' ').filter(|_| is_prompt)
}

/// `clinfo -l --raw`: `0: platform`, then `0.0: device`. So little marks it that the numbers must count up.
fn raw_list(lines: &[Line]) -> Option<Vec<Fact>> {
    let (mut facts, mut platforms, mut devices) = (Vec::new(), 0, 0);
    for (place, name) in lines.iter().filter_map(|line| line.text.split_once(": ")) {
        if place.parse() == Ok(platforms) {
            facts.push(Fact::Listed(name.into()));
            (platforms, devices) = (platforms + 1, 0);
        } else if platforms > 0u32 && place == format!("{}.{devices}", platforms - 1) {
            facts.extend([Fact::Device(devices), Fact::Value(NAME, name.into())]);
            devices += 1;
        }
    }
    (facts.len() > platforms as usize).then_some(facts)
}
