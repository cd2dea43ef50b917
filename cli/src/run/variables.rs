//! Matches `--in`, `--value`, `--zeros` and `--out` with a kernel's variables, before any device is opened.

use super::{array::Array, numbers};
use crate::kernel_options::assignment;
use clap::Args;
use devpick::{Kernel, Result};
use devpick_core::{fail, text::Bytes};
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

/// Contents by name. It holds every variable that the kernel uses or `--out` names.
pub type Variables = BTreeMap<String, Array>;

#[derive(Args)]
pub struct Bindings {
    /// Fill a variable from a file
    #[arg(long = "in", value_name = "VAR=FILE", value_parser = parse_file)]
    inputs: Vec<(String, PathBuf)>,
    /// Fill a variable with numbers: 2.5, or 1,2,3 for a vector or an array
    #[arg(long = "value", value_name = "VAR=NUMBERS", value_parser = parse_text)]
    values: Vec<(String, String)>,
    /// Fill a variable with zeros: a size such as 4096 or 1MiB
    #[arg(long, value_name = "VAR=BYTES", value_parser = parse_size)]
    zeros: Vec<(String, u64)>,
    /// Save a variable after the last launch
    #[arg(long = "out", value_name = "VAR=FILE", value_parser = parse_file)]
    pub outputs: Vec<(String, PathBuf)>,
}

fn parse_file(text: &str) -> Result<(String, PathBuf), String> {
    assignment(text).map(|(name, path)| (name, path.into()))
}

fn parse_text(text: &str) -> Result<(String, String), String> {
    assignment(text).map(|(name, value)| (name, value.into()))
}

fn parse_size(text: &str) -> Result<(String, u64), String> {
    let (name, size) = assignment(text)?;
    Ok((name, Bytes::parse(size).ok_or("expected a size in bytes, such as 4096 or 1MiB")?.0))
}

impl Bindings {
    pub fn load(&self, kernel: &Kernel) -> Result<Variables> {
        self.check_names(kernel)?;
        self.check_destinations()?;
        let mut variables = Variables::new();
        for (name, path) in &self.inputs {
            if !path.exists() && path.to_str().is_some_and(|text| text.parse::<f64>().is_ok()) {
                fail!(Input, "there is no file {0}; did you mean `--value {name}={0}`?", path.display());
            }
            variables.insert(name.clone(), Array::read(path)?);
        }
        for (name, list) in &self.values {
            let Some(parameter) = kernel.signature().parameters.iter().find(|parameter| parameter.name == *name) else {
                fail!(Argument, "this entry point does not use `{name}`, so it takes no --value");
            };
            variables.insert(name.clone(), Array::raw(numbers::encode(list, parameter)?));
        }
        variables.extend(self.zeros.iter().map(|(name, size)| (name.clone(), Array::zeros(*size))));
        for parameter in &kernel.signature().parameters {
            variables.get_mut(&parameter.name).map(|array| array.bind(parameter)).transpose()?;
        }
        Ok(variables)
    }

    pub fn saves(&self, variable: &str) -> bool {
        self.outputs.iter().any(|(name, _)| name == variable)
    }

    fn check_names(&self, kernel: &Kernel) -> Result<()> {
        let used = &kernel.signature().parameters;
        let declared: &[String] = &match kernel.spec().wgsl() {
            Ok(source) => devpick_wgsl::Shader::parse(source)?.declared_resources().to_vec(),
            Err(_) => used.iter().map(|parameter| parameter.name.clone()).collect(),
        };
        let listing = || {
            let line = |name: &String| match used.iter().find(|parameter| parameter.name == *name) {
                Some(parameter) => format!("\n  {name}: {}", parameter.type_name),
                None => format!("\n  {name} (not used by this entry point)"),
            };
            match declared {
                [] => "It declares none.".into(),
                _ => format!("Its variables are:{}", declared.iter().map(line).collect::<String>()),
            }
        };
        let filled = || {
            let files = self.inputs.iter().map(|(name, _)| name);
            files.chain(self.values.iter().map(|(name, _)| name)).chain(self.zeros.iter().map(|(name, _)| name))
        };
        let saved = || self.outputs.iter().map(|(name, _)| name);
        if let Some(name) = filled().chain(saved()).find(|name| !declared.contains(name)) {
            fail!(Argument, "the kernel has no variable `{name}`. {}", listing());
        }
        let mut given = HashSet::new();
        if let Some(name) = filled().find(|name| !given.insert(*name)) {
            fail!(Argument, "`{name}` is filled more than once by --in, --value and --zeros");
        }
        if let Some(name) = used.iter().map(|used| &used.name).chain(saved()).find(|name| !given.contains(name)) {
            fail!(
                Argument,
                "the kernel's `{name}` needs --in {name}=FILE, --value {name}=NUMBERS or --zeros {name}=BYTES. {}",
                listing()
            );
        }
        Ok(())
    }

    /// Finds the usual mistakes now, so that they cost no long run and leave no outputs half done.
    fn check_destinations(&self) -> Result<()> {
        let mut taken = HashSet::new();
        for (_, path) in &self.outputs {
            let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
            let Some(folder) = folder.canonicalize().ok().filter(|folder| folder.is_dir()) else {
                fail!(Input, "cannot write {}: there is no folder {}", path.display(), folder.display());
            };
            if path.is_dir() {
                fail!(Input, "cannot write {}: it is a folder", path.display());
            }
            let target = path.canonicalize().unwrap_or_else(|_| folder.join(path.file_name().unwrap_or_default()));
            if !taken.insert(target) {
                fail!(Input, "--out names {} more than once", path.display());
            }
        }
        Ok(())
    }
}
