//! Makes one WGSL text, which naga can read, of a kernel and all that it imports.
//!
//! Pasting the files together would not do: their names would collide, a module would see what it never imported, and
//! every error would name a wrong line. Printing a syntax tree would lose the lines too. So each file is copied as it
//! stands, but for a few [edits](edits) to its tokens, and the [`Listing`] remembers where each piece came from.
//!
//! The edits take out imports, [rename](names) what would collide, write out [aliases], and supply
//! [what naga lacks](crate::inference).

mod aliases;
mod attributes;
mod edits;
mod imports;
mod names;
mod outline;
mod resolve;

pub use edits::Edits;
pub use names::{Labels, Names};
pub use outline::{Declaration, Outline, Tokens};
pub use resolve::{Item, Reference, Unit};

use crate::alignment::Attributes;
use crate::listing::Listing;
use crate::prelude::{self, Prelude};
use crate::{inference, limits};
use aliases::Aliases;
use devpick_core::kernel::{Module, Scalar, Source};
use devpick_core::{Error, ErrorKind, Result, fail};
use resolve::Resolver;
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// naga refuses to be asked for these. It has the first's operations, and [`pointers`](crate::pointers) is the second.
const UNSPOKEN: [&str; 2] = ["subgroups", "unrestricted_pointer_parameters"];

/// What linking is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Running,
    /// Also keeps the constants that naga would drop, and the text of each declaration.
    Describing,
}

pub struct Linked {
    pub listing: Listing,
    pub prelude: Prelude,
    pub attributes: Attributes,
    /// The functions of the kernel's own module. An imported module's entry points are no kernels.
    pub own_functions: HashSet<String>,
    /// Each declaration as the user wrote it, by its label.
    pub quotes: BTreeMap<String, String>,
    pub tables: Vec<crate::tables::Table>,
}

/// Adds to `source` the modules that it imports and lacks. `read` is given a path such as `package::helpers`.
pub fn gather(source: &mut Source, mut read: impl FnMut(&str) -> Result<Module> + Send) -> Result<()> {
    if !source.text.contains("::") {
        return Ok(());
    }
    let mut modules = std::mem::take(&mut source.modules);
    let mut fetch = |path: &str| {
        if !modules.contains_key(path) {
            modules.insert(path.into(), read(path)?);
        }
        Ok(modules[path].clone())
    };
    let used: HashSet<_> = limits::with_deep_stack(|| {
        Ok(Resolver::of(source, &mut fetch)?.units.into_iter().map(|unit| unit.path).collect())
    })?;
    modules.retain(|path, _| used.contains(path));
    source.modules = modules;
    Ok(())
}

pub fn link(source: &Source, purpose: Purpose) -> Result<Linked> {
    let mut fetch = |path: &str| match source.modules.get(path) {
        Some(module) => Ok(module.clone()),
        None if source.modules.is_empty() => {
            fail!(Kernel, "the kernel was given no module, and no folder to find it in")
        }
        None => {
            fail!(Kernel, "the kernel was given only {}", Vec::from_iter(source.modules.keys().cloned()).join(", "))
        }
    };
    let mut resolver = Resolver::of(source, &mut fetch)?;
    let scope = inference::Scope::of(&resolver.units, source);
    resolver.instantiate(scope.has_doubles)?;
    if scope.may_call_prelude {
        resolver.prelude()?;
    }
    let units = &resolver.units[..];
    let mut names = Names::of(units);
    let aliases = Aliases::of(units, &names, source)?;
    let mut edits: Vec<_> = (0..units.len()).map(|index| renaming(index, &units[index], &names, &aliases)).collect();
    aliases.replace(units, &mut edits);
    let mut given = given_items(units, &[]);
    let mut listing = write(units, source, &aliases, &edits, &given)?;
    listing.check_expansion()?;

    let mut inferred = inference::Inferred::default();
    if scope.has_edits || purpose == Purpose::Describing {
        inferred = inference::infer(units, &names, &aliases.replaced, source, purpose, scope, &mut edits);
    }
    if scope.has_edits {
        given = given_items(units, &inferred.calls);
        listing = write(units, source, &aliases, &edits, &given)?;
    }
    let attributes = attributes::declare(units, &edits, &mut names, &mut listing);

    let mut quotes = BTreeMap::new();
    if purpose == Purpose::Describing {
        // A constant of an abstract type is gone once naga has parsed it, so a typed copy takes its label.
        for (item, ty) in inferred.abstract_constants.into_iter().filter(|(it, _)| !units[it.unit].file.is_built_in) {
            let Unit { file, outline, .. } = &units[item.unit];
            let label = names.label(item).to_owned();
            let copy = names.fresh(units, &format!("typed_{}", names.spelling(item)), Some(&label));
            listing.open(item.unit, file);
            let original = outline.bytes(&outline.declarations[item.index].tokens);
            listing.substitute(original, &format!("const {copy}: {ty} = {};", names.spelling(item)));
        }
        for (unit, Unit { outline, declared, .. }) in units.iter().enumerate().filter(|(_, it)| !it.file.is_built_in) {
            let quote =
                |&index: &usize| (names.label(Item { unit, index }), outline.quote(&outline.declarations[index]));
            quotes.extend(declared.values().map(quote).map(|(label, quote)| (label.into(), quote.into())));
        }
    }
    listing.labels = names.labels();
    let provided = |item: &Item| Some((names.label(*item).into(), prelude::provided(item.name(units))?));
    let prelude = given.iter().filter_map(provided).collect();
    Ok(Linked {
        listing,
        prelude,
        attributes,
        own_functions: units[0].declared.keys().cloned().collect(),
        quotes,
        tables: inferred.tables,
    })
}

/// Every module with its edits, and what is `given` of the prelude and the library.
fn write(
    units: &[Unit],
    source: &Source,
    aliases: &Aliases,
    edits: &[Edits],
    given: &BTreeSet<Item>,
) -> Result<Listing> {
    let mut listing = Listing::default();
    write_directives(units, source, &mut listing)?;
    let tokens_of = |item: Item| &units[item.unit].outline.declarations[item.index].tokens;
    // An alias precedes its copies, so that a mistake in it is shown there.
    for item in aliases.items() {
        let Unit { file, outline, .. } = &units[item.unit];
        listing.open(item.unit, file);
        edits[item.unit].copy(outline, tokens_of(item).clone(), outline.bytes(tokens_of(item)), &mut listing);
    }
    for (index, (Unit { file, outline, .. }, edits)) in units.iter().zip(edits).enumerate() {
        listing.open(index, file);
        if file.is_built_in {
            for tokens in given.iter().filter(|item| item.unit == index).map(|&item| tokens_of(item)) {
                edits.copy(outline, tokens.clone(), outline.bytes(tokens), &mut listing);
            }
        } else {
            let (mut token, mut byte) = (0, 0);
            for alias in aliases.items().filter(|item| item.unit == index).map(tokens_of) {
                edits.copy(outline, token..alias.start, byte..outline.bytes(alias).start, &mut listing);
                (token, byte) = (alias.end, outline.bytes(alias).end);
            }
            edits.copy(outline, token..outline.len(), byte..outline.text.len(), &mut listing);
        }
    }
    Ok(listing)
}

/// The edits that leave only declarations, under their new names.
fn renaming(index: usize, unit: &Unit, names: &Names, aliases: &Aliases) -> Edits {
    let (mut edits, outline) = (Edits::default(), &unit.outline);
    outline.imports.iter().chain(&outline.directives).for_each(|tokens| edits.replace(tokens, ""));
    let declared = outline.declarations.iter().filter_map(|declaration| declaration.name);
    let declared =
        declared.map(|token| (token..token + 1, Item { unit: index, index: unit.declared[outline.word(token)] }));
    let declared = declared.map(|(tokens, item)| (tokens, names.spelling(item)));
    let spelling = |item| aliases.written(item).unwrap_or(names.spelling(item));
    for (tokens, text) in declared.chain(unit.references.values().map(|it| (it.tokens.clone(), spelling(it.item)))) {
        if tokens.len() > 1 || outline.word(tokens.start) != text {
            edits.replace(&tokens, text);
        }
    }
    edits
}

/// What is used of the prelude and the library, directly or not. `calls` are those that edits make, by caller.
fn given_items(units: &[Unit], calls: &[(Item, Item)]) -> BTreeSet<Item> {
    let written = units.iter().filter(|unit| !unit.file.is_built_in).flat_map(|unit| unit.references.values());
    let mut pending: Vec<_> = written.map(|it| it.item).filter(|it| units[it.unit].file.is_built_in).collect();
    pending.extend(calls.iter().filter(|(caller, _)| !units[caller.unit].file.is_built_in).map(|call| call.1));
    let mut given = BTreeSet::new();
    while let Some(item) = pending.pop() {
        if given.insert(item) {
            pending.extend(units[item.unit].uses(&units[item.unit].outline.declarations[item.index]));
            pending.extend(calls.iter().filter(|(caller, _)| *caller == item).map(|call| call.1));
        }
    }
    given
}

/// Directives must precede every declaration, and what one module enables holds for all.
fn write_directives(units: &[Unit], source: &Source, listing: &mut Listing) -> Result<()> {
    for (index, unit) in units.iter().enumerate() {
        listing.open(index, &unit.file);
        if index == 0 {
            let has_halves = source.aliases.values().any(|&scalar| scalar == Scalar::F16);
            listing.substitute(0..0, if has_halves { "enable wgpu_f64, f16;" } else { "enable wgpu_f64;" });
        }
        let outline = &unit.outline;
        for directive in &outline.directives {
            if index > 0 && outline.word(directive.start) == "diagnostic" {
                let message = "this directive would hold for the whole kernel: use `@diagnostic` on a function";
                return Err(unit.error(directive, message));
            }
            let mut edits = Edits::default();
            let mut spoken = directive.clone().skip(1).filter(|&token| !matches!(outline.word(token), "," | ";"));
            for token in spoken.clone().filter(|&token| UNSPOKEN.contains(&outline.word(token))) {
                edits.replace(&(token..token + 1 + usize::from(outline.word(token + 1) == ",")), "");
            }
            if directive.len() < 3 || spoken.any(|token| !UNSPOKEN.contains(&outline.word(token))) {
                edits.copy(outline, directive.clone(), outline.bytes(directive), listing);
            }
        }
    }
    Ok(())
}

/// Why a module does not end where a file may. naga is shown it alone, and stops before it looks at any name.
fn syntax_error(unit: Unit) -> Error {
    let (mut edits, mut listing, outline) = (Edits::default(), Listing::default(), &unit.outline);
    let ended = outline.directives.iter().filter(|tokens| outline.word(tokens.end - 1) == ";");
    outline.imports.iter().chain(ended.clone()).for_each(|tokens| edits.replace(tokens, ""));
    outline.paths.iter().filter(|path| path.len() > 1).for_each(|path| edits.replace(&(path.start..path.end - 1), ""));
    if let Err(error) = write_directives(std::slice::from_ref(&unit), &Source::default(), &mut listing) {
        return error;
    }
    edits.copy(outline, 0..outline.len(), 0..outline.text.len(), &mut listing);
    let unfinished = || Error::new(ErrorKind::Kernel, "it ends within a declaration").about(&unit.file.name);
    listing.parse().err().unwrap_or_else(unfinished)
}
