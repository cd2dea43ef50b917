//! What launches have found and printed.

use devpick_core::kernel::{Check, Finding};
use devpick_core::{Error, ErrorKind, Result};
use std::collections::HashMap;

/// Races are between pairs of lines, so a large kernel could have millions.
const MOST_FINDINGS: usize = 100;

/// What makes two findings the same one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub kernel: u64,
    pub check: Check,
    pub place: Place,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    /// From one byte of the source to another.
    Span(usize, usize),
    /// Those of a race's two accesses, so that `x[0] += 1` is one finding.
    Lines { region: usize, lines: [devpick_wgsl::Line; 2] },
}

/// The findings and the output of any number of launches. A bug that happens again is counted.
#[derive(Default)]
pub struct Report {
    /// What `debugPrintf` printed, a call to a line.
    pub printed: Vec<String>,
    findings: Vec<Finding>,
    /// An index into `findings`.
    seen: HashMap<Key, usize>,
    /// The names of the kernels that have findings.
    kernels: Vec<String>,
    has_more: bool,
}

impl Report {
    /// Fails with [`ErrorKind::Check`] if anything was found. Otherwise it gives `outcome`, which is how the launches ended.
    pub fn conclude<T>(self, outcome: Result<T>) -> Result<T> {
        let (count, kernels) = (self.findings.len(), self.kernels.join("`, `"));
        let heading = match count {
            0 => return outcome,
            1 => format!("found a bug in `{kernels}`"),
            _ if self.has_more => format!("found more than {count} bugs in `{kernels}`"),
            _ => format!("found {count} bugs in `{kernels}`"),
        };
        let findings = self.findings.iter().map(Finding::to_string);
        let ending = outcome.err().map(|error| format!("error: {error}"));
        let message = [heading].into_iter().chain(findings).chain(ending).collect::<Vec<_>>().join("\n\n");
        Err(Error::new(ErrorKind::Check, message).with_findings(self.findings))
    }

    /// Counts a finding that is listed. True if it is new, and there is room to [add](Self::add) it.
    pub(crate) fn count_or_admit(&mut self, key: Key) -> bool {
        if let Some(&index) = self.seen.get(&key) {
            self.findings[index].count += 1;
            return false;
        }
        self.has_more = self.findings.len() == MOST_FINDINGS;
        !self.has_more
    }

    pub(crate) fn add(&mut self, key: Key, kernel: &str, finding: Finding) {
        self.seen.insert(key, self.findings.len());
        self.findings.push(finding);
        if !self.kernels.iter().any(|name| name == kernel) {
            self.kernels.push(kernel.into());
        }
    }
}
