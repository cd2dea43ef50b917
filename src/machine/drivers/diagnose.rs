//! Turns what the probes saw into an inventory and a report on each driver.

use super::DriverStatus::{Broken, Hindered, Misbehaving, NoDevice, NoDriver, NoLoader, Working};
use super::installed::{Driver, Installed};
use super::loader::NO_LOADER;
use super::probe::{Probes, errors, is_clean};
use super::{Discovery, DriverReport, Route};
use crate::machine::lifetime_of;
use devpick_core::{Class, ErrorKind, Inventory, PlatformRecord, Problem, Result};
use devpick_host::cache::{FAILURE_LIFETIME, SUCCESS_LIFETIME};
use devpick_isolate::{Exit, Listing};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

pub fn conclude(installed: &Installed, Probes { together, mut alone }: Probes) -> Discovery {
    let outcomes = || alone.iter().flatten().chain([&together]);
    let shortest_life = outcomes().filter_map(|outcome| outcome.as_ref().err()).map(lifetime_of).min();
    let is_all_hindered = outcomes().all(|outcome| outcome.as_ref().is_err_and(|error| error.is_external()));
    let has_tried_each = !alone.is_empty();
    if is_all_hindered || is_filter_ignored(&together, &alone) {
        alone.clear();
    }
    let reports = installed.drivers.iter().enumerate().map(|(index, driver)| match alone.get(index) {
        Some(Some(outcome)) => judge_driver(installed, driver, outcome),
        _ => driver.report.clone(),
    });
    let mut drivers: Vec<_> = reports.collect();
    let has_culprit = alone.iter().flatten().any(|outcome| !outcome.as_ref().is_ok_and(is_clean));
    let is_clean_together = together.as_ref().is_ok_and(is_clean);
    let (found_alone, found_together) = (alone.iter().flatten().map(count).sum::<usize>(), count(&together));
    // Where no driver is to blame and the loader knows of more than we do, its list is the better one.
    let is_apart = found_alone > found_together
        || found_alone > 0 && (has_culprit || !is_clean_together && found_alone == found_together);

    if installed.drivers.is_empty() || !is_clean_together && !has_culprit {
        let mut whole = judge(installed, None, &together);
        if is_apart {
            whole.detail = format!("the drivers work one by one, but not together: {}", whole.detail);
        }
        drivers.push(whole);
    }
    let is_safe_in_process = is_clean_together && !has_culprit && !is_apart;
    let (joined, routes) = join(installed, alone);
    let (platforms, mut problems) = match together {
        _ if is_apart => (joined, Vec::new()),
        Ok(Listing { inventory, .. }) => {
            // Errors are told again below, with the name of the driver's file.
            let repeated: Vec<_> = errors(&inventory).cloned().collect();
            let (platforms, mut problems) = inventory.into_parts();
            problems.retain(|problem| !repeated.contains(problem));
            (platforms, problems)
        }
        Err(_) => Default::default(),
    };
    if platforms.is_empty() && is_clean_together {
        explain_absence(installed, &problems, &mut drivers);
    }
    drivers.extend(installed.closed_node_reports().chain(installed.unregistered.iter().cloned()));
    let faults = drivers.iter().filter(|driver| driver.status.is_fault()).map(DriverReport::problem);
    problems.splice(0..0, faults);
    let inventory = Inventory::new(platforms, problems);
    let has_failures = drivers.iter().any(|driver| matches!(driver.status, Broken | Misbehaving | Hindered));
    let usual = if has_failures || inventory.devices().next().is_none() { FAILURE_LIFETIME } else { SUCCESS_LIFETIME };
    let lifetime = shortest_life.unwrap_or(usual);
    Discovery { inventory, drivers, is_safe_in_process, lifetime, has_tried_each, is_apart, routes }
}

fn count(outcome: &Result<Listing>) -> usize {
    outcome.as_ref().map_or(0, |listing| listing.inventory.devices().count())
}

/// Some old loaders read no variables, and then every probe lists everything.
fn is_filter_ignored(together: &Result<Listing>, alone: &[Option<Result<Listing>>]) -> bool {
    let ids = |outcome: &Result<Listing>| -> Vec<_> {
        outcome.iter().flat_map(|listing| listing.inventory.devices()).map(|device| device.id.clone()).collect()
    };
    let mut alone = alone.iter().flatten();
    count(together) > 0 && alone.clone().count() > 1 && alone.all(|outcome| ids(outcome) == ids(together))
}

/// A fault in the driver's files explains an empty listing, but a listing with devices overrules it.
fn judge_driver(installed: &Installed, driver: &Driver, outcome: &Result<Listing>) -> DriverReport {
    let report = judge(installed, Some(&driver.file), outcome);
    let is_empty = outcome.as_ref().is_ok_and(|listing| listing.inventory.platforms().is_empty());
    if is_empty && driver.report.status.is_fault() { driver.report.clone() } else { report }
}

/// Under tight limits, a sound driver fails in all the ways that a broken one does.
fn judge(installed: &Installed, file: Option<&Path>, outcome: &Result<Listing>) -> DriverReport {
    let report = judge_as_seen(installed, file, outcome);
    let Some(excuse) = &installed.excuse else { return report };
    let status = match report.status {
        Broken | Hindered => Hindered,
        NoDevice => NoDevice,
        _ => return report,
    };
    DriverReport { status, ..report }.with_remedy(&format!("The driver may be sound: {excuse}"))
}

fn judge_as_seen(installed: &Installed, file: Option<&Path>, outcome: &Result<Listing>) -> DriverReport {
    let Listing { inventory, exit } = match outcome {
        Ok(listing) => listing,
        Err(error) if error.is_external() => return installed.report(file, Hindered, error),
        Err(error) if error.kind() == ErrorKind::Timeout => {
            let remedy =
                "If the machine is only busy, raise DEVPICK_PROBE_TIMEOUT. Otherwise update or remove the driver";
            return installed.report(file, Broken, error).with_remedy(remedy);
        }
        Err(error) => return installed.report(file, Broken, error),
    };
    let errors: Vec<_> = errors(inventory).map(|problem| problem.message.as_str()).collect();
    let devices: Vec<_> = inventory.devices().map(|device| device.label()).collect();
    let no_device = |detail: &str| {
        let remedy =
            "If its hardware is present, check that the kernel module is loaded and that no library is missing";
        installed.report(file, NoDevice, detail).with_remedy(remedy)
    };
    match inventory.platforms() {
        _ if !errors.is_empty() => installed.report(file, Broken, errors.join("; ")),
        _ if *exit == Exit::Unclean => {
            installed.report(file, Misbehaving, "prints to stdout, or crashes or hangs at exit; kept in a worker")
        }
        _ if !devices.is_empty() => installed.report(file, Working, devices.join("; ")),
        [] => no_device("finds no hardware, or does not load"),
        [platform, ..] => {
            let report = no_device(&format!("the platform {} has no devices", platform.name));
            let dormant = installed.dormant.iter().find(|dormant| dormant.platform == platform.name);
            dormant.into_iter().fold(report, |report, dormant| report.with_remedy(dormant.remedy))
        }
    }
}

/// Tells a missing loader from missing drivers.
fn explain_absence(installed: &Installed, problems: &[Problem], drivers: &mut Vec<DriverReport>) {
    let refusal = problems.iter().find(|problem| problem.message.starts_with(NO_LOADER));
    let report = match (installed.loader, refusal) {
        (Some(loader), _) if refusal.is_some() || !installed.has_loader => {
            let detail = format!("{} cannot be loaded", loader.library);
            installed.report(None, NoLoader, detail).with_remedy(loader.install_loader)
        }
        (Some(loader), _) if installed.drivers.is_empty() => {
            let detail = format!("no {} was found", loader.file_kind);
            installed.report(None, NoDriver, detail).with_remedy(loader.install_driver)
        }
        (None, _) if let Some(problem) = problems.first() => {
            let status = if refusal.is_some() { NoLoader } else { NoDriver };
            DriverReport { remedy: problem.remedy.clone(), ..installed.report(None, status, &problem.message) }
        }
        _ => return,
    };
    // With no loader, an empty probe says nothing of a driver.
    *drivers = std::iter::once(report).chain(installed.drivers.iter().map(|driver| driver.report.clone())).collect();
}

/// One list from the drivers that were listed alone, numbered as a loader would.
fn join(installed: &Installed, alone: Vec<Option<Result<Listing>>>) -> (Vec<PlatformRecord>, BTreeMap<String, Route>) {
    let mut found = Vec::new();
    for (driver, outcome) in installed.drivers.iter().zip(alone) {
        if let (Some(filter), Some(Ok(listing))) = (&driver.filter, outcome) {
            found.extend(listing.inventory.into_parts().0.into_iter().map(|platform| (platform, filter)));
        }
    }
    // ocl-icd's order: most GPUs first, then most CPUs, then most devices.
    found.sort_by_key(|(platform, _)| {
        let count = |is: fn(Class) -> bool| platform.devices.iter().filter(|device| is(device.class)).count();
        Reverse((count(Class::is_gpu), count(|class| class == Class::Cpu), platform.devices.len()))
    });
    let are_platforms_numbered = installed.loader.is_some_and(|loader| loader.has_platform_per_driver);
    let (mut platforms, mut routes) = (Vec::<PlatformRecord>::new(), Vec::new());
    for (index, (mut platform, filter)) in (0..).zip(found) {
        for device in &mut platform.devices {
            if are_platforms_numbered {
                device.position.platform = index;
            } else {
                device.position.device = routes.len() as u32;
            }
            routes.push(Route { filter: filter.clone(), id: std::mem::take(&mut device.id) });
        }
        match platforms.last_mut() {
            Some(last) if !are_platforms_numbered && last.name == platform.name => {
                last.devices.extend(platform.devices)
            }
            _ => platforms.push(platform),
        }
    }
    let inventory = Inventory::new(platforms, Vec::new());
    let routes = inventory.devices().map(|device| device.id.clone()).zip(routes).collect();
    (inventory.into_parts().0, routes)
}
