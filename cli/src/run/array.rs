//! One variable's contents on the host.

use super::npy::{self, Header};
use devpick::{Auto, Backend, Buffer, Context, Parameter, Platform, Result, Scalar};
use devpick_core::{fail, text::Bytes};
use devpick_host::input;
use std::{borrow::Cow, path::Path};

/// A pipe has no size to check beforehand, and may never end.
const MAX_STREAM_BYTES: u64 = 1 << 30;

pub struct Array {
    contents: Contents,
    /// The type and shape, if it came from an `.npy` file.
    header: Option<Header>,
    /// The type of its numbers, once a parameter has told.
    scalar: Option<Scalar>,
}

enum Contents {
    Bytes(Vec<u8>),
    /// Not allocated until a device with room has been found.
    Zeros(u64),
}

impl Array {
    pub fn zeros(size: u64) -> Self {
        Self { contents: Contents::Zeros(size), header: None, scalar: None }
    }

    pub fn raw(bytes: Vec<u8>) -> Self {
        Self { contents: Contents::Bytes(bytes), header: None, scalar: None }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let bytes = input::read_bytes(path, if path.is_file() { largest_file() } else { MAX_STREAM_BYTES })?;
        if !is_npy(path) && !bytes.starts_with(npy::MAGIC) {
            return Ok(Self::raw(bytes));
        }
        let (header, bytes) = npy::decode(bytes).map_err(|error| error.about(path.display()))?;
        Ok(Self { contents: Contents::Bytes(bytes), header: Some(header), scalar: None })
    }

    pub fn size(&self) -> u64 {
        match &self.contents {
            Contents::Bytes(bytes) => bytes.len() as u64,
            Contents::Zeros(size) => *size,
        }
    }

    /// Checks that it suits `parameter`, and takes on its number type.
    pub fn bind(&mut self, parameter: &Parameter) -> Result<()> {
        if let Some(complaint) = self.header.as_ref().and_then(|header| header.mismatch(&parameter.layout)) {
            return Err(parameter.error(complaint));
        }
        self.scalar = parameter.layout.scalar;
        parameter.check_size(self.size())
    }

    pub fn upload(&self, context: &Context) -> Result<Buffer<u8>> {
        match &self.contents {
            Contents::Bytes(bytes) => context.upload(bytes),
            Contents::Zeros(size) => context.zeros(usize::try_from(*size).unwrap_or(usize::MAX)),
        }
    }

    /// Takes new contents of the same size, and keeps its type and shape.
    pub fn replace(&mut self, bytes: Vec<u8>) {
        self.contents = Contents::Bytes(bytes);
    }

    pub fn bytes(&self) -> Result<Cow<'_, [u8]>> {
        match self.contents {
            Contents::Bytes(ref bytes) => Ok(bytes.into()),
            Contents::Zeros(size) => match usize::try_from(size).map(bytemuck::allocation::try_zeroed_vec) {
                Ok(Ok(zeros)) => Ok(zeros.into()),
                _ => fail!(OutOfMemory, "the host has no room for {}", Bytes(size)),
            },
        }
    }

    /// The contents of a file of this name.
    pub fn encode_for(&self, path: &Path) -> Result<Cow<'_, [u8]>> {
        let bytes = self.bytes()?;
        if !is_npy(path) {
            return Ok(bytes);
        }
        let header = self.header.clone().unwrap_or_else(|| Header::flat(self.scalar, bytes.len()));
        Ok(npy::encode(&header, &bytes).into())
    }
}

fn is_npy(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"))
}

/// An array is held whole in the host's memory. A build without `native` leaves that to the allocator.
fn largest_file() -> u64 {
    Auto::new().list(&[Backend::Native]).devices().find_map(|host| host.global_memory_bytes).unwrap_or(u64::MAX)
}
