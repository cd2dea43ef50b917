//! Choosing a device: gathers the user's settings and the machine's devices, asks the core, and opens the winner.

mod auto;
mod child;
mod choices;
mod claim;
mod decide;
mod group;
mod picker;
pub mod settings;
mod workload;

pub use auto::Combined;
pub use child::ChildEnvironment;
pub use choices::Choice;
pub use claim::Claim;
pub use picker::{Picker, open};
pub use workload::Workload;
