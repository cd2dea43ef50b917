//! Results to stdout and all else to stderr, in colour only where that is wanted.

use anstyle::{AnsiColor, Style};
use devpick::{Error, ErrorKind, Problem, Result};
use devpick_core::text::printable;
use std::fmt::Display;
use std::io::{self, Write};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

/// Any text, made harmless and then styled.
pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", printable(&text.to_string()))
}

/// Writes a result whose foreign parts have been through [`paint`] or a table. A reader that has left is no failure.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::new(ErrorKind::Input, format_args!("cannot write to stdout: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn print_json(value: &serde_json::Value) -> Result<()> {
    print(&format!("{value:#}\n"))
}

/// Writes to stderr just as it is.
pub fn prompt(text: impl Display) {
    // With stderr gone there is nowhere left to complain.
    let _ = write!(anstream::stderr(), "{text}");
}

pub fn note(message: impl Display) {
    remark(WARNING, "note", message);
}

pub fn error(message: impl Display) {
    remark(BAD, "error", message);
}

fn remark(style: Style, label: &str, message: impl Display) {
    prompt(format!("{}: {}\n", paint(style, label), paint(PLAIN, message)));
}

/// Why drivers or devices are missing, each with its remedy.
pub fn problems(problems: &[Problem]) -> String {
    let describe = |problem: &Problem| {
        let remedy = problem.remedy.iter().map(|remedy| format!("  {}\n", paint(PLAIN, remedy))).collect::<String>();
        format!("\n{}: {}\n{remedy}", paint(WARNING, problem.backend), paint(PLAIN, &problem.message))
    };
    problems.iter().map(describe).collect()
}

/// A time in the unit that suits it.
pub fn duration(seconds: f64) -> String {
    match seconds {
        ..1e-3 => format!("{:.1} µs", seconds * 1e6),
        ..1.0 => format!("{:.2} ms", seconds * 1e3),
        _ => format!("{seconds:.2} s"),
    }
}
