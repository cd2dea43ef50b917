//! A kernel's text, and the errors and findings that quote it.

use codespan_reporting::diagnostic::{Diagnostic, Label};
use codespan_reporting::files::{Files, SimpleFile};
use codespan_reporting::term::{Config, emit_into_string};
use devpick_core::kernel::{Check, Finding};
use devpick_core::{Error, ErrorKind, Result};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Module, Span};

pub struct Listing(SimpleFile<String, String>);

/// Valid WGSL that devpick will not run.
#[derive(Debug)]
pub struct Refusal {
    pub message: String,
    pub span: Span,
    /// The check that a launch would fail, if it is refused for a bug.
    pub check: Option<Check>,
}

impl Refusal {
    pub fn new(message: impl Into<String>, span: Span) -> Self {
        Self { message: message.into(), span, check: None }
    }
}

impl Listing {
    pub fn new(path: String, text: String) -> Self {
        Self(SimpleFile::new(path, text))
    }

    pub fn text(&self) -> &str {
        self.0.source()
    }

    /// `written` is the user's part of the text.
    pub fn parse(&self, written: &str) -> Result<Module> {
        naga::front::wgsl::parse_str(self.text()).map_err(|error| {
            // An unfinished source runs on into what was appended, and is better explained without it.
            let overran =
                error.location(self.text()).is_some_and(|at| (at.offset + at.length) as usize > written.len());
            rendered(&match overran.then(|| naga::front::wgsl::parse_str(written)) {
                Some(Err(error)) => error.emit_to_string_with_path(written, self.0.name()),
                _ => error.emit_to_string_with_path(self.text(), self.0.name()),
            })
        })
    }

    pub fn validate(&self, module: &Module) -> Result<ModuleInfo> {
        // Lowering refuses what devpick lacks, and only in the entry point that is used.
        let validated = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(module);
        validated.map_err(|error| rendered(&error.emit_to_string_with_path(self.text(), self.0.name())))
    }

    pub fn refuse(&self, Refusal { message, span, check }: Refusal) -> Error {
        let marks = [(span, String::new())];
        let findings = check.map(|check| self.finding(check, &message, &marks));
        rendered(&format!("{message}\n{}", self.excerpt(&marks))).with_findings(Vec::from_iter(findings))
    }

    /// The first mark is where it is said to be.
    pub fn finding(&self, check: Check, message: &str, marks: &[(Span, String)]) -> Finding {
        Finding::new(check, self.0.name(), self.line(marks[0].0), message, &self.excerpt(marks))
    }

    pub fn line(&self, span: Span) -> usize {
        self.0.line_index((), span.to_range().unwrap_or_default().start).map_or(0, |index| index + 1)
    }

    pub fn excerpt(&self, marks: &[(Span, String)]) -> String {
        let label = |(index, (span, words)): (usize, &(Span, String))| {
            let label = if index == 0 { Label::primary } else { Label::secondary };
            Some(label((), span.to_range()?).with_message(words))
        };
        let diagnostic = Diagnostic::error().with_labels_iter(marks.iter().enumerate().filter_map(label));
        let whole = emit_into_string(&Config::default(), &self.0, &diagnostic);
        // The first line is a heading with no message.
        whole.unwrap_or_default().split_once('\n').unwrap_or_default().1.trim_end().into()
    }
}

fn rendered(diagnostic: &str) -> Error {
    Error::new(ErrorKind::Kernel, diagnostic.trim().trim_start_matches("error: "))
}
