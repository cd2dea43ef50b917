//! Finds clinfo's own lines among all else that people paste.
//!
//! `rocminfo` and many programs' logs have labels just like its own, and a device made of those would be worse than
//! none. So a run keeps to one format and ends at the first sign of another program, and one that begins as clinfo
//! does is believed before any that does not.

use super::labels::{self, Meaning};
use super::lex::{Fact, Lexer};
use super::{NAME, PLATFORM_NAME, TYPE};
use crate::paste::Line;

#[derive(Clone, Copy, PartialEq)]
enum Format {
    List,
    Raw,
    Plain,
    /// That of AMD's program, whose labels end in colons.
    Amd,
}

#[derive(Default)]
struct Run<'a> {
    lexer: Lexer<'a>,
    format: Option<Format>,
    has_heading: bool,
    /// By its heading, by the tags of `--raw`, or by the command before it.
    is_vouched_for: bool,
    /// Whether a line that is no part of a list has come since its heading.
    is_interrupted: bool,
}

/// The facts of the most credible run, and of those the fullest, since people often paste `clinfo -l` as well.
pub fn best(lines: &[Line]) -> Vec<Fact> {
    let (mut runs, mut run, mut is_after_other_command) = (Vec::new(), Run::default(), false);
    for line in lines {
        let mut start = |run: &mut _, next| runs.push(std::mem::replace(run, next));
        if let Some(command) = line.command() {
            is_after_other_command = !command.contains("clinfo");
            // One `grep` may follow another.
            if is_after_other_command || run.has_heading || !run.is_vouched_for {
                start(&mut run, Run { is_vouched_for: !is_after_other_command, ..Run::default() });
                run.lexer.ended = is_after_other_command;
            }
            continue;
        }
        let label = labels::split(&line.text).filter(|label| is_clinfos(&line.text, label));
        let format = format_shown_by(&line.text, label);
        if line.text.starts_with("Platform #0:") || matches!(label, Some((Meaning::PlatformCount, _))) {
            start(
                &mut run,
                Run { format, has_heading: true, is_vouched_for: !is_after_other_command, ..Run::default() },
            );
        } else if format.is_some_and(|format| *run.format.get_or_insert(format) != format) {
            start(&mut run, Run { format, ..Run::default() });
            run.lexer.ended = is_after_other_command;
        }
        run.is_vouched_for |= format == Some(Format::Raw) && line.text.starts_with('[') && !is_after_other_command;
        run.read(line, label);
    }
    let runs = runs.into_iter().chain([run]).map(|run| (run.is_vouched_for, run.lexer.facts));
    let runs = runs.chain(raw_list(lines).map(|facts| (true, facts))).filter(|(_, facts)| !facts.is_empty());
    runs.rev().max_by_key(|(is_vouched_for, facts)| (*is_vouched_for, facts.len())).unwrap_or_default().1
}

impl<'a> Run<'a> {
    fn read(&mut self, line: &'a Line, label: Option<(Meaning, &'a str)>) {
        // AMD's program gives up at its first error, even if that is only `CL_DEVICE_NOT_FOUND`.
        if let Some(code) = line.text.strip_prefix("ERROR: clGetDeviceIDs").filter(|_| !self.lexer.ended) {
            self.lexer.facts.extend((code == "(-1)" && self.has_heading).then_some(Fact::DeviceCount(0)));
            self.lexer.ended = true;
        }
        match self.format {
            _ if self.lexer.ended => {}
            // Past a driver's warning or a person's remark, only the list's own drawing shows that it goes on.
            Some(Format::List) if (self.is_interrupted || !self.is_vouched_for) && line.text.starts_with("Device") => {
                self.lexer.ended = true
            }
            Some(Format::List) => self.is_interrupted |= self.lexer.listed(&line.text).is_none(),
            Some(Format::Raw) if label.is_some() && !line.text.starts_with('#') => {}
            _ => self.lexer.line(line, label),
        }
    }
}

/// The format of a line that names or counts platforms or devices.
fn format_shown_by(text: &str, label: Option<(Meaning, &str)>) -> Option<Format> {
    match label {
        _ if text.starts_with("Platform #") || text.contains("-- Device #") => Some(Format::List),
        None => text.split(' ').take(3).any(|word| [NAME, PLATFORM_NAME].contains(&word)).then_some(Format::Raw),
        Some((Meaning::PlatformCount | Meaning::One(NAME | TYPE | PLATFORM_NAME), value)) => Some(match text {
            _ if text.starts_with('#') => Format::Raw,
            _ if has_colon(text, value) => Format::Amd,
            _ => Format::Plain,
        }),
        Some(_) => None,
    }
}

fn has_colon(text: &str, value: &str) -> bool {
    text[..text.len() - value.len()].trim_end().ends_with(':')
}

fn is_clinfos(text: &str, &(meaning, value): &(Meaning, &str)) -> bool {
    match meaning {
        // Only AMD's program has colons. It spells the type out, which `rocminfo` does not, and says just `Name:`.
        Meaning::One(TYPE) if has_colon(text, value) => {
            value.is_empty() || value.to_ascii_uppercase().starts_with("CL_")
        }
        Meaning::One(NAME) if has_colon(text, value) => false,
        // The rest of a longer label, as in `PLATFORM NAME & VENDOR`.
        _ => !value.starts_with(['&', '/', '=']),
    }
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
