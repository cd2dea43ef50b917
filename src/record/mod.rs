//! Inventories to and from files.

mod anonymous;

use crate::{Inventory, Result};
use devpick_host::files::write_atomically;
use devpick_host::input::{decode, read_bytes, read_stream};
use std::{io::Read, path::Path};

const MAX_INVENTORY_BYTES: u64 = 16 << 20;

/// Reads a recorded machine from a file.
pub fn load_inventory(path: impl AsRef<Path>) -> Result<Inventory> {
    let path = path.as_ref();
    parse_inventory(&read_bytes(path, MAX_INVENTORY_BYTES)?).map_err(|error| error.about(path.display()))
}

/// Reads a recorded machine from a stream, or from bytes in memory.
///
/// With the `import` feature, the output of `clinfo` or `vulkaninfo --summary` serves as well as devpick's JSON.
pub fn read_inventory(reader: impl Read) -> Result<Inventory> {
    parse_inventory(&read_stream(reader, MAX_INVENTORY_BYTES)?)
}

fn parse_inventory(bytes: &[u8]) -> Result<Inventory> {
    #[cfg(feature = "import")]
    let parse = devpick_import::parse;
    #[cfg(not(feature = "import"))]
    let parse = Inventory::from_json;
    parse(&decode(bytes))
}

/// The inventory as JSON that is fit to publish: with no user name, host name or home folder.
pub fn recording(inventory: &Inventory) -> String {
    anonymous::Private::of_this_process().remove_from(inventory.clone()).to_json()
}

/// Saves an inventory's [`recording`]. The file is replaced in one step, so a failure leaves the old one whole.
pub fn save_inventory(inventory: &Inventory, path: impl AsRef<Path>) -> Result<()> {
    write_atomically(path.as_ref(), recording(inventory).as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endless_input_is_refused() {
        assert!(read_inventory(std::io::repeat(b' ')).unwrap_err().to_string().contains("16 MiB"));
    }
}
