//! Lists a backend in workers: all drivers at once and, if that is in doubt, each alone.

use super::installed::Installed;
use super::loader::Filter;
use devpick_core::{Error, ErrorKind, Inventory, Problem, Result};
use devpick_isolate::{Exit, Listing, Worker};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

/// Which drivers are tried alone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Thoroughness {
    WhereInDoubt,
    /// Even if all is well, so that each has a result of its own.
    EachDriver,
}

pub struct Probes {
    pub together: Result<Listing>,
    /// One for each driver, or none at all. `None` is a driver whose file cannot be read.
    pub alone: Vec<Option<Result<Listing>>>,
}

pub fn filtered(worker: &Worker, filter: &Filter) -> Worker {
    filter.iter().fold(worker.clone(), |worker, (name, value)| worker.env(name, value.as_deref()))
}

/// The problems that are more than an absence.
pub fn errors(inventory: &Inventory) -> impl Iterator<Item = &Problem> {
    inventory.problems().iter().filter(|problem| !problem.is_absence)
}

pub fn is_clean(listing: &Listing) -> bool {
    listing.exit == Exit::Clean && errors(&listing.inventory).next().is_none()
}

/// All probes share one deadline, so that a hang is waited for only once.
pub fn probe(installed: &Installed, worker: &Worker, deadline: Duration, thoroughness: Thoroughness) -> Probes {
    let start = Instant::now();
    thread::scope(|scope| {
        let list = |worker: Worker| {
            let (sender, receiver) = mpsc::channel();
            let worker = worker.call_limit(deadline.saturating_sub(start.elapsed()));
            // If no thread starts, the sender is dropped, and `wait` reports it.
            let _ = thread::Builder::new().spawn_scoped(scope, move || sender.send(Listing::of(&worker)).is_ok());
            receiver
        };
        let wait = |receiver: mpsc::Receiver<_>| {
            receiver
                .recv()
                .unwrap_or_else(|_| Err(Error::new(ErrorKind::OutOfMemory, "cannot start a thread").external()))
        };
        let together = list(worker.clone());
        let early = together.recv_timeout(deadline / 3).ok();
        let is_settled = matches!(&early, Some(Ok(all)) if is_clean(all) && looks_complete(installed, &all.inventory));
        let drivers =
            if is_settled && thoroughness == Thoroughness::WhereInDoubt { &[][..] } else { &installed.drivers };
        let alone: Vec<_> = drivers.iter().map(|it| it.filter.as_ref().map(|it| list(filtered(worker, it)))).collect();
        let alone = alone.into_iter().map(|receiver| receiver.map(wait)).collect();
        Probes { together: early.unwrap_or_else(|| wait(together)), alone }
    })
}

/// Whether nothing suggests that one driver hides another.
fn looks_complete(installed: &Installed, inventory: &Inventory) -> bool {
    let expected = installed.loader.filter(|it| it.has_platform_per_driver).map_or(0, |_| installed.drivers.len());
    inventory.devices().next().is_some() && inventory.platforms().len() >= expected
}
