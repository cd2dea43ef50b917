//! The flags that make one kernel of a file in WGSL, OpenCL C or CUDA C.

use crate::count;
use clap::Args;
use devpick::{CSource, Declaration, Kernel, KernelBuilder, Result, Scalar};
use devpick_core::fail;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// Goes with an argument called `kernel`, which names the file.
#[derive(Args)]
pub struct KernelOptions {
    /// The entry point, if the file has several
    #[arg(long, value_name = "NAME", requires = "kernel")]
    entry: Option<String>,
    /// Give a value to an `override` constant
    #[arg(long, value_name = "OVERRIDE=VALUE", requires = "kernel", value_parser = parse_override)]
    set: Vec<(String, f64)>,
    /// Replace the type of an `alias`, as in real=f64
    #[arg(long = "type", value_name = "ALIAS=TYPE", requires = "kernel", value_parser = parse_alias)]
    aliases: Vec<(String, Scalar)>,
    /// The folder that `import package::` starts from [default: the kernel's]
    #[arg(long, value_name = "FOLDER", requires = "kernel")]
    root: Option<PathBuf>,
    /// For C: an option for its compiler, such as -DTILE=16
    #[arg(long = "option", value_name = "OPTION", requires = "kernel", allow_hyphen_values = true)]
    options: Vec<String>,
    /// For C: the size of a workgroup [default: the source's, or else chosen for you]
    #[arg(long, value_name = "X[,Y,Z]", requires = "kernel", value_parser = count::extent)]
    workgroup_size: Option<[u32; 3]>,
}

/// For a launch that counts the workgroups of a kernel that has no size of its own.
const USUAL_WORKGROUP_SIZE: [u32; 3] = [256, 1, 1];

impl KernelOptions {
    pub fn load(&self, path: &Path) -> Result<Kernel> {
        if CSource::backend_of(path).is_some() { self.load_c(path, self.workgroup_size) } else { self.load_wgsl(path) }
    }

    /// The same, with a workgroup size that is not left to the driver.
    pub fn load_sized(&self, path: &Path) -> Result<Kernel> {
        let kernel = self.load(path)?;
        if kernel.signature().has_free_workgroup_size {
            self.load_c(path, Some(USUAL_WORKGROUP_SIZE))
        } else {
            Ok(kernel)
        }
    }

    fn load_c(&self, path: &Path, workgroup_size: Option<[u32; 3]>) -> Result<Kernel> {
        if !self.set.is_empty() || !self.aliases.is_empty() || self.root.is_some() {
            fail!(
                Input,
                "--set, --type and --root are for WGSL; for C, use --option -DNAME=VALUE or --option -IFOLDER"
            );
        }
        let source = CSource::from_file(path)?.entry(self.entry.as_deref().unwrap_or_default());
        let source = self.options.iter().fold(source, |source, option| source.option(option));
        let declaration = workgroup_size.into_iter().fold(source.declaration()?, Declaration::workgroup_size);
        // SAFETY: `Options::picker` has C run in a worker process, so its faults cannot reach this one.
        unsafe { declaration.build([source]) }
    }

    fn load_wgsl(&self, path: &Path) -> Result<Kernel> {
        if !self.options.is_empty() || self.workgroup_size.is_some() {
            fail!(Input, "--option and --workgroup-size are for .cl and .cu files; for WGSL, use --set");
        }
        let mut builder = KernelBuilder::from_file(path)?;
        if let Some(entry) = &self.entry {
            builder = builder.entry(entry.trim());
        }
        let mut seen = HashSet::new();
        for (name, value) in &self.set {
            if !seen.insert(name) {
                fail!(Input, "--set gives `{name}` more than one value");
            }
            builder = builder.set(name, *value);
        }
        seen.clear();
        for (name, scalar) in &self.aliases {
            if !seen.insert(name) {
                fail!(Input, "--type gives `{name}` more than one type");
            }
            builder = builder.alias(name, *scalar);
        }
        self.root.iter().fold(builder, KernelBuilder::root).build()
    }
}

/// The name of the kernel in a file, if `word` is named as such a file is.
pub fn stem_of_kernel_file(word: &str) -> Option<&str> {
    (word.ends_with(".wgsl") || CSource::backend_of(word).is_some()).then(|| Path::new(word).file_stem()?.to_str())?
}

/// Splits `NAME=VALUE` at its first `=`.
pub fn assignment(text: &str) -> Result<(String, &str), String> {
    match text.split_once('=') {
        Some((name, value)) if !name.trim().is_empty() && !value.trim().is_empty() => {
            Ok((name.trim().into(), value.trim()))
        }
        _ => Err("expected a name, `=` and a value".into()),
    }
}

fn parse_alias(text: &str) -> Result<(String, Scalar), String> {
    let (name, scalar) = assignment(text)?;
    Ok((name, scalar.parse().map_err(|error: devpick::Error| error.to_string())?))
}

fn parse_override(text: &str) -> Result<(String, f64), String> {
    let (name, value) = assignment(text)?;
    let value = value.to_ascii_lowercase();
    let number = match (value.as_str(), value.strip_prefix("0x")) {
        ("true", _) => Some(1.0),
        ("false", _) => Some(0.0),
        (_, Some(digits)) => u32::from_str_radix(digits.trim_end_matches(['u', 'i']), 16).ok().map(f64::from),
        _ => value.strip_suffix(['u', 'i', 'f', 'h']).unwrap_or(&value).parse().ok(),
    };
    let number = number.filter(|number: &f64| number.is_finite());
    Ok((name, number.ok_or("the value must be a finite number, `true` or `false`")?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overrides_are_spelt_as_in_wgsl() {
        for (text, value) in [("N=64u", 64.0), (" N = -1.5e1 ", -15.0), ("N=True", 1.0), ("N=0xff", 255.0)] {
            assert_eq!(parse_override(text), Ok(("N".into(), value)), "{text}");
        }
        for text in ["N", "=1", "N=", "N=nan", "N=infinity", "N=1e999", "N=many"] {
            assert!(parse_override(text).is_err(), "{text}");
        }
    }
}
