//! Loads the modules that a kernel imports, and finds the declaration that each name stands for.

use super::imports::{self, Import};
use super::outline::{Declaration, Outline, Tokens};
use crate::limits::TextBudget;
use crate::listing::{self, File};
use crate::{library, prelude};
use devpick_core::kernel::{Module, Scalar, Source};
use devpick_core::{Error, Result};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::RangeInclusive;

const PACKAGE: &str = "package";
/// The most names that an error lists.
const MOST_LISTED: usize = 20;

/// One module of a kernel. The kernel's own is the first.
pub struct Unit {
    pub file: File,
    /// Such as `package::helpers`.
    pub path: String,
    pub outline: Outline,
    /// The index of each declaration, by its name.
    pub declared: HashMap<String, usize>,
    /// The items that it imports, by the names that it gives them.
    pub imported: HashMap<String, Item>,
    /// The paths that name a declaration, by their first token.
    pub references: BTreeMap<usize, Reference>,
    /// For a module of the [library], the units that have it for other types than `f32`.
    pub instances: Vec<(Scalar, usize)>,
}

#[derive(Clone)]
pub struct Reference {
    pub tokens: Tokens,
    pub item: Item,
}

/// A declaration at module scope.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Item {
    pub unit: usize,
    pub index: usize,
}

impl Item {
    /// Such as `fn` or `override`.
    pub fn keyword(self, units: &[Unit]) -> &str {
        let outline = &units[self.unit].outline;
        outline.word(outline.declarations[self.index].keyword)
    }

    pub fn name(self, units: &[Unit]) -> &str {
        let outline = &units[self.unit].outline;
        outline.declarations[self.index].name.map_or("", |token| outline.word(token))
    }

    /// The same function of the library, for each other type.
    pub fn overloads(self, units: &[Unit]) -> impl Iterator<Item = (Scalar, Self)> {
        let in_unit = move |unit: usize| Some(Self { unit, index: *units[unit].declared.get(self.name(units))? });
        units[self.unit].instances.iter().filter_map(move |&(scalar, unit)| Some((scalar, in_unit(unit)?)))
    }
}

impl Unit {
    pub fn new(path: &str, name: &str, text: &str, is_built_in: bool) -> Self {
        let outline = Outline::of(text.trim_start_matches('\u{feff}'));
        let names = outline.declarations.iter().enumerate().rev();
        let declared = names.filter_map(|(index, it)| Some((outline.word(it.name?).into(), index))).collect();
        let file = File { name: name.into(), text: outline.text.clone(), is_built_in };
        let (imported, references, instances) = Default::default();
        Self { file, path: path.into(), outline, declared, imported, references, instances }
    }

    pub fn is_prelude(&self) -> bool {
        self.path == library::PACKAGE
    }

    pub fn is_library(&self) -> bool {
        self.file.is_built_in && !self.is_prelude()
    }

    /// The declarations that one refers to.
    pub fn uses(&self, declaration: &Declaration) -> impl Iterator<Item = Item> {
        self.references.range(declaration.tokens.clone()).map(|(_, reference)| reference.item)
    }

    pub fn error(&self, tokens: &Tokens, message: &str) -> Error {
        listing::error_at(&self.file, self.outline.bytes(tokens), message)
    }
}

/// Gives a module by its path, or says why there is none.
pub type Fetch<'a> = &'a mut dyn FnMut(&str) -> Result<Module>;

pub struct Resolver<'a> {
    pub units: Vec<Unit>,
    fetch: Fetch<'a>,
    /// The chain of imports that leads to the unit in hand, which is its last.
    open: Vec<usize>,
    budget: TextBudget,
}

impl<'a> Resolver<'a> {
    pub fn of(source: &Source, fetch: Fetch<'a>) -> Result<Self> {
        let mut resolver = Self { units: Vec::new(), fetch, open: Vec::new(), budget: TextBudget::default() };
        // The empty name is one that nothing can import.
        let path = source.module_path.as_deref().unwrap_or("package::");
        resolver.admit(path, source.path.as_deref().unwrap_or("wgsl"), &source.text)?;
        Ok(resolver)
    }

    /// The unit of the functions that a kernel is given.
    pub fn prelude(&mut self) -> Result<usize> {
        match self.units.iter().position(Unit::is_prelude) {
            Some(unit) => Ok(unit),
            None => self.add(Unit::new(library::PACKAGE, library::PACKAGE, &prelude::TEXT, true)),
        }
    }

    /// Adds the library's modules for their other types.
    pub fn instantiate(&mut self, has_doubles: bool) -> Result<()> {
        for unit in 0..self.units.len() {
            let Some(module) = library::module(&self.units[unit].path) else { continue };
            for scalar in module.other_types().filter(|&scalar| has_doubles || scalar != Scalar::F64) {
                let path = format!("{}::{scalar}", module.path);
                let instance = self.add(Unit::new(&path, module.path, &module.text(scalar), true))?;
                self.units[unit].instances.push((scalar, instance));
            }
        }
        Ok(())
    }

    fn admit(&mut self, path: &str, name: &str, text: &str) -> Result<usize> {
        self.budget.charge(text).map_err(|error| error.about(name))?;
        let unit = Unit::new(path, name, text, false);
        if !unit.outline.is_whole {
            self.imports(&unit)?;
            return Err(super::syntax_error(unit));
        }
        self.add(unit)
    }

    fn add(&mut self, unit: Unit) -> Result<usize> {
        let (index, imports) = (self.units.len(), self.imports(&unit)?);
        let paths = unit.outline.paths.clone();
        self.units.push(unit);
        self.open.push(index);

        // Imports come first, so that what is wrong with one is said of its own line.
        let outline = &self.units[index].outline;
        let starts = |segments: RangeInclusive<usize>| -> HashSet<_> {
            let paths = paths.iter().filter(|path| !imports.is_empty() && segments.contains(&path.len().div_ceil(2)));
            paths.map(|path| outline.word(path.start).to_owned()).collect()
        };
        let (alone, modules, prefixes) = (starts(1..=1), starts(2..=2), starts(2..=usize::MAX));
        for Import { name, path, tokens } in &imports {
            let absolute = self.absolute(path, tokens)?;
            if modules.contains(name) {
                self.module(&absolute, tokens)?;
            }
            if alone.contains(name) || !(prefixes.contains(name) || self.is_module(path, tokens)?) {
                let item = self.item(path, tokens)?;
                self.units[index].imported.insert(name.clone(), item);
            }
        }
        let prefixes: HashMap<_, _> = imports.iter().map(|import| (import.name.as_str(), &import.path)).collect();
        for tokens in paths {
            let unit = &self.units[index];
            let first = unit.outline.word(tokens.start);
            let item = if tokens.len() > 1 {
                let written = unit.outline.segments(&tokens).into_iter().map(String::from);
                let path: Vec<_> = match prefixes.get(first) {
                    Some(prefix) => prefix.iter().cloned().chain(written.skip(1)).collect(),
                    None => written.collect(),
                };
                self.item(&path, &tokens)?
            } else if let Some(&declaration) = unit.declared.get(first) {
                Item { unit: index, index: declaration }
            } else if let Some(&item) = unit.imported.get(first) {
                item
            } else if prelude::is_given(first) {
                let (name, unit) = (first.to_owned(), self.prelude()?);
                Item { unit, index: self.units[unit].declared[&name] }
            } else {
                continue;
            };
            self.units[index].references.insert(tokens.start, Reference { tokens, item });
        }
        self.open.pop();
        Ok(index)
    }

    fn imports(&self, unit: &Unit) -> Result<Vec<Import>> {
        let mut all = Vec::<Import>::new();
        for statement in &unit.outline.imports {
            let expected = |(at, expected)| unit.error(&(at..at + 1), &format!("this import needs {expected}"));
            all.extend(imports::parse(&unit.outline, statement).map_err(expected)?);
        }
        let mut seen = HashMap::new();
        for Import { name, path, tokens } in &all {
            if unit.declared.contains_key(name) || *seen.entry(name).or_insert(path) != path {
                let message = format!("`{name}` is already a name in this module: import it `as` another");
                return Err(unit.error(tokens, &message));
            }
        }
        Ok(all)
    }

    fn current(&self) -> &Unit {
        &self.units[self.open[self.open.len() - 1]]
    }

    /// The path from `package` that one written in the current unit stands for.
    fn absolute(&self, written: &[String], at: &Tokens) -> Result<String> {
        let unit = self.current();
        let ups = written.iter().take_while(|segment| *segment == "super").count();
        let own: Vec<_> = unit.path.split("::").collect();
        let start = match written.first().map(String::as_str) {
            Some(PACKAGE | library::PACKAGE) => &[][..],
            Some("super") if ups < own.len() => &own[..own.len() - ups],
            Some("super") => return Err(unit.error(at, "this path leaves the root of the package")),
            other => {
                let other = other.unwrap_or(unit.outline.word(at.start));
                let message =
                    format!("there is no package `{other}`: a path starts with `package::`, `super::` or `devpick::`");
                return Err(unit.error(at, &message));
            }
        };
        Ok(start.iter().copied().chain(written[ups..].iter().map(String::as_str)).collect::<Vec<_>>().join("::"))
    }

    /// Whether an import that nothing uses is of a module, and not of an item. `package::name` is, if neither exists.
    fn is_module(&mut self, written: &[String], at: &Tokens) -> Result<bool> {
        let path = self.absolute(written, at)?;
        let parent = path.rsplit_once("::").map_or(PACKAGE, |(parent, _)| parent);
        let is_module = self.exists(&path) || ([PACKAGE, library::PACKAGE].contains(&parent) && !self.exists(parent));
        is_module.then(|| self.module(&path, at)).transpose().map(|unit| unit.is_some())
    }

    fn exists(&mut self, path: &str) -> bool {
        if library::has(path) {
            return library::module(path).is_some();
        }
        self.units.iter().any(|unit| unit.path == path) || (self.fetch)(path).is_ok()
    }

    fn item(&mut self, written: &[String], at: &Tokens) -> Result<Item> {
        let (name, module) = (&written[written.len() - 1], &written[..written.len() - 1]);
        let path = self.absolute(module, at)?;
        let unit = self.module(&path, at)?;
        let exports = library::module(&path).filter(|_| !self.current().file.is_built_in).map(|it| it.exports);
        if let Some(exports) = exports.filter(|exports| !exports.contains(&name.as_str())) {
            return Err(self.current().error(at, &format!("{path} has no `{name}`; it has {}", exports.join(", "))));
        }
        let Unit { declared, outline, file, .. } = &self.units[unit];
        let index = declared.get(name).ok_or_else(|| {
            let names = outline.declarations.iter().filter_map(|it| Some(outline.word(it.name?)));
            let names: Vec<_> = names.take(MOST_LISTED).chain((declared.len() > MOST_LISTED).then_some("…")).collect();
            let names = if names.is_empty() { "nothing".into() } else { names.join(", ") };
            self.current().error(at, &format!("{} has no `{name}`; it declares {names}", file.name))
        })?;
        Ok(Item { unit, index: *index })
    }

    fn module(&mut self, path: &str, at: &Tokens) -> Result<usize> {
        let is_open = |it: &&library::Module| !it.exports.is_empty() || self.current().file.is_built_in;
        let built_in = library::module(path).filter(is_open);
        if library::has(path) && built_in.is_none() {
            let message = format!("there is no module `{path}`; there are {}", library::paths());
            return Err(self.current().error(at, &message));
        }
        let Some(unit) = self.units.iter().position(|unit| unit.path == path) else {
            if let Some(module) = built_in {
                return self.add(Unit::new(path, path, &module.text(Scalar::F32), true));
            }
            let missing = |error| format!("cannot import `{path}`: {error}");
            let module = (self.fetch)(path).map_err(|error| self.current().error(at, &missing(error)))?;
            return self.admit(path, &module.path, &module.text);
        };
        match self.open.iter().position(|&open| open == unit) {
            Some(start) if start + 1 < self.open.len() => {
                let files = self.open[start..].iter().chain([&unit]).map(|&unit| self.units[unit].file.name.as_str());
                let cycle = files.collect::<Vec<_>>().join(" → ");
                Err(self.current().error(at, &format!("these modules import each other in a cycle: {cycle}")))
            }
            _ => Ok(unit),
        }
    }
}
