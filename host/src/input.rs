//! Reading what a user names, which may be huge, endless or not a file at all.

use crate::files::io_error;
use devpick_core::{Error, ErrorKind, Result, text::Bytes};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

const MAX_TEXT_BYTES: u64 = 1 << 20;

/// The contents of a file or a pipe, if they are at most `limit` bytes.
pub fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let read = || {
        let metadata = fs::metadata(path)?;
        match metadata.file_type() {
            kind if kind.is_dir() => Err(io::Error::other("it is a folder")),
            kind if kind.is_file() && metadata.len() > limit => Err(too_large(limit)),
            #[cfg(unix)]
            kind if !kind.is_file() => read_limited(unix::open_stream(path, kind)?, 0, limit),
            _ => read_limited(File::open(path)?, metadata.len(), limit),
        }
    };
    read().map_err(|error| io_error("read", path, &error))
}

/// All that a stream holds, if that is at most `limit` bytes.
pub fn read_stream(reader: impl Read, limit: u64) -> Result<Vec<u8>> {
    read_limited(reader, 0, limit).map_err(|error| Error::new(ErrorKind::Input, error))
}

/// A config file or a kernel, [decoded](decode).
pub fn read_text(path: &Path) -> Result<String> {
    Ok(decode(&read_bytes(path, MAX_TEXT_BYTES)?))
}

/// Text as editors and shells save it: UTF-8 or UTF-16, with or without a BOM, or else Latin-1. Lines end in `\n`.
pub fn decode(bytes: &[u8]) -> String {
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

/// Whether this is where Unix users point a setting to have it empty.
pub fn is_null_device(path: &Path) -> bool {
    fs::canonicalize(path).is_ok_and(|path| path == Path::new("/dev/null"))
}

fn read_limited(reader: impl Read, expected: u64, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(expected.try_into().unwrap_or(usize::MAX))?;
    let length = reader.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
    if length as u64 > limit { Err(too_large(limit)) } else { Ok(bytes) }
}

fn too_large(limit: u64) -> io::Error {
    io::Error::other(format!("it is larger than the limit of {}", Bytes(limit)))
}

#[cfg(unix)]
mod unix {
    use std::fs::{File, FileType};
    use std::io::{self, Cursor, Read};
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
    use std::time::{Duration, Instant};
    use std::{path::Path, thread};

    /// A shell starts the two ends of a named pipe in either order.
    const WRITER_WAIT: Duration = Duration::from_secs(1);

    /// Opens a pipe. A plain `open` would wait for ever for a writer; one that is there may take as long as it likes.
    pub fn open_stream(path: &Path, kind: FileType) -> io::Result<impl Read> {
        if !kind.is_fifo() && !super::is_null_device(path) {
            return Err(io::Error::other("it is a device or a socket, not a file"));
        }
        let mut file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
        let (mut first, start) = (Vec::new(), Instant::now());
        while kind.is_fifo() {
            match file.by_ref().take(1).read_to_end(&mut first) {
                Ok(0) if start.elapsed() < WRITER_WAIT => thread::sleep(Duration::from_millis(10)),
                Ok(0) => return Err(io::Error::other("it is a pipe that nothing writes to")),
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
                _ => break,
            }
        }
        // SAFETY: the descriptor is open, and this only makes reads from it wait.
        if unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETFL, 0) } == -1 {
            return Err(io::Error::last_os_error());
        }
        Ok(Cursor::new(first).chain(file))
    }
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
}
