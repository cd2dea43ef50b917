//! The policy, the selector language and inventories, through the public API.

mod explanations;
mod hardware;
mod inventory;
mod machines;
mod properties;
mod selectors;
mod workloads;
