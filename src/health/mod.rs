//! Whether drivers and devices really work, how fast they are, and the memory of both.
//!
//! A [`Picker`](crate::Picker) checks what it chooses by itself. This is for tools such as `devpick doctor`.

mod known_answer;
#[cfg(unix)]
mod signals;
pub(crate) mod watch;

pub use crate::drivers::{DriverReport, DriverStatus};
pub use crate::rating::rate;
pub use devpick_core::{Checkup, Health};

use crate::cache::{CRASH_LIFETIME, FAILURE_LIFETIME, SUCCESS_LIFETIME, Shelf};
use crate::{Descriptor, Inventory, Platform, Rating, Result, digest::digest, drivers};
use devpick_core::backend::{Conduct, Nature};
use std::thread;

/// Lists the devices and checks each that has not been checked lately, in both precisions.
pub fn examine<P: Platform>(platform: &P) -> Inventory {
    let mut inventory = crate::visibility::inventory(platform);
    if platform.nature() == Nature::Scripted {
        return inventory;
    }
    let records = Records::open();
    records.annotate(&mut inventory);
    let examined = |device: &Descriptor| {
        let mut device = device.clone();
        records.complete(platform, &mut device, true);
        device.health
    };
    let mut results = thread::scope(|scope| {
        let threads: Vec<_> = inventory.devices().map(|device| scope.spawn(|| examined(device))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap_or_default()).collect::<Vec<_>>().into_iter()
    });
    inventory.update(|device| device.health = results.next().unwrap_or_default());
    inventory
}

/// Empties the cache: what devices there are, how they fared, how fast they are, which kernels crashed them, and
/// compiled kernels.
pub fn forget_all() -> Result<()> {
    Shelf::ALL.into_iter().try_for_each(Shelf::clear)
}

/// Forgets what devices there are and whether they are healthy, so that they are tried afresh.
pub fn forget_checkups() -> Result<()> {
    [Shelf::Inventories, Shelf::Checkups].map(Shelf::clear).into_iter().collect()
}

/// The cache's verdicts for this machine as it is now.
pub(crate) struct Records {
    machine: String,
}

impl Records {
    pub fn open() -> Self {
        Self { machine: drivers::fingerprint() }
    }

    fn key(&self, device: &Descriptor, double: bool) -> String {
        digest(format!("{} {} {double}", self.machine, route_key(device)).as_bytes())
    }

    /// Adds what is remembered, and tries nothing.
    pub fn annotate(&self, inventory: &mut Inventory) {
        let recent = Shelf::Crashes.files().filter(|file| file.age < CRASH_LIFETIME);
        let crashes: Vec<_> = recent.filter_map(|file| file.path.file_name()?.to_str().map(String::from)).collect();
        inventory.update(|device| {
            [device.health.single, device.health.double] =
                [false, true].map(|double| Shelf::Checkups.get(&self.key(device, double)));
            device.measured = Shelf::Ratings.get(&rating_key(device)).or(device.measured);
            let prefix = route_key(device) + "-";
            device.health.fatal_kernels =
                crashes.iter().filter_map(|name| name.strip_prefix(&prefix)).map(String::from).collect();
            device.health.fatal_kernels.sort();
        });
    }

    pub fn remember_rating(&self, device: &Descriptor, rating: &Rating) {
        Shelf::Ratings.put(&rating_key(device), rating, SUCCESS_LIFETIME);
    }

    /// Runs the checks that `device` still lacks, and says whether there were any.
    pub fn complete<P: Platform>(&self, platform: &P, device: &mut Descriptor, double: bool) -> bool {
        let before = device.health.clone();
        if device.health.single.is_none() && device.unusable.is_none() {
            device.health.single = Some(self.checkup(platform, device, false));
        }
        if double
            && device.f64 == Some(true)
            && device.health.double.is_none()
            && matches!(device.health.single, Some(Checkup::Passed | Checkup::PassedInWorker))
        {
            device.health.double = Some(self.checkup(platform, device, true));
        }
        device.health != before
    }

    fn checkup<P: Platform>(&self, platform: &P, device: &Descriptor, double: bool) -> Checkup {
        Shelf::Checkups.get_or_make(&self.key(device, double), || match known_answer::run(platform, device, double) {
            Ok(Conduct::Clean) => (Checkup::Passed, SUCCESS_LIFETIME),
            Ok(Conduct::Unruly) => (Checkup::PassedInWorker, FAILURE_LIFETIME),
            Err(error) => (Checkup::Failed(error.to_string()), known_answer::lifetime_of(&error, FAILURE_LIFETIME)),
        })
    }
}

/// Nothing measures a device unasked, so a rating outlives changes to the machine that leave its device alone.
fn rating_key(device: &Descriptor) -> String {
    let hardware = (gethostname::gethostname(), &device.name, device.compute_units, device.properties.get("threads"));
    digest(format!("{} {hardware:?}", route_key(device)).as_bytes())
}

/// One device under one version of its driver.
fn route_key(device: &Descriptor) -> String {
    digest(format!("{} {:?}", device.id, device.driver_version).as_bytes())
}
