//! Inventories on disk.

use crate::{Inventory, Result, input};
use std::{io::Read, path::Path};

pub(crate) use devpick_host::files::io_error;
#[doc(hidden)]
pub use {devpick_host::files::write_atomically, input::read_bytes};

const MAX_INVENTORY_BYTES: u64 = 16 << 20;
/// A config file or a kernel.
const MAX_TEXT_BYTES: u64 = 1 << 20;

/// Reads a recorded machine from a file.
pub fn load_inventory(path: impl AsRef<Path>) -> Result<Inventory> {
    let path = path.as_ref();
    parse_inventory(&read_bytes(path, MAX_INVENTORY_BYTES)?).map_err(|error| error.about(path.display()))
}

/// Reads a recorded machine from a stream, or from bytes in memory.
///
/// With the `import` feature, the output of `clinfo` or `vulkaninfo --summary` serves as well as devpick's JSON.
pub fn read_inventory(reader: impl Read) -> Result<Inventory> {
    parse_inventory(&input::read_stream(reader, MAX_INVENTORY_BYTES)?)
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
    crate::anonymous::Private::of_this_process().remove_from(inventory.clone()).to_json()
}

/// Saves an inventory's [`recording`]. The file is replaced in one step, so a failure leaves the old one whole.
pub fn save_inventory(inventory: &Inventory, path: impl AsRef<Path>) -> Result<()> {
    write_atomically(path.as_ref(), recording(inventory).as_bytes())
}

pub(crate) fn read_text(path: &Path) -> Result<String> {
    Ok(decode(&read_bytes(path, MAX_TEXT_BYTES)?))
}

/// Text as editors and shells save it: UTF-8 or UTF-16, with or without a BOM, or else Latin-1. Lines end in `\n`.
fn decode(bytes: &[u8]) -> String {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().map(|&pair| unit(pair)).collect::<Vec<_>>())
    };
    let text = match bytes {
        [0xff, 0xfe, ..] | [1..=255, 0, 1..=255, 0, ..] => utf16(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=255, 0, 1..=255, ..] => utf16(u16::from_be_bytes),
        _ => bytes.utf8_chunks().fold(String::with_capacity(bytes.len()), |mut text, chunk| {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().map(|&byte| char::from(byte)));
            text
        }),
    };
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_encoding_gives_the_same_text() {
        let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect::<Vec<_>>();
        for bytes in [
            "\u{feff}ab\r\n®".as_bytes().to_vec(),
            b"ab\r\xae".to_vec(),
            utf16("\u{feff}ab\r\n®", u16::to_le_bytes),
            utf16("\u{feff}ab\n®", u16::to_be_bytes),
            utf16("ab\n®", u16::to_le_bytes),
        ] {
            assert_eq!(decode(&bytes), "ab\n®");
        }
    }

    #[test]
    fn endless_input_is_refused() {
        assert!(read_inventory(std::io::repeat(b' ')).unwrap_err().to_string().contains("16 MiB"));
    }
}
