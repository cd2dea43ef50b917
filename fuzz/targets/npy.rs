//! An array that is read is written as a file that reads the same.
#![no_main]
#![allow(dead_code)]

// The command is no library, so its reader is compiled here again, with `devpick` standing for the core.
extern crate self as devpick;
pub use devpick_core::kernel::{Layout, Scalar};
pub use devpick_core::{Error, ErrorKind, Result};

#[path = "../../cli/src/run/literal.rs"]
mod literal;
#[path = "../../cli/src/run/npy.rs"]
mod npy;

fn check(file: Vec<u8>) {
    let Some((header, data)) = devpick_fuzz::accepted(npy::decode(file)) else { return };
    let mut layout = Layout::default();
    (layout.scalar, layout.padded) = (Some(Scalar::F32), true);
    header.mismatch(&layout);
    assert_eq!(npy::decode(npy::encode(&header, &data)), Ok((header, data)));
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check(bytes.into());
    // Again as a header line and data, since few mutations keep a file's length field true.
    let (text, data) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n').map_or(0, |end| end + 1));
    for version in [2, 3] {
        check([npy::MAGIC, &[version, 0], &(text.len() as u32).to_le_bytes(), text, data].concat());
    }
});
