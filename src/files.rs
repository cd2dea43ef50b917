//! Inventories on disk.

use crate::{Error, ErrorKind, Inventory, Result};
use devpick_core::{fail, text::Bytes};
use std::io::{self, Read, Write};
use std::{fs, path::Path};

/// The largest text file that is read: an inventory, a config file or a kernel.
const MAX_TEXT_BYTES: u64 = 16 << 20;

/// Reads a recorded machine from a file.
pub fn load_inventory(path: impl AsRef<Path>) -> Result<Inventory> {
    let path = path.as_ref();
    read_inventory(open(path)?).map_err(|error| error.about(path.display()))
}

/// Reads a recorded machine from a stream, or from bytes in memory.
///
/// With the `import` feature, the output of `clinfo` or `vulkaninfo --summary` serves as well as devpick's JSON.
pub fn read_inventory(reader: impl Read) -> Result<Inventory> {
    #[cfg(feature = "import")]
    let parse = devpick_import::parse;
    #[cfg(not(feature = "import"))]
    let parse = Inventory::from_json;
    parse(&decode(reader)?)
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
    decode(open(path)?).map_err(|error| error.about(path.display()))
}

fn open(path: &Path) -> Result<fs::File> {
    fs::File::open(path).map_err(|error| io_error("read", path, &error))
}

pub(crate) fn io_error(verb: &str, path: &Path, error: &io::Error) -> Error {
    Error::new(ErrorKind::Input, format_args!("cannot {verb} {}: {error}", path.display()))
}

/// Text as editors and shells save it: UTF-8 or UTF-16, with or without a BOM, or else Latin-1. Lines end in `\n`.
fn decode(reader: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    reader.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes).map_err(|error| Error::new(ErrorKind::Input, error))?;
    if bytes.len() as u64 > MAX_TEXT_BYTES {
        fail!(Input, "the file is larger than the limit of {}", Bytes(MAX_TEXT_BYTES));
    }
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().map(|&pair| unit(pair)).collect::<Vec<_>>())
    };
    let text = match bytes[..] {
        [0xff, 0xfe, ..] | [1..=255, 0, 1..=255, 0, ..] => utf16(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=255, 0, 1..=255, ..] => utf16(u16::from_be_bytes),
        _ => bytes.utf8_chunks().fold(String::with_capacity(bytes.len()), |mut text, chunk| {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().map(|&byte| char::from(byte)));
            text
        }),
    };
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// Replaces a file in one step, following a symbolic link and keeping its permissions.
#[doc(hidden)]
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let existing = fs::metadata(&target).ok();
        // Renaming onto a pipe or a device would replace it.
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return fs::write(&target, bytes);
        }
        let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut file =
            tempfile::Builder::new().prefix(".devpick").make_in(folder, |path| fs::File::create_new(path))?;
        if let Some(existing) = existing {
            file.as_file().set_permissions(existing.permissions())?;
        }
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(&target).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|error| io_error("write", path, &error))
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
            assert_eq!(decode(&bytes[..]).unwrap(), "ab\n®");
        }
    }

    #[test]
    fn endless_input_is_refused() {
        assert!(decode(io::repeat(b' ')).unwrap_err().to_string().contains("16 MiB"));
    }
}
