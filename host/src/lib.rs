//! What devpick and its backends need of the host, and the pure core may not touch: threads, files and variables.
//!
//! It is plumbing between devpick's own crates, and may change in any release.
#![deny(unsafe_op_in_unsafe_fn)]

pub mod binaries;
pub mod cache;
pub mod digest;
pub mod environment;
pub mod files;
mod pool;
pub mod staging;

pub use pool::Pool;
