//! The policy, the selector language and inventories, through the public API.

mod explanations;
mod hardware;
mod identity;
mod inventory;
mod machines;
mod models;
mod properties;
mod selectors;
mod workloads;
