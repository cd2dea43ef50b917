//! A buffer for a struct that ends in a runtime array, which no one Rust type can be.

use crate::{Argument, Auto, Buffer, Context, Platform, Pod, Result};
use devpick_core::fail;
use std::{fmt, marker::PhantomData};

/// The members of a WGSL struct that precede its runtime array. `#[devpick::kernels]` implements it.
pub trait RuntimeSized: Pod {
    /// An element of the array.
    type Item: Pod;
    /// Where the array starts. The type may have padding past that.
    const OFFSET: usize;

    /// The bytes of the whole struct, for [`Input::Shared`](super::Input::Shared).
    fn with_items(&self, items: &[Self::Item]) -> Vec<u8> {
        [&bytemuck::bytes_of(self)[..Self::OFFSET], bytemuck::cast_slice(items)].concat()
    }
}

/// A struct that ends in a runtime array, on a device: one header `H`, and any number of items.
pub struct StructBuffer<H, P: Platform = Auto> {
    bytes: Buffer<u8, P>,
    header: PhantomData<fn() -> H>,
}

impl<H: RuntimeSized, P: Platform> StructBuffer<H, P> {
    /// A buffer that holds a copy of both.
    pub fn new(context: &Context<P>, header: &H, items: &[H::Item]) -> Result<Self> {
        const { assert!(H::OFFSET <= size_of::<H>() && size_of::<H::Item>() > 0) };
        let bytes = Buffer::allocate(context, H::OFFSET + size_of_val(items))?;
        let mut buffer = Self { bytes, header: PhantomData };
        buffer.write_header(header)?;
        buffer.write_items(0, items)?;
        Ok(buffer)
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        (self.bytes.len() - H::OFFSET) / size_of::<H::Item>()
    }

    /// Whether it has no items.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Waits for queued work, and copies the header to the host.
    pub fn header(&self) -> Result<H> {
        let mut header = H::zeroed();
        self.bytes.read(0, &mut bytemuck::bytes_of_mut(&mut header)[..H::OFFSET])?;
        Ok(header)
    }

    /// Waits for queued work, and copies every item to the host.
    pub fn items(&self) -> Result<Vec<H::Item>> {
        self.bytes.range(H::OFFSET..)?.to_vec()
    }

    /// Overwrites the header.
    pub fn write_header(&mut self, header: &H) -> Result<()> {
        self.bytes.write(0, &bytemuck::bytes_of(header)[..H::OFFSET])
    }

    /// Overwrites the items from `offset` on.
    pub fn write_items(&mut self, offset: usize, items: &[H::Item]) -> Result<()> {
        if offset.saturating_add(items.len()) > self.len() {
            fail!(Argument, "{} items from offset {offset} do not lie within a buffer of {}", items.len(), self.len());
        }
        self.bytes.write(H::OFFSET + offset * size_of::<H::Item>(), bytemuck::cast_slice(items))
    }
}

impl<'a, H, P: Platform> From<&'a StructBuffer<H, P>> for Argument<'a, P> {
    fn from(buffer: &'a StructBuffer<H, P>) -> Self {
        (&buffer.bytes).into()
    }
}

impl<'a, H, P: Platform> From<&'a mut StructBuffer<H, P>> for Argument<'a, P> {
    fn from(buffer: &'a mut StructBuffer<H, P>) -> Self {
        (&mut buffer.bytes).into()
    }
}

impl<H, P: Platform> fmt::Debug for StructBuffer<H, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StructBuffer").field(&self.bytes).finish()
    }
}
