//! This computer as one value: its environment, cache and workers, and all that is done with them.
//!
//! A platform only lists and opens, in the process that calls it. The machine decides in which process that happens,
//! tests what was found and remembers the results, going by each backend's [`BackendInfo`] alone.

mod drivers;
mod environment;
mod fingerprint;
mod health;
mod listing;
mod losses;
mod opening;
mod rating;
mod visibility;
mod workers;

pub use drivers::{DriverChoice, DriverReport, DriverStatus};
pub use health::{examine, forget_all, forget_checkups, try_out};
pub use opening::{Handle, PLUG_IN_REMEDY};
pub use rating::rate;
pub use workers::{init, set_helper};

use crate::platforms::is_builtin;
use devpick_core::backend::{BackendInfo, Platform};
use devpick_core::{Backend, Descriptor, Error, ErrorKind, Inventory, Position, Result};
use devpick_host::cache::{Cache, FAILURE_LIFETIME};
use environment::Environment;
use std::{any::type_name, sync::Arc, time::Duration};
use workers::Workers;

/// The computer under one platform's backends, as it was when this was made.
pub struct Machine {
    backends: Vec<BackendInfo>,
    /// Part of each key in the cache. It is empty for devpick's own platforms, whose findings all programs share. Any
    /// other may have faults of its own, which are no other program's concern and which a rebuild may mend.
    owner: String,
    environment: Arc<Environment>,
    cache: Cache,
    workers: Workers,
}

impl Machine {
    /// If every backend is simulated the machine is empty, with no variables, cache or workers.
    pub fn under<P: Platform>(platform: &P) -> Self {
        let backends = platform.backends();
        let is_foreign = !is_builtin::<P>() && backends.iter().any(|info| !info.is_simulated);
        Self::new(backends, if is_foreign { fingerprint::of_program(type_name::<P>()) } else { String::new() })
    }

    fn new(backends: Vec<BackendInfo>, owner: String) -> Self {
        let (environment, cache) = match backends.iter().all(|info| info.is_simulated) {
            true => (Arc::default(), Cache::default()),
            false => (Environment::current(), Cache::of_user()),
        };
        Self { backends, owner, workers: Workers::new(&environment), environment, cache }
    }

    /// The same as it is now. Workers inherit today's environment, so what they find must not be filed under an old one.
    pub fn refreshed(&self) -> Result<Self> {
        let machine = Self::new(self.backends.clone(), self.owner.clone());
        machine.workers.deadline().map(|_| machine)
    }

    pub fn backends(&self) -> &[BackendInfo] {
        &self.backends
    }

    /// `None` if it is simulated or is not the platform's, either of which leaves the machine nothing to do.
    pub fn real(&self, backend: Backend) -> Option<&BackendInfo> {
        self.backends.iter().find(|info| !info.is_simulated && info.backend == backend)
    }
}

/// Every route to the hardware of `device`, its own included.
pub fn routes_to_card(device: &Descriptor, inventory: &Inventory) -> Vec<Position> {
    let card = inventory.hardware().into_iter().find(|routes| routes.iter().any(|it| it.position == device.position));
    card.into_iter().flatten().chain([device]).map(|route| route.position).collect()
}

/// How long a driver's failure is remembered. One that is merely busy or full now may be fine in a minute.
fn lifetime_of(failure: &Error) -> Duration {
    match failure.kind() {
        _ if failure.is_external() => Duration::ZERO,
        ErrorKind::Input => Duration::ZERO,
        // Long enough for the device that is chosen instead to open apart from this driver.
        ErrorKind::OutOfMemory => Duration::from_secs(60),
        ErrorKind::Driver | ErrorKind::Timeout => FAILURE_LIFETIME / 24,
        _ => FAILURE_LIFETIME,
    }
}
