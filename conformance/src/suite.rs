//! Which tests run on which devices.

use crate::check::{Outcome, Stop};
use crate::contract::{self, Subject};
use crate::{Test, options::Options, report::Report};
use devpick::{Backend, Descriptor, Inventory, Platform};
use libtest_mimic::Arguments;
use std::{error::Error, process::ExitCode, sync::Arc};

/// A table of tests by device, for a run that needs more than [`run`](crate::run) does.
pub struct Suite {
    options: Options,
    report: Report,
    /// That of each platform.
    inventories: Vec<Inventory>,
    /// Each backend of those platforms.
    backends: Vec<Backend>,
    tested: Vec<Descriptor>,
}

impl Suite {
    /// Runs the tests that `plan` adds, prints the table and writes the report.
    ///
    /// It fails if a test does, if a required backend has no device, or if there is no device at all.
    /// Options are environment variables, so that `cargo test` and a stand-alone binary behave alike:
    ///
    /// - `DEVPICK_TEST_DEVICE`: a selector; only the devices that it matches are tested.
    /// - `DEVPICK_TEST_REQUIRE`: backends, such as `opencl,wgpu`, for which having no device is a failure.
    /// - `DEVPICK_TEST_REPORT`: a folder that receives `junit.xml` and `inventory.json`.
    pub fn run(plan: impl FnOnce(&mut Self)) -> ExitCode {
        Self::run_with(Options::from_environment(), plan)
    }

    pub(crate) fn run_with(options: devpick::Result<Options>, plan: impl FnOnce(&mut Self)) -> ExitCode {
        Self::try_run(options, plan).unwrap_or_else(|error| {
            eprintln!("error: {error}");
            ExitCode::from(2)
        })
    }

    /// Adds a column, under its position, for each usable device of the platform that the selector allows.
    pub fn platform<P: Platform>(&mut self, make: impl Fn() -> P + Send + Sync + 'static, tests: &[Test<P>]) {
        let (platform, make) = (make(), Arc::new(make));
        let inventory = platform.inventory();
        for device in inventory.devices() {
            let (column, make) = (device.position.to_string(), Arc::clone(&make));
            match &device.unusable {
                _ if !self.options.selects(device) => {}
                Some(reason) => self.verdict(&column, Stop::Skip(format!("{device} {reason}"))),
                None => {
                    self.column(&column, move || make(), device, tests);
                    self.tested.push(device.clone());
                }
            }
        }
        self.backends.extend(platform.backends().iter().map(|info| info.backend));
        self.inventories.push(inventory);
    }

    /// The devices that [`Suite::platform`] has added.
    pub fn devices(&self) -> &[Descriptor] {
        &self.tested
    }

    /// Adds a column for one device: the checks of its platform's contract, and then `tests`, which share one context.
    pub fn column<P: Platform>(
        &mut self,
        column: &str,
        make: impl Fn() -> P + Send + Sync + 'static,
        device: &Descriptor,
        tests: &[Test<P>],
    ) {
        self.report.describe(column, &device.name);
        let subject = Arc::new(Subject::new(make, device.clone()));
        for (name, check) in contract::checks() {
            let subject = Arc::clone(&subject);
            self.test(column, name, move || check(&subject));
        }
        for &(name, test) in tests {
            let subject = Arc::clone(&subject);
            self.test(column, name, move || test(subject.context()?));
        }
    }

    /// Adds one test to a column.
    pub fn test(&mut self, column: &str, name: &'static str, test: impl FnOnce() -> Outcome + Send + 'static) {
        self.report.add(column, name, test);
    }

    /// Stands in for the tests of a column whose device cannot be had.
    pub fn verdict(&mut self, column: &str, verdict: Stop) {
        self.test(column, "available", || Err(verdict));
    }

    fn try_run(options: devpick::Result<Options>, plan: impl FnOnce(&mut Self)) -> Result<ExitCode, Box<dyn Error>> {
        let (arguments, options) = (Arguments::from_args(), options?);
        let (report, inventories, backends, tested) = Default::default();
        let mut suite = Self { options, report, inventories, backends, tested };
        plan(&mut suite);
        let inventory = Inventory::merge(std::mem::take(&mut suite.inventories));
        suite.account_for_absences(&inventory);
        let folder = suite.options.folder.as_deref().filter(|_| !arguments.list);
        // Saved first, so that it survives a driver's crash.
        if let Some(folder) = folder {
            std::fs::create_dir_all(folder).map_err(|error| format!("{}: {error}", folder.display()))?;
            devpick::files::save_inventory(&inventory, folder.join("inventory.json"))?;
        }
        let is_idle = !arguments.list && !suite.report.has_devices();
        let conclusion = suite.report.run(arguments)?;
        if let Some(folder) = folder {
            devpick_host::files::write_atomically(&folder.join("junit.xml"), suite.report.junit()?.as_bytes())?;
        }
        if is_idle && !conclusion.has_failed() {
            let reasons: Vec<_> = suite.backends.iter().map(|&backend| why_absent(backend, &inventory)).collect();
            return Err(format!("there is no device to test: {}", reasons.join("; ")).into());
        }
        Ok(conclusion.exit_code())
    }

    fn account_for_absences(&mut self, inventory: &Inventory) {
        if let Some(selector) = self.options.selector.as_ref().filter(|_| self.tested.is_empty()) {
            let devices: Vec<_> = inventory.devices().map(Descriptor::to_string).collect();
            self.verdict("selector", Stop::Fail(format!("`{selector}` matches no usable device of {devices:?}")));
        }
        let expected =
            std::collections::BTreeSet::from_iter(self.backends.iter().chain(&self.options.required).copied());
        for backend in expected {
            let reason = why_absent(backend, inventory);
            match self.options.required.contains(&backend) {
                _ if self.tested.iter().any(|device| device.backend == backend) => {}
                true => self.verdict(backend.as_str(), Stop::Fail(format!("required, but {reason}"))),
                false => self.verdict(backend.as_str(), Stop::Skip(reason)),
            }
        }
    }
}

fn why_absent(backend: Backend, inventory: &Inventory) -> String {
    let problems = inventory.problems().iter().filter(|problem| problem.backend == backend);
    let mut reasons: Vec<_> = problems.map(|problem| problem.message.clone()).collect();
    for device in inventory.devices().filter(|device| device.backend == backend) {
        reasons
            .push(format!("{device} {}", device.unusable.as_deref().unwrap_or("is left out by DEVPICK_TEST_DEVICE")));
    }
    if reasons.is_empty() { format!("{backend} has no device") } else { reasons.join("; ") }
}
