//! Changes to one module's tokens, which are made as it is copied into the linked text.

use super::outline::{Outline, Tokens};
use crate::listing::Listing;
use std::collections::BTreeMap;
use std::ops::Range;

/// What can happen at the gap before a token, in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    AfterPrevious,
    Before,
    Instead,
}

/// By the token at which each is made: its text, and the token at which the original goes on.
#[derive(Default)]
pub struct Edits(BTreeMap<(usize, Place), (String, usize)>);

impl Edits {
    /// This supersedes the edits within `tokens`.
    pub fn replace(&mut self, tokens: &Tokens, text: impl Into<String>) {
        let within = (tokens.start, Place::Before)..=(tokens.end, Place::AfterPrevious);
        self.0.extract_if(within, |_, _| true).for_each(drop);
        self.0.insert((tokens.start, Place::Instead), (text.into(), tokens.end));
    }

    /// This goes around the edits within `tokens`.
    pub fn wrap(&mut self, tokens: &Tokens, before: &str, after: &str) {
        self.0.entry((tokens.start, Place::Before)).or_default().0.insert_str(0, before);
        self.0.entry((tokens.end, Place::AfterPrevious)).or_default().0.push_str(after);
    }

    /// Appends `bytes` of the listing's last file, which hold `tokens`.
    pub fn copy(&self, outline: &Outline, tokens: Tokens, bytes: Range<usize>, listing: &mut Listing) {
        let mut copied = bytes.start;
        let within = (tokens.start, Place::Before)..=(tokens.end, Place::AfterPrevious);
        for (&(token, place), (text, end)) in (!tokens.is_empty()).then(|| self.0.range(within)).into_iter().flatten() {
            let empty = |at: usize| at..at;
            let original = match place {
                Place::AfterPrevious => empty(outline.bytes(&(token - 1..token)).end),
                Place::Before => empty(outline.bytes(&(token..token + 1)).start),
                Place::Instead => outline.bytes(&(token..*end)),
            };
            listing.copy(copied..original.start);
            copied = original.end;
            listing.substitute(original, text);
        }
        listing.copy(copied..bytes.end);
    }
}
