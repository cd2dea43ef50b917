//! Several devices that act as one.

mod job;
mod member;
mod programs;
mod run;

pub use job::Job;

use crate::{Auto, Context, Descriptor, Error, Inventory, Platform, Result};
use devpick_core::fail;
use programs::Programs;
use std::{fmt, time::Duration};

/// Distinct pieces of hardware that share out a [`Job`]. [`Picker::open_group`](crate::Picker::open_group) makes one.
pub struct Group<P: Platform = Auto> {
    /// For each context. Declared first, to be dropped before them.
    programs: Vec<Programs<P>>,
    contexts: Vec<Context<P>>,
}

/// What one device did of a job.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Contribution {
    /// The device.
    pub device: Descriptor,
    /// The items that it finished.
    pub items: usize,
    /// The pieces that those came in.
    pub pieces: usize,
    /// For how long it had a piece under way, transfers included.
    pub busy: Duration,
    /// Why it left the job, if it did.
    pub failure: Option<Error>,
}

impl<P: Platform> Group<P> {
    /// A group of devices that are already open. Two routes to one card are refused, as they would only compete.
    pub fn new(contexts: impl IntoIterator<Item = Context<P>>) -> Result<Self> {
        let contexts: Vec<_> = contexts.into_iter().collect();
        if contexts.is_empty() {
            fail!(Argument, "a group needs at least one device");
        }
        let devices: Vec<_> = contexts.iter().map(Context::device).collect();
        for (index, device) in devices.iter().enumerate() {
            if devices[..index].iter().any(|other| (&other.id, other.position) == (&device.id, device.position)) {
                fail!(Argument, "{device} is in the group twice");
            }
        }
        for routes in devices.into_iter().cloned().collect::<Inventory>().hardware() {
            if let [first, second, ..] = routes[..] {
                fail!(Argument, "{first} and {second} are the same hardware, which a group uses once");
            }
        }
        Ok(Self { programs: contexts.iter().map(|_| Programs::new()).collect(), contexts })
    }

    /// Its devices. There is at least one.
    pub fn contexts(&self) -> &[Context<P>] {
        &self.contexts
    }

    /// Does the job, and tells what each device did, in the order of [`Group::contexts`]. A kernel is compiled by its
    /// first job only.
    ///
    /// It fails if the job is malformed or cancelled, or if every device fails. Some pieces may then have been done.
    pub fn run(&self, job: Job<'_>) -> Result<Vec<Contribution>> {
        run::run(self, job)
    }
}

impl<P: Platform> fmt::Debug for Group<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Group").field(&self.contexts).finish()
    }
}
