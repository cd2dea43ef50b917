//! What can be said of a backend's drivers without loading any.

use super::loader::{Dormant, Filter, Loader, Registration};
use super::{DriverReport, DriverStatus};
use crate::machine::environment::{self, Environment};
use devpick_core::{Backend, backend::BackendInfo};
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};

pub struct Driver {
    pub file: PathBuf,
    /// Loads this driver alone; `None` if its file cannot be read.
    pub filter: Option<Filter>,
    /// What its files say of it.
    pub report: DriverReport,
}

pub struct Installed {
    pub backend: Backend,
    pub loader: Option<&'static Loader>,
    pub has_loader: bool,
    pub drivers: Vec<Driver>,
    pub closed_nodes: Vec<PathBuf>,
    /// The drivers whose libraries are there, and which no file names.
    pub unregistered: Vec<DriverReport>,
    /// The drivers that, if they are installed, have not been switched on.
    pub dormant: Vec<&'static Dormant>,
    pub excuse: Option<String>,
}

impl Installed {
    pub fn find(info: &BackendInfo, environment: &Environment) -> Self {
        let (backend, loader) = (info.backend, Loader::of(info.drivers, environment));
        let mut seen = HashSet::new();
        let drivers = loader.map_or_else(Vec::new, |loader| {
            let found = (loader.registrations)(environment).into_iter();
            found.filter_map(|found| inspect(backend, loader, environment, found, &mut seen)).collect()
        });
        let has_loader = loader.is_none_or(|loader| !environment.libraries(Path::new(loader.library)).is_empty());
        let nodes = environment::device_nodes();
        let closed_nodes = nodes.into_iter().filter(|(_, may_open)| !may_open).map(|(node, _)| node).collect();
        let unregistered =
            loader.into_iter().flat_map(|loader| loader.often_unregistered).filter_map(|(name, remedy)| {
                let library = environment.libraries(Path::new(name)).into_iter().next()?;
                let detail = "it is installed, but nothing tells the loader of it";
                let report = DriverReport::new(backend, Some(&library), DriverStatus::NoDriver, detail);
                (!seen.contains(&fs::canonicalize(&library).ok()?)).then(|| report.with_remedy(remedy))
            });
        let dormant = loader.into_iter().flat_map(|loader| loader.dormant);
        let dormant = dormant.filter(|dormant| environment.variable(dormant.switch).is_none()).collect();
        let (unregistered, excuse) = (unregistered.collect(), environment.excuse());
        Self { backend, loader, has_loader, drivers, closed_nodes, unregistered, dormant, excuse }
    }

    pub fn report(&self, file: Option<&Path>, status: DriverStatus, detail: impl std::fmt::Display) -> DriverReport {
        DriverReport::new(self.backend, file, status, detail)
    }

    pub fn closed_node_reports(&self) -> impl Iterator<Item = DriverReport> {
        let remedy = "Join the group that owns it (usually `render` or `video`) and log in again";
        let report = |node| self.report(Some(node), DriverStatus::NoPermission, "this user may not open the device");
        self.closed_nodes.iter().map(move |node| report(node).with_remedy(remedy))
    }
}

/// `None` for a driver of another architecture, or one whose library has been `seen`: loaders skip both.
fn inspect(
    backend: Backend,
    loader: &Loader,
    environment: &Environment,
    Registration { file, library }: Registration,
    seen: &mut HashSet<PathBuf>,
) -> Option<Driver> {
    let (status, detail) = match &library {
        Err(error) if environment::is_denied(error) => (DriverStatus::NoPermission, "this user may not read it".into()),
        Err(error) if error.kind() == NotFound => (DriverStatus::Dangling, "it leads to no file".into()),
        Err(error) => (DriverStatus::Broken, format!("not a valid {}: {error}", loader.file_kind)),
        Ok(name) => match environment.libraries(name).as_slice() {
            // The dynamic linker expands tokens such as $LIB by rules of its own.
            [] if name.to_string_lossy().contains('$') => (DriverStatus::Installed, name.display().to_string()),
            [] => (DriverStatus::Dangling, format!("the library {} is missing", name.display())),
            candidates => {
                let path = candidates.iter().find(|path| !environment::is_foreign(path))?;
                seen.insert(fs::canonicalize(path).unwrap_or_else(|_| path.clone())).then_some(())?;
                match File::open(path) {
                    Ok(_) => (DriverStatus::Installed, path.display().to_string()),
                    Err(error) => (DriverStatus::NoPermission, format!("cannot read {}: {error}", path.display())),
                }
            }
        },
    };
    let filter = library.ok().map(|library| (loader.only)(&file, &library));
    Some(Driver { report: DriverReport::new(backend, Some(&file), status, detail), filter, file })
}
