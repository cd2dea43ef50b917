//! Cutting a range of items into pieces for several devices. Time reaches it as numbers, so a run can be simulated.

mod capacity;
mod schedule;

pub use capacity::{Capacity, Shape};
pub use schedule::{Scheduler, Step};
