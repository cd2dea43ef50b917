//! The text that naga reads, the files that its pieces came from, and the errors and findings that quote those.

use crate::limits;
use crate::link::Labels;
use codespan_reporting::diagnostic::{Diagnostic, Label};
use codespan_reporting::files::SimpleFiles;
use codespan_reporting::term::{Config, emit_into_string};
use devpick_core::kernel::{Check, Finding};
use devpick_core::{Error, ErrorKind, Result};
use naga::valid::{Capabilities, ExpressionError, ModuleInfo, ValidationFlags, Validator};
use naga::{Module, Span, common::wgsl::TypeContext, proc::TypeResolution};
use std::{ops::Range, sync::Arc};

#[derive(Clone)]
pub struct File {
    pub name: String,
    pub text: Arc<str>,
    /// Whether devpick supplied it, so that a user would learn nothing from its lines.
    pub is_built_in: bool,
}

/// Every span in naga's module and in our IR is one of `text`.
#[derive(Default)]
pub struct Listing {
    text: String,
    pieces: Vec<Piece>,
    files: Vec<(File, Vec<usize>)>,
    /// The file that pieces are being taken from.
    current: usize,
    pub labels: Labels,
}

struct Piece {
    /// Where it starts in the linked text.
    start: usize,
    file: usize,
    original: Range<usize>,
    /// Whether it is the original, or only stands for that.
    is_verbatim: bool,
}

/// A line of a kernel or of a module that it imports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Line {
    /// The file, where the kernel's own is 0.
    pub file: usize,
    /// From 1.
    pub number: usize,
}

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
    /// Goes on with pieces of another file. Files are first opened in the order of their indices.
    pub fn open(&mut self, index: usize, file: &File) {
        if index == self.files.len() {
            self.files.push((file.clone(), codespan_reporting::files::line_starts(&file.text).collect()));
        }
        self.current = index;
        // The last file may have ended in a comment.
        self.text.push('\n');
    }

    pub fn copy(&mut self, original: Range<usize>) {
        let start = self.text.len();
        self.text += &self.files[self.current].0.text[original.clone()];
        self.pieces.push(Piece { start, file: self.current, original, is_verbatim: true });
    }

    pub fn substitute(&mut self, original: Range<usize>, text: &str) {
        self.pieces.push(Piece { start: self.text.len(), file: self.current, original, is_verbatim: false });
        self.text += text;
    }

    pub fn check_expansion(&self) -> Result<()> {
        limits::check_expansion(&self.text).map_err(|(at, message)| {
            let line = self.line(Span::from(at..at + 1));
            Error::new(ErrorKind::Kernel, format_args!("{}: line {}: {message}", self.file_name(line), line.number))
        })
    }

    pub fn parse(&self) -> Result<Module> {
        let mut module = naga::front::wgsl::parse_str(&self.text).map_err(|error| {
            let notes = error.notes().chain(way_round(error.message()));
            self.error(error.message(), error.labels(), notes.map(|note| format!("note: {note}")))
        })?;
        self.labels.restore(&mut module);
        Ok(module)
    }

    pub fn validate(&self, module: &Module) -> Result<ModuleInfo> {
        // Lowering refuses what devpick lacks, and only in the entry point that is used.
        Validator::new(ValidationFlags::all(), Capabilities::all()).validate(module).map_err(|error| {
            let causes = std::iter::successors(std::error::Error::source(error.as_inner()), |cause| cause.source());
            let marks = error.spans().map(|(span, words)| (*span, words.as_str()));
            self.error(&error.as_inner().to_string(), marks, causes.map(|cause| explain(cause, module)))
        })
    }

    pub fn refuse(&self, Refusal { message, span, check }: Refusal) -> Error {
        let marks = [(span, String::new())];
        let findings = check.map(|check| self.finding(check, &message, &marks));
        rendered(&format!("{message}\n{}", self.excerpt(&marks))).with_findings(Vec::from_iter(findings))
    }

    /// The first mark is where it is said to be.
    pub fn finding(&self, check: Check, message: &str, marks: &[(Span, String)]) -> Finding {
        let line = self.line(marks[0].0);
        Finding::new(check, self.file_name(line), line.number, message, &self.excerpt(marks))
    }

    /// What the user wrote there.
    pub fn text(&self, span: Span) -> &str {
        self.locate(span).map_or("", |(file, bytes)| &self.files[file].0.text[bytes])
    }

    /// The part of a span that precedes its first brace or line break.
    pub fn heading(&self, span: Span) -> Span {
        let bytes = span.to_range().unwrap_or_default();
        let heading = self.text[bytes.clone()].split(['{', '\n']).next().unwrap_or_default().trim_end();
        Span::from(bytes.start..bytes.start + heading.len())
    }

    pub fn line(&self, span: Span) -> Line {
        let (file, bytes) = self.locate(span).unwrap_or_default();
        Line { file, number: self.files[file].1.partition_point(|&start| start <= bytes.start) }
    }

    pub fn file_name(&self, line: Line) -> &str {
        &self.files[line.file].0.name
    }

    pub fn is_built_in(&self, span: Span) -> bool {
        self.locate(span).is_none_or(|(file, _)| self.files[file].0.is_built_in)
    }

    pub fn excerpt(&self, marks: &[(Span, String)]) -> String {
        let label = |(index, (span, words)): (usize, &(Span, String))| {
            let label = if index == 0 { Label::primary } else { Label::secondary };
            self.locate(*span).map(|(file, bytes)| label(file, bytes).with_message(words))
        };
        let whole = self.render(&Diagnostic::error().with_labels_iter(marks.iter().enumerate().filter_map(label)));
        // The first line is a heading with no message.
        whole.split_once('\n').unwrap_or_default().1.trim_end().into()
    }

    fn error<'a>(
        &self,
        message: &str,
        marks: impl Iterator<Item = (Span, &'a str)>,
        notes: impl Iterator<Item = String>,
    ) -> Error {
        let label = |(span, words): (Span, &str)| {
            let (file, bytes) = self.locate(span).filter(|_| !self.is_built_in(span))?;
            Some(Label::primary(file, bytes).with_message(self.labels.translate(words)))
        };
        let diagnostic = Diagnostic::error()
            .with_message(self.labels.translate(message))
            .with_labels_iter(marks.filter_map(label))
            .with_notes_iter(notes.map(|note| self.labels.translate(&note)));
        rendered(&self.render(&diagnostic))
    }

    fn render(&self, diagnostic: &Diagnostic<usize>) -> String {
        render(self.files.iter().map(|(file, _)| file), diagnostic)
    }

    /// The file that a span starts in, and its bytes there.
    fn locate(&self, span: Span) -> Option<(usize, Range<usize>)> {
        let Range { start, end } = span.to_range()?;
        let first = &self.pieces[self.pieces.partition_point(|piece| piece.start <= start).saturating_sub(1)];
        let last = &self.pieces[self.pieces.partition_point(|piece| piece.start < end).saturating_sub(1)];
        let within = |piece: &Piece, at: usize| {
            let offset = piece.original.start + at.saturating_sub(piece.start);
            piece.is_verbatim.then_some(offset.min(piece.original.end))
        };
        let start = within(first, start).unwrap_or(first.original.start);
        let end = if last.file == first.file { within(last, end).unwrap_or(last.original.end) } else { start };
        Some((first.file, start..end.max(start)))
    }
}

/// What to write in place of valid WGSL that naga refuses.
fn way_round(message: &str) -> Option<&'static str> {
    if message.contains("array constructor exceeds") {
        Some(
            "that is naga's limit. A longer table must be a `const` of numbers, vectors or matrices at module scope; or nest arrays, or use a buffer",
        )
    } else if message.contains("Not implemented as constant expression") {
        Some("naga cannot compute this ahead of time: compute it in a `let`, or write out its value")
    } else {
        None
    }
}

/// naga words the commonest mistake in a kernel of two precisions as a dump of its own types.
fn explain(cause: &(dyn std::error::Error + 'static), module: &Module) -> String {
    let Some(ExpressionError::InvalidBinaryOperandTypes { lhs_type, rhs_type, .. }) = cause.downcast_ref() else {
        return cause.to_string();
    };
    let [left, right] =
        [lhs_type, rhs_type].map(|ty| module.to_ctx().type_resolution_to_string(&TypeResolution::Value(ty.clone())));
    format!("this operator cannot take `{left}` and `{right}`")
}

/// An error about one file, before there is a listing.
pub fn error_at(file: &File, bytes: Range<usize>, message: &str) -> Error {
    rendered(&render([file], &Diagnostic::error().with_message(message).with_label(Label::primary(0, bytes))))
}

fn render<'a>(files: impl IntoIterator<Item = &'a File>, diagnostic: &Diagnostic<usize>) -> String {
    let mut database = SimpleFiles::new();
    files.into_iter().for_each(|file| _ = database.add(&file.name, &*file.text));
    emit_into_string(&Config::default(), &database, diagnostic).unwrap_or_else(|_| diagnostic.message.clone())
}

fn rendered(diagnostic: &str) -> Error {
    Error::new(ErrorKind::Kernel, diagnostic.trim().trim_start_matches("error: "))
}
