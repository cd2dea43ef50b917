//! Rust names for what is generated. Those that the WGSL or the user chose are kept, and the others give way.

use devpick_wgsl::{EntryPoint, Interface};
use heck::ToUpperCamelCase;
use proc_macro2::{Ident, Span};
use std::collections::{HashMap, HashSet};
use syn::{Item, UseTree, ext::IdentExt};

/// The generated functions and their parameters, which a constant would collide with or capture. WGSL reserves `compile`.
const VALUES: [&str; 4] = ["context", "kernels", "open", "platform"];

pub struct Names {
    /// The types that the module's author declares or imports there.
    pub supplied: HashSet<String>,
    pub constants: HashMap<String, Ident>,
    pub entry_points: Vec<EntryNames>,
    pub kernels: Ident,
    pub programs: Ident,
    pub overrides: Ident,
}

pub struct EntryNames {
    pub field: Ident,
    pub arguments: Ident,
    pub job: Ident,
    pub marker: Ident,
}

impl Names {
    pub fn of(interface: &Interface, own_items: &[Item]) -> Self {
        let mut supplied = HashSet::new();
        for item in own_items {
            match item {
                Item::Struct(item) => _ = supplied.insert(item.ident.unraw().to_string()),
                Item::Type(item) => _ = supplied.insert(item.ident.unraw().to_string()),
                Item::Use(item) => add_imported(&item.tree, &mut supplied),
                _ => {}
            }
        }
        let mut values = Taken(interface.constants.keys().cloned().chain(VALUES.map(String::from)).collect());
        let constant =
            |name: &String| (name.clone(), if VALUES.contains(&&**name) { values.fresh(name) } else { ident(name) });
        let constants = interface.constants.keys().map(constant).collect();

        // `P` and `R` are the generic parameters.
        let reserved = ["P", "R", "Self"].map(String::from);
        let mut types = Taken(interface.structs.keys().chain(&supplied).cloned().chain(reserved).collect());
        let [kernels, programs, overrides] = ["Kernels", "Programs", "Overrides"].map(|name| types.fresh(name));
        let entry_names = |EntryPoint { name, .. }: &EntryPoint| {
            let camel = Some(name.to_upper_camel_case()).filter(|camel| camel.starts_with(char::is_alphabetic));
            let camel = camel.unwrap_or_else(|| format!("Entry{name}"));
            let arguments = if types.0.contains(&camel) { format!("{camel}Arguments") } else { camel.clone() };
            let [arguments, job, marker] =
                [arguments, format!("{camel}Job"), format!("{camel}Entry")].map(|it| types.fresh(&it));
            EntryNames { field: ident(name), arguments, job, marker }
        };
        let entry_points = interface.entry_points.iter().map(entry_names).collect();
        Self { supplied, constants, entry_points, kernels, programs, overrides }
    }
}

fn add_imported(tree: &UseTree, names: &mut HashSet<String>) {
    match tree {
        UseTree::Path(path) => add_imported(&path.tree, names),
        UseTree::Name(name) => _ = names.insert(name.ident.unraw().to_string()),
        UseTree::Rename(rename) => _ = names.insert(rename.rename.unraw().to_string()),
        UseTree::Group(group) => group.items.iter().for_each(|tree| add_imported(tree, names)),
        UseTree::Glob(_) => {}
    }
}

/// The names of one namespace.
pub struct Taken(pub HashSet<String>);

impl Taken {
    /// `wanted`, with as many underscores after it as make it new.
    pub fn fresh(&mut self, wanted: &str) -> Ident {
        let mut name = wanted.to_owned();
        while !self.0.insert(name.clone()) {
            name.push('_');
        }
        ident(&name)
    }
}

/// Raw, since Rust has keywords that WGSL lacks. WGSL reserves those that cannot be raw.
pub fn ident(name: &str) -> Ident {
    Ident::new_raw(name, Span::call_site())
}
