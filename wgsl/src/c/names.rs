//! Identifiers that are safe in any C dialect.

use std::collections::HashMap;

/// A user's name keeps only its ASCII letters and digits, and ends in `_`. No keyword, macro or library function is
/// spelt so, nor is any name that the emitter makes up, so there is no list of reserved words to fall behind.
#[derive(Default)]
pub struct Names {
    taken: HashMap<String, usize>,
    temporaries: usize,
}

impl Names {
    pub fn unique(&mut self, wanted: &str) -> String {
        let words = wanted.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut base = words.collect::<Vec<_>>().join("_");
        base.truncate(40);
        if !base.starts_with(|c: char| c.is_ascii_alphabetic()) {
            base.insert(0, 'v');
        }
        let mut name = format!("{}_", base.trim_end_matches('_'));
        while let Some(copies) = self.taken.get_mut(&name) {
            *copies += 1;
            name = format!("{name}{copies}_");
        }
        self.taken.insert(name.clone(), 1);
        name
    }

    pub fn temporary(&mut self) -> String {
        self.temporaries += 1;
        format!("t{}", self.temporaries)
    }
}
