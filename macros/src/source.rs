//! Reads the kernel and its imports, and has the front end check them.

use crate::options::Options;
use devpick_core::kernel::{Module, Scalar, Source};
use devpick_core::{Error, ErrorKind, Result};
use devpick_host::{input::read_text, package::Package};
use devpick_wgsl::Interface;
use std::collections::BTreeMap;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::{env, panic::resume_unwind, thread};

#[derive(Debug)]
pub struct Input {
    /// Its files are named from the crate's folder.
    pub source: Source,
    pub aliases: BTreeMap<String, Option<Scalar>>,
    /// Every file that was read, by its whole path. The kernel's own is first.
    pub files: Vec<String>,
}

impl Input {
    pub fn read(options: &Options) -> Result<Self> {
        let unset = || Error::new(ErrorKind::Input, "CARGO_MANIFEST_DIR is not set, and the path starts there");
        let folder = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").ok_or_else(unset)?);
        // The program, and its errors, should be the same wherever it is built.
        let relative = |text: &str| text.replace(&format!("{}{MAIN_SEPARATOR}", folder.display()), "");
        Self::read_from(&folder, options, &relative)
            .map_err(|error| Error::new(error.kind(), relative(&error.to_string())))
    }

    fn read_from(folder: &Path, options: &Options, relative: &(impl Fn(&str) -> String + Sync)) -> Result<Self> {
        let file = folder.join(options.path.value());
        let package =
            options.root.as_ref().map_or(Package::around(&file), |root| Package::at(folder.join(root.value())));
        let from_the_crate =
            |error| Error::new(ErrorKind::Input, format!("{error}; the path starts at the crate's Cargo.toml"));
        let mut source = Source::new(read_text(&file).map_err(from_the_crate)?);
        (source.path, source.module_path) = (Some(options.path.value()), package.path_of(&file));
        let mut files = vec![file.display().to_string()];
        devpick_wgsl::gather(&mut source, |path| {
            let Module { path, text, .. } = package.read(path)?;
            files.push(path.clone());
            Ok(Module::new(relative(&path), text))
        })?;
        Ok(Self { source, aliases: options.aliases.clone(), files })
    }

    pub fn check(self) -> Result<Checked> {
        let describe = |precision: Scalar| {
            let mut source = self.source.clone();
            let aliases = self.aliases.iter().map(|(name, scalar)| (name.clone(), scalar.unwrap_or(precision)));
            source.aliases.extend(aliases);
            Interface::of(&source)
        };
        let generic = self.aliases.iter().find_map(|(name, scalar)| scalar.is_none().then_some(name));
        let (single, double) = thread::scope(|scope| {
            let double = generic.map(|name| {
                scope.spawn(move || {
                    describe(Scalar::F64).map_err(|error| error.about(format_args!("with {name} = f64")))
                })
            });
            (describe(Scalar::F32), double.map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic))))
        });
        Ok(Checked { single: single?, double: double.transpose()?, input: self })
    }
}

pub struct Checked {
    pub input: Input,
    single: Interface,
    /// Only if the bindings are generic.
    double: Option<Interface>,
}

impl Checked {
    pub fn is_generic(&self) -> bool {
        self.double.is_some()
    }

    /// With `R` as `f32`, and as `f64`. They are the same one unless the bindings are generic.
    pub fn interfaces(&self) -> [&Interface; 2] {
        [&self.single, self.double.as_ref().unwrap_or(&self.single)]
    }
}
