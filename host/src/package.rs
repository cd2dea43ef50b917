//! A folder of WGSL modules, in which `package::shapes::disc` is `shapes/disc.wgsl` or `shapes/disc.wesl`.

use crate::{files::io_error, input::read_text};
use devpick_core::{Result, fail, kernel::Module};
use std::path::{Path, PathBuf};

const EXTENSIONS: [&str; 2] = ["wgsl", "wesl"];

/// The root that a kernel's imports start from.
#[derive(Clone, Debug)]
pub struct Package(PathBuf);

impl Package {
    /// The package that is this folder.
    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self(root.into())
    }

    /// The package that is the folder of a file.
    pub fn around(file: &Path) -> Self {
        Self::at(file.parent().unwrap_or(file))
    }

    /// The path by which its modules would import a file, if that is one of them.
    pub fn path_of(&self, file: &Path) -> Option<String> {
        let (root, folder) = (self.real_root().ok()?, Self::around(file).real_root().ok()?);
        let segments = folder.strip_prefix(root).ok()?.iter().chain(file.file_stem());
        let path = segments.fold("package".into(), |path, segment| format!("{path}::{}", segment.to_string_lossy()));
        Some(if path == "package::package" { "package".into() } else { path })
    }

    /// Reads a module. Each segment of `path` is an identifier, so only a symbolic link could lead out of the root.
    pub fn read(&self, path: &str) -> Result<Module> {
        let stem = self.0.join(path.strip_prefix("package::").unwrap_or(path).split("::").collect::<PathBuf>());
        let [wgsl, wesl] = EXTENSIONS.map(|extension| stem.with_extension(extension));
        let file = match (wgsl.exists(), wesl.exists()) {
            (true, false) => wgsl,
            (false, true) => wesl,
            (true, true) => fail!(Input, "both {} and {} exist: keep one", wgsl.display(), wesl.display()),
            (false, false) => fail!(Input, "there is no file {} or {}", wgsl.display(), wesl.display()),
        };
        let real = file.canonicalize().map_err(|error| io_error("read", &file, &error))?;
        if !real.starts_with(self.real_root()?) {
            fail!(Input, "{} leaves the root of the package, by a link to {}", file.display(), real.display());
        }
        Ok(Module::new(file.display().to_string(), read_text(&file)?))
    }

    fn real_root(&self) -> Result<PathBuf> {
        Path::new(".").join(&self.0).canonicalize().map_err(|error| io_error("read", &self.0, &error))
    }
}
