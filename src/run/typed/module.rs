//! The source that the macro checked, as it lies in the program.

use super::{EntryPoint, Kernel};
use crate::{KernelBuilder, Result, Scalar};
use devpick_core::kernel::{self, Source};
use devpick_host::lock;
use std::{collections::BTreeMap, sync::Mutex};

/// A module's path, its file's name, and its text.
type File = (&'static str, &'static str, &'static str);

/// Only generated code may use this.
pub struct Module {
    own: File,
    imported: &'static [File],
    /// `None` stands for the precision that is asked for.
    aliases: &'static [(&'static str, Option<Scalar>)],
    /// The kernels that have no override set, by entry point and precision.
    checked: Mutex<BTreeMap<(&'static str, Scalar), crate::Kernel>>,
}

impl Module {
    /// Nothing is checked until a kernel is asked for.
    pub const fn new(own: File, imported: &'static [File], aliases: &'static [(&str, Option<Scalar>)]) -> Self {
        Self { own, imported, aliases, checked: Mutex::new(BTreeMap::new()) }
    }

    /// An override that is `None` keeps its default.
    pub fn kernel<E: EntryPoint>(
        &self,
        entry: &'static str,
        precision: Scalar,
        overrides: &[(&str, Option<f64>)],
    ) -> Result<Kernel<E>> {
        self.untyped(entry, precision, overrides).map(Kernel::new)
    }

    fn untyped(
        &self,
        entry: &'static str,
        precision: Scalar,
        overrides: &[(&str, Option<f64>)],
    ) -> Result<crate::Kernel> {
        let overrides: BTreeMap<_, _> =
            overrides.iter().filter_map(|&(name, value)| Some((name.into(), value?))).collect();
        let key = overrides.is_empty().then_some((entry, precision));
        if let Some(kernel) = key.and_then(|key| lock(&self.checked).get(&key).cloned()) {
            return Ok(kernel);
        }
        let (module_path, path, text) = self.own;
        let mut source = Source::new(text);
        (source.module_path, source.path) = (Some(module_path.into()), Some(path.into()));
        source
            .modules
            .extend(self.imported.iter().map(|&(name, path, text)| (name.into(), kernel::Module::new(path, text))));
        source.aliases.extend(self.aliases.iter().map(|&(name, scalar)| (name.into(), scalar.unwrap_or(precision))));
        source.overrides = overrides;
        let kernel = KernelBuilder::new(source).entry(entry).build()?;
        lock(&self.checked).extend(key.map(|key| (key, kernel.clone())));
        Ok(kernel)
    }
}
