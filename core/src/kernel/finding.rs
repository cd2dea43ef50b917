//! The bugs that checking a launch can find.

use crate::text::{self, keywords};
use serde::{Deserialize, Serialize};
use std::fmt;

keywords! {
    /// A kind of bug in a kernel, which the mock and `DEVPICK_CHECK` look for.
    pub enum Check ("a check") {
        /// An index past the end of an array, a vector or a matrix.
        OutOfBounds = "out-of-bounds",
        /// Two invocations reach the same memory in no fixed order, and one of them writes.
        Race = "race",
        /// A barrier that only part of a workgroup reaches.
        Barrier = "barrier",
        /// An `assert` whose condition is false.
        Assertion = "assertion",
        /// The first NaN or infinity that a launch makes. This one is off until it is asked for.
        Nan = "nan",
    }
}

/// One bug in a kernel. It is displayed as a compiler's error is, with an excerpt of the source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// The check that found it.
    pub kind: Check,
    /// The kernel's file, or `wgsl` if it came from none.
    pub file: String,
    /// The line, counted from 1. For a race, that of the access which comes later in the source.
    pub line: usize,
    /// What happened the first time, on one line.
    pub message: String,
    /// How many times it happened.
    pub count: u64,
    /// The source lines concerned, with the places in them marked.
    pub excerpt: String,
}

impl Finding {
    /// A bug that was seen once. Control characters in the texts are made harmless.
    pub fn new(kind: Check, file: &str, line: usize, message: &str, excerpt: &str) -> Self {
        let [file, message, excerpt] = [file, message, excerpt].map(text::message);
        Self { kind, file, line, message, count: 1, excerpt }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "error[{}]: {}\n{}", self.kind, self.message, self.excerpt)?;
        if self.count > 1 {
            let gutter = self.excerpt.bytes().take_while(|&byte| byte == b' ').count();
            write!(f, "\n{:gutter$}= this happened {} times", "", self.count)?;
        }
        Ok(())
    }
}
