//! `devpick doctor`

use crate::options::{Options, TESTING, Work};
use crate::output::{self, BAD, DIM, GOOD, PLAIN, WARNING, paint};
use crate::progress::during;
use crate::table::{Cell, Table, cell};
use devpick::health::{self, Checkup, DriverReport, DriverStatus};
use devpick::{Auto, Descriptor, Inventory, Mock, Result, Selector};
use devpick_core::fail;
use devpick_host::limits::tight_limits;
use serde_json::json;

pub const EXAMPLES: &str = "\
Examples:
  devpick doctor
  devpick doctor --device gpu              succeed only if a GPU works
  devpick doctor --reset                   also forget which kernels crashed a device
  devpick doctor --inventory machine.json  show the verdicts in a recording";

const REMEDY: &str = "Update or reinstall its driver, then run `devpick doctor` again";
const REMEDY_UNDER_LIMITS: &str = "Raise this process's limits, then run `devpick doctor` again";

#[derive(clap::Args)]
pub struct Doctor {
    /// First forget everything remembered, including which kernels crashed a device
    #[arg(long)]
    reset: bool,
}

impl Doctor {
    pub fn execute(self, options: &Options) -> Result<()> {
        let (drivers, inventory) = match options.recording()? {
            Some(_) if self.reset => fail!(Input, "--reset is for this machine, and does not go with --inventory"),
            Some(inventory) => (Vec::new(), inventory),
            None => self.test(options.device.as_ref())?,
        };
        // A broken setting must not stop the command that looks for what is broken.
        let survey = options.picker(Mock::replay(inventory.clone()), &Work::default()).survey();
        let chosen = survey.inspect_err(|error| output::note(error)).ok().and_then(|(_, decision)| decision.chosen);
        let is_wanted = |device: &&Descriptor| options.device.as_ref().is_none_or(|wanted| wanted.matches(device));
        let devices: Vec<_> = inventory.devices().filter(is_wanted).collect();
        if options.json {
            let entry =
                |device: &&Descriptor| json!({"device": device, "works": works(device), "faults": faults(device)});
            let devices: Vec<_> = devices.iter().map(entry).collect();
            let (chosen, problems) = (chosen.map(|device| device.id), inventory.problems());
            output::print_json(
                &json!({"drivers": drivers, "devices": devices, "chosen": chosen, "problems": problems}),
            )?;
        } else {
            let tables = [driver_table(&drivers), device_table(&devices, chosen.as_ref())];
            let tables: Vec<_> = tables.into_iter().flatten().map(|table| table.to_string()).collect();
            output::print(&(tables.join("\n") + &advice(&drivers, &devices, &inventory)))?;
        }
        match devices.iter().any(|device| works(device) == Some(true)) {
            true => Ok(()),
            false if devices.is_empty() && options.device.is_some() => fail!(NoDevice, "no device matches --device"),
            false => fail!(NoDevice, "no device has passed its health check"),
        }
    }

    fn test(&self, selector: Option<&Selector>) -> Result<(Vec<DriverReport>, Inventory)> {
        if self.reset {
            health::forget_all()?;
        } else if let Err(error) = health::forget_checkups() {
            output::note(format_args!("these may be remembered results: {error}"));
        }
        if selector.is_some_and(Selector::is_native_only) {
            #[cfg(feature = "native")]
            return Ok((Vec::new(), during(TESTING, || health::examine(&devpick::Native::new()))));
            #[cfg(not(feature = "native"))]
            fail!(NoDevice, "this devpick was built without the `native` feature");
        }
        let platform = Auto::new();
        let drivers = during("Trying the drivers", || platform.drivers());
        Ok((drivers, during(TESTING, || health::examine(&platform))))
    }
}

/// `None` if a recording does not say.
fn works(device: &Descriptor) -> Option<bool> {
    match device.unusable {
        Some(_) => Some(false),
        None => device.health.single.as_ref().map(|checkup| !matches!(checkup, Checkup::Failed(_))),
    }
}

fn faults(device: &Descriptor) -> Vec<String> {
    let mut faults: Vec<_> = device.unusable.iter().cloned().collect();
    for (precision, checkup) in [("f32", &device.health.single), ("f64", &device.health.double)] {
        if let Some(Checkup::Failed(cause)) = checkup {
            faults.push(format!("failed in {precision}: {cause}"));
        }
    }
    if let count @ 1.. = device.health.fatal_kernels.len() {
        faults.push(format!("is closed to {count} kernel(s) that crashed it, until `devpick doctor --reset`"));
    }
    faults
}

fn driver_table(drivers: &[DriverReport]) -> Option<Table> {
    let mut table = Table::with_header(&["BACKEND", "DRIVER", "RESULT", "DETAIL"]);
    for driver in drivers {
        let style = match driver.status {
            DriverStatus::Working => GOOD,
            status if status.is_fault() => BAD,
            _ => PLAIN,
        };
        // A fault is told in full beneath the tables.
        let detail = if driver.status.is_fault() { "see below" } else { &driver.detail };
        let file = driver.file.as_deref().unwrap_or("-");
        table.row([cell(PLAIN, driver.backend), cell(PLAIN, file), cell(style, driver.status), cell(DIM, detail)]);
    }
    (!drivers.is_empty()).then_some(table)
}

fn device_table(devices: &[&Descriptor], chosen: Option<&Descriptor>) -> Option<Table> {
    let mut table = Table::with_header(&["POSITION", "DEVICE", "F32", "F64", ""]);
    for device in devices {
        let is_chosen = chosen.is_some_and(|chosen| chosen.position == device.position);
        table.row([
            cell(PLAIN, device.position),
            cell(PLAIN, device.label()),
            result(device.health.single.as_ref(), device.unusable.is_none()),
            result(device.health.double.as_ref(), device.unusable.is_none() && device.f64 != Some(false)),
            cell(GOOD, if is_chosen { "chosen" } else { "" }),
        ]);
    }
    (!devices.is_empty()).then_some(table)
}

fn result(checkup: Option<&Checkup>, is_supported: bool) -> Cell {
    match checkup {
        Some(Checkup::Passed) => cell(GOOD, "passed"),
        Some(Checkup::PassedInWorker) => cell(GOOD, "passed, kept in a worker"),
        Some(_) => cell(BAD, "failed"),
        None => cell(DIM, if is_supported { "not tested" } else { "unsupported" }),
    }
}

fn advice(drivers: &[DriverReport], devices: &[&Descriptor], inventory: &Inventory) -> String {
    // A driver's remedy may say what a problem's does, and more.
    let is_extended = |advice: &str| {
        let mut remedies = drivers.iter().filter(|it| it.status == DriverStatus::NoDriver).flat_map(|it| &it.remedy);
        remedies.any(|remedy| remedy.strip_prefix(advice).is_some_and(|rest| !rest.is_empty()))
    };
    let mut problems = inventory.problems().to_vec();
    problems.retain(|problem| !(problem.is_absence && problem.remedy.as_deref().is_some_and(is_extended)));
    let mut text = output::problems(&problems);
    for driver in drivers.iter().filter(|driver| !driver.status.is_fault()) {
        let has_gpu = inventory.devices().any(|device| device.backend == driver.backend && device.class.is_gpu());
        // A driver that is there and is not registered is worth a word even beside another GPU.
        let is_wanted = !has_gpu || driver.status == DriverStatus::NoDriver;
        let is_new = |remedy: &&String| is_wanted && !text.contains(*remedy);
        if let Some(remedy) = driver.remedy.as_ref().filter(is_new) {
            text += &format!("\n{}: {}\n  {}\n", paint(WARNING, driver.backend), driver.status, paint(PLAIN, remedy));
        }
    }
    for device in devices {
        text.extend(
            faults(device).iter().map(|fault| format!("\n{} {}\n", paint(WARNING, device), paint(PLAIN, fault))),
        );
        if device.health.has_failed() {
            text += &format!("  {}\n", if tight_limits().is_empty() { REMEDY } else { REMEDY_UNDER_LIMITS });
        }
    }
    text
}
