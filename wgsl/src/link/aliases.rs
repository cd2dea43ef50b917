//! Replaces the aliases that the program names, and writes each alias out where it is used.
//!
//! In WGSL an alias is its type. naga makes a new type of it, which passes for the old one only at the top: it refuses an
//! `array<f32, 2>` for an `array<real, 2>`. So it is shown no use of one.
//!
//! An alias that could mean something else where it is used is left to naga, and then everywhere, so that it still
//! equals itself.

use super::{Declaration, Edits, Item, Names, Tokens, Unit};
use crate::tokens::is_word;
use devpick_core::kernel::{Scalar, Source};
use devpick_core::{Result, fail};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

/// The most bytes that stand for one use, which bounds how the text and its nesting grow.
const LONGEST: usize = 128;

pub struct Aliases {
    pub replaced: HashMap<Item, Scalar>,
    /// The tokens of each one's type, until that has been read.
    unread: BTreeMap<Item, Tokens>,
    /// What stands for each that is written out.
    written: BTreeMap<Item, String>,
}

impl Aliases {
    /// An alias is replaced in every module that declares one of its name.
    pub fn of(units: &[Unit], names: &Names, source: &Source) -> Result<Self> {
        let (mut replaced, mut unread, mut declared) = (HashMap::new(), BTreeMap::new(), BTreeSet::new());
        for (item, name, ty) in all(units) {
            declared.insert(name);
            if !ty.is_empty() {
                replaced.extend(source.aliases.get(name).map(|&scalar| (item, scalar)));
                unread.extend((units[item.unit].outline.word(ty.end) == ";").then_some((item, ty)));
            }
        }
        if let Some(name) = source.aliases.keys().find(|name| !declared.contains(name.as_str())) {
            let declared = if declared.is_empty() { "none".into() } else { Vec::from_iter(declared).join(", ") };
            fail!(Kernel, "the source has no `alias {name}` to replace; it has {declared}");
        }
        let mut aliases = Self { replaced, unread, written: BTreeMap::new() };
        let scopes: Vec<_> = units.iter().filter(|_| !declared.is_empty()).map(Scope::of).collect();
        all(units).for_each(|(item, ..)| aliases.read(item, units, names, &scopes));
        Ok(aliases)
    }

    /// What stands for a use of an item, if it is an alias that is written out.
    pub fn written(&self, item: Item) -> Option<&str> {
        self.written.get(&item).map(String::as_str)
    }

    pub fn replace(&self, units: &[Unit], edits: &mut [Edits]) {
        for (item, _, ty) in all(units) {
            if let Some(scalar) = self.replaced.get(&item) {
                edits[item.unit].replace(&ty, scalar.as_str());
            }
        }
    }

    /// Those that are written out, in order.
    pub fn items(&self) -> impl Iterator<Item = Item> {
        self.written.keys().copied()
    }

    fn read(&mut self, item: Item, units: &[Unit], names: &Names, scopes: &[Scope]) {
        let Some(mut ty) = self.unread.remove(&item) else { return };
        let (Unit { outline, references, .. }, mut text) = (&units[item.unit], String::new());
        if let Some(scalar) = self.replaced.get(&item) {
            (text, ty) = (format!("{} ", scalar.as_str()), 0..0);
        }
        while let Some(token) = ty.next() {
            let mut word = outline.word(token);
            // A call may need edits of its own, and each array that an override sizes is a new type.
            if is_word(word) && outline.word(token + 1) == "(" || text.len() > LONGEST {
                return;
            }
            if let Some(reference) = references.get(&token) {
                let used = reference.item;
                if used.keyword(units) == "override" {
                    return;
                }
                self.read(used, units, names, scopes);
                (word, ty.start) = (self.written(used).unwrap_or(names.spelling(used)), reference.tokens.end);
            }
            text += word;
            // An operator such as `<<` is two tokens, which must stay together.
            if outline.bytes(&(token..ty.start)).end < outline.bytes(&(ty.start..ty.start + 1)).start || ty.is_empty() {
                text.push(' ');
            }
        }
        let words = || crate::tokens::tokens(&text).map(|bytes| &text[bytes]);
        let hides = |scope: &Scope| scope.used.contains(&item) && words().any(|word| scope.locals.contains(word));
        if text.len() <= LONGEST && !scopes.iter().any(hides) {
            self.written.insert(item, text);
        }
    }
}

/// What one module refers to, and the names of its local variables.
struct Scope<'a> {
    used: HashSet<Item>,
    locals: HashSet<&'a str>,
}

impl<'a> Scope<'a> {
    fn of(Unit { outline, references, .. }: &'a Unit) -> Self {
        Self { used: references.values().map(|it| it.item).collect(), locals: outline.local_names() }
    }
}

/// Each alias, with its name and the tokens of its type.
fn all(units: &[Unit]) -> impl Iterator<Item = (Item, &str, Tokens)> {
    units.iter().enumerate().flat_map(|(unit, Unit { outline, .. })| {
        outline.declarations.iter().enumerate().filter_map(move |(index, Declaration { tokens, keyword, name })| {
            let name = name.filter(|_| outline.word(*keyword) == "alias")?;
            Some((Item { unit, index }, outline.word(name), name + 2..tokens.end - 1))
        })
    })
}
