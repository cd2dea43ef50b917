//! A name for each declaration that is right in the one scope which all modules come to share.
//!
//! A declaration keeps its own unless that would capture or be captured: another has it already, some module means a
//! built-in by it, or it is used under another name where a local variable has this one. Names mean nothing once naga
//! has parsed the text, so each then gets its own back, as its label. Where several have one name, that goes only to the
//! one which the kernel's own file means by it.

use super::resolve::{Item, Unit};
use crate::inference::WRITTEN_NAMES;
use crate::tokens::is_in_word;
use naga::Module;
use std::collections::{HashMap, HashSet};

/// The words between the brackets of `var<…>`, which are no paths.
const SPACES_AND_ACCESS: [&str; 9] =
    ["function", "immediate", "private", "read", "read_write", "storage", "uniform", "workgroup", "write"];

#[derive(Default)]
pub struct Names {
    spellings: HashMap<Item, String>,
    /// By spelling, those that differ from it.
    labels: HashMap<String, String>,
    /// Every word of every module, once a new name has been needed.
    words: HashSet<String>,
}

impl Names {
    pub fn of(units: &[Unit]) -> Self {
        let mut reserved = HashSet::<&str>::from_iter(WRITTEN_NAMES.into_iter().chain(SPACES_AND_ACCESS));
        for Unit { outline, references, file, .. } in units {
            let locals = outline.local_names();
            for path in &outline.paths {
                let written = outline.word(path.start);
                let Some(reference) = references.get(&path.start) else {
                    reserved.insert(written);
                    continue;
                };
                let own = reference.item.name(units);
                reserved.extend((locals.contains(own) && (path.len() > 1 || own != written)).then_some(own));
            }
            // Calls to the prelude are also written where the source has none.
            let prelude = units.iter().filter(|other| other.file.is_built_in && !file.is_built_in);
            reserved.extend(locals.iter().filter(|local| prelude.clone().any(|it| it.declared.contains_key(**local))));
        }
        let (mut names, owners) = (Self::default(), owners(units));
        for (unit, Unit { declared, path, outline, .. }) in units.iter().enumerate() {
            let module =
                if unit > 0 { path.trim_start_matches("package::").replace("::", "_") } else { "kernel".into() };
            for index in 0..outline.declarations.len() {
                let (item, own) = (Item { unit, index }, Item { unit, index }.name(units));
                let is_owner = owners.get(own) == Some(&Some(item));
                let spelling = match declared.get(own) {
                    // naga will refuse what has no name, or repeats one.
                    None => String::new(),
                    Some(&first) if first < index => names.spelling(Item { unit, index: first }).into(),
                    _ if is_owner && !reserved.contains(own) => own.into(),
                    _ => names.fresh(units, &format!("{module}_{own}"), is_owner.then_some(own)),
                };
                names.spellings.insert(item, spelling);
            }
        }
        names
    }

    /// A name like `wanted` that no module has, and that will be replaced by `label`.
    pub fn fresh(&mut self, units: &[Unit], wanted: &str, label: Option<&str>) -> String {
        if self.words.is_empty() {
            let words = units.iter().flat_map(|unit| (0..unit.outline.len()).map(|token| unit.outline.word(token)));
            self.words = words.collect::<HashSet<_>>().into_iter().map(String::from).collect();
        }
        let mut spelling = wanted.to_owned();
        for number in 2.. {
            if self.words.insert(spelling.clone()) {
                break;
            }
            spelling = format!("{wanted}_{number}");
        }
        self.labels.extend(label.map(|label| (spelling.clone(), label.into())));
        spelling
    }

    /// What the linked text calls an item.
    pub fn spelling(&self, item: Item) -> &str {
        &self.spellings[&item]
    }

    /// What users know it by.
    pub fn label(&self, item: Item) -> &str {
        let spelling = self.spelling(item);
        self.labels.get(spelling).map_or(spelling, String::as_str)
    }

    pub fn labels(&self) -> Labels {
        Labels(self.labels.clone())
    }
}

/// For each name, the declaration that the host knows by it, unless that would be a guess.
fn owners(units: &[Unit]) -> HashMap<&str, Option<Item>> {
    let declared = |unit: usize| units[unit].declared.iter().map(move |(name, &index)| (&**name, Item { unit, index }));
    let (built_in, written): (Vec<_>, Vec<_>) = (0..units.len()).partition(|&unit| units[unit].file.is_built_in);
    let mut owners = HashMap::new();
    for (name, item) in written.into_iter().flat_map(declared) {
        owners.entry(name).and_modify(|owner| *owner = None).or_insert(Some(item));
    }
    built_in.into_iter().flat_map(declared).for_each(|(name, item)| _ = owners.entry(name).or_insert(Some(item)));
    let imported = units[0].imported.iter().map(|(name, &item)| (&**name, item));
    owners.extend(declared(0).chain(imported).map(|(name, item)| (name, Some(item))));
    owners
}

/// The way back from the names of the linked text to those that were written.
#[derive(Default)]
pub struct Labels(HashMap<String, String>);

impl Labels {
    pub fn restore(&self, module: &mut Module) {
        let label = |name: &Option<String>| self.0.get(name.as_ref()?).cloned();
        let names = (module.functions.iter_mut().map(|(_, it)| &mut it.name))
            .chain(module.global_variables.iter_mut().map(|(_, it)| &mut it.name))
            .chain(module.constants.iter_mut().map(|(_, it)| &mut it.name))
            .chain(module.overrides.iter_mut().map(|(_, it)| &mut it.name));
        names.for_each(|name| *name = label(name).or(name.take()));
        for entry in &mut module.entry_points {
            if let Some(label) = self.0.get(&entry.name) {
                (entry.name, entry.function.name) = (label.clone(), Some(label.clone()));
            }
        }
        let renamed = |(handle, ty): (_, &naga::Type)| Some((handle, label(&ty.name)?, ty.inner.clone()));
        for (handle, name, inner) in module.types.iter().filter_map(renamed).collect::<Vec<_>>() {
            module.types.replace(handle, naga::Type { name: Some(name), inner });
        }
    }

    /// One of naga's messages about the linked text, in the user's words.
    pub fn translate(&self, message: &str) -> String {
        let translate = |piece: &str| {
            let (word, mark) = piece.split_at(piece.trim_end_matches(|c| !is_in_word(c)).len());
            [self.0.get(word).map_or(word, String::as_str), mark].concat()
        };
        message.split_inclusive(|c| !is_in_word(c)).map(translate).collect()
    }
}
