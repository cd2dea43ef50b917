//! Whether devices really work, and the memory of that.

mod known_answer;
mod marks;
#[cfg(unix)]
mod signals;
mod witness;

pub use known_answer::try_out;
pub use witness::Custody;

use super::{Machine, listing::in_parallel};
use devpick_core::backend::{BackendInfo, Platform};
use devpick_core::{Checkup, Descriptor, Inventory, Rating, Result};
use devpick_host::cache::{CRASH_LIFETIME, Cache, FAILURE_LIFETIME, SUCCESS_LIFETIME, Topic};
use devpick_host::digest::digest;
use devpick_isolate::Exit;

/// Lists the devices and checks each that has not been checked lately, in both precisions.
pub fn examine<P: Platform>(platform: &P) -> Inventory {
    let machine = Machine::under(platform);
    let mut inventory = machine.inventory(platform);
    machine.annotate(&mut inventory);
    let examined = |device: &Descriptor| {
        let mut device = device.clone();
        machine.check_health(platform, &mut device, true);
        device.health
    };
    let is_real = |device: &Descriptor| machine.real(device.backend).is_some();
    let mut results = in_parallel(inventory.devices().filter(|device| is_real(device)), examined).into_iter();
    inventory.update(|device| {
        if is_real(device) {
            device.health = results.next().unwrap_or_default();
        }
    });
    inventory
}

/// Empties the cache: what devices there are, how they fared, how fast they are, which kernels crashed them, and
/// compiled kernels.
pub fn forget_all() -> Result<()> {
    super::losses::forget();
    let cache = Cache::of_user();
    Topic::ALL.into_iter().try_for_each(|topic| cache.section(topic).clear())
}

/// Forgets what devices there are and whether they are healthy or have been lost, so that they are tried afresh.
pub fn forget_checkups() -> Result<()> {
    super::losses::forget();
    clear_checkups(&Cache::of_user())
}

fn clear_checkups(cache: &Cache) -> Result<()> {
    [Topic::Inventories, Topic::Checkups].map(|topic| cache.section(topic).clear()).into_iter().collect()
}

impl Machine {
    pub fn forget_checkups(&self) -> Result<()> {
        clear_checkups(&self.cache)
    }

    /// Adds what is remembered, and tries nothing.
    pub fn annotate(&self, inventory: &mut Inventory) {
        let [checkups, ratings, crashes] =
            [Topic::Checkups, Topic::Ratings, Topic::Crashes].map(|it| self.cache.section(it));
        let recent = crashes.files().filter(|file| file.age < CRASH_LIFETIME);
        let mut crashes: Vec<_> = recent.filter_map(|file| file.path.file_name()?.to_str().map(String::from)).collect();
        crashes.sort();
        inventory.update(|device| {
            let Some(info) = self.real(device.backend) else { return };
            [device.health.single, device.health.double] =
                [false, true].map(|double| checkups.get(&self.checkup_key(info, device, double)));
            device.measured = ratings.get(&rating_key(device)).or(device.measured);
            let prefix = self.health_key(device) + "-";
            let marked = || crashes.iter().filter_map(|name| name.strip_prefix(&prefix));
            let banned: Vec<_> =
                marked().filter_map(|name| name.strip_suffix(marks::BANNED)).map(String::from).collect();
            let is_suspect = |name: &String| !name.ends_with(marks::BANNED) && !banned.contains(name);
            device.health.suspect_kernels = marked().map(String::from).filter(is_suspect).collect();
            device.health.fatal_kernels = banned;
        });
    }

    /// Runs the checks that a real `device` still lacks, and says whether there were any.
    pub fn check_health<P: Platform>(&self, platform: &P, device: &mut Descriptor, double: bool) -> bool {
        let Some(info) = self.real(device.backend) else { return false };
        let before = device.health.clone();
        if device.health.single.is_none() && device.unusable.is_none() {
            device.health.single = Some(self.checkup(platform, info, device, false));
        }
        if double
            && device.f64 == Some(true)
            && device.health.double.is_none()
            && matches!(device.health.single, Some(Checkup::Passed | Checkup::PassedInWorker))
        {
            device.health.double = Some(self.checkup(platform, info, device, true));
        }
        device.health != before
    }

    pub(super) fn remember_rating(&self, device: &Descriptor, rating: &Rating) {
        self.cache.section(Topic::Ratings).put(&rating_key(device), rating, SUCCESS_LIFETIME);
    }

    fn checkup<P: Platform>(&self, platform: &P, info: &BackendInfo, device: &Descriptor, double: bool) -> Checkup {
        let run = || match known_answer::run(self, platform, device, double) {
            Ok(Exit::Clean) => (Checkup::Passed, SUCCESS_LIFETIME),
            Ok(Exit::Unclean) => (Checkup::PassedInWorker, FAILURE_LIFETIME),
            Err(error) => {
                let excuse = self.environment.excuse().map(|excuse| format!("; {excuse}")).unwrap_or_default();
                (Checkup::Failed(format!("{error}{excuse}")), super::lifetime_of(&error))
            }
        };
        self.cache.section(Topic::Checkups).get_or_make(&self.checkup_key(info, device, double), run)
    }

    fn checkup_key(&self, info: &BackendInfo, device: &Descriptor, double: bool) -> String {
        digest(format!("{} {} {double}", self.environment.fingerprint(info), self.health_key(device)))
    }

    fn health_key(&self, device: &Descriptor) -> String {
        if self.owner.is_empty() { route_key(device) } else { digest(route_key(device) + &self.owner) }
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
