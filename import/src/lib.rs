//! Reads a machine from what its user pasted into a bug report.
//!
//! Importers only recover the properties that a live driver would give. `devpick-core` interprets them.
//!
//! ```
//! let machine = devpick_import::parse("$ clinfo -l\nPlatform #0: NVIDIA CUDA\n `-- Device #0: NVIDIA H200\n")?;
//! assert_eq!(machine.devices().next().unwrap().name, "NVIDIA H200");
//! # Ok::<(), devpick_core::Error>(())
//! ```
#![forbid(unsafe_code)]

mod clinfo;
mod json;
mod paste;
mod vulkaninfo;

use devpick_core::{Inventory, Result, fail};

/// Detects and reads devpick's JSON, `clinfo` (plain, `--raw`, `--json`, `-l`, or AMD's) and `vulkaninfo`.
///
/// Quoting, fences, prompts and driver noise are ignored. A dump that is cut off or filtered gives what it holds,
/// and says so in [`Inventory::problems`].
pub fn parse(text: &str) -> Result<Inventory> {
    if text.trim().is_empty() {
        fail!(Input, "it is empty: did the `devpick record`, `clinfo` or `vulkaninfo` that was to fill it fail?");
    }
    if let Ok(inventory) = Inventory::from_json(text) {
        return Ok(inventory);
    }
    let lines = paste::lines(text);
    let from_json = match json::find(&lines) {
        Some(json) if json.is_recording() => return json.recording(),
        Some(json) => clinfo::from_json(&json).transpose(),
        None => None,
    };
    // Another program's JSON, sound or not, may stand beside a dump.
    let opencl = match from_json {
        Some(Ok(inventory)) => Some(inventory),
        failure => clinfo::from_text(&lines)?.map(Ok).or(failure).transpose()?,
    };
    let parts: Vec<_> = opencl.into_iter().chain(vulkaninfo::parse(&lines)?).collect();
    if parts.is_empty() {
        fail!(
            Input,
            "not a devpick inventory or a known dump: expected the JSON of `devpick record`, or the output of \
             `clinfo` (plain, --raw, --json or -l) or `vulkaninfo`"
        );
    }
    let inventory = Inventory::merge(parts);
    Inventory::check_counts(inventory.platforms().len(), inventory.devices().count())?;
    Ok(inventory)
}
