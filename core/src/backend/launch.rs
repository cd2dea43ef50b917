//! What a launch consists of.

/// One launch of a kernel, on memory of type `M`.
#[derive(Debug)]
#[non_exhaustive]
pub struct Launch<'a, M> {
    /// Workgroups along x, y and z.
    pub groups: [u32; 3],
    /// One for each parameter of the kernel, in order.
    pub arguments: &'a [Argument<'a, M>],
}

impl<'a, M> Launch<'a, M> {
    /// A launch with these parts.
    #[inline]
    pub fn new(groups: [u32; 3], arguments: &'a [Argument<'a, M>]) -> Self {
        Self { groups, arguments }
    }
}

/// What a kernel's parameter is bound to.
#[derive(Debug)]
pub enum Argument<'a, M> {
    /// Memory, for a storage buffer.
    Buffer(Binding<'a, M>),
    /// The bytes of a uniform, in WGSL's layout.
    Value(&'a [u8]),
}

impl<'a, M> Argument<'a, M> {
    /// `None` for a value.
    #[inline]
    pub fn binding(self) -> Option<Binding<'a, M>> {
        if let Self::Buffer(binding) = self { Some(binding) } else { None }
    }
}

/// A range of an allocation: what a kernel sees as one storage buffer, or one end of a copy.
#[derive(Debug)]
#[non_exhaustive]
pub struct Binding<'a, M> {
    /// The allocation.
    pub memory: &'a M,
    /// Where the range starts.
    pub offset: usize,
    /// Its size. `arrayLength` and bounds checks go by this, however large the allocation is.
    pub bytes: usize,
}

impl<'a, M> Binding<'a, M> {
    /// The whole of an allocation of this size.
    #[inline]
    pub fn new(memory: &'a M, bytes: usize) -> Self {
        Self::of_range(memory, 0, bytes)
    }

    /// So many bytes of an allocation, from `offset` on.
    #[inline]
    pub fn of_range(memory: &'a M, offset: usize, bytes: usize) -> Self {
        Self { memory, offset, bytes }
    }

    /// The bytes of the allocation that it covers.
    #[inline]
    pub fn range(self) -> std::ops::Range<usize> {
        self.offset..self.offset + self.bytes
    }

    /// The same range of other memory, for a wrapper whose memory holds that of the backend inside.
    #[inline]
    pub fn with_memory<N>(self, memory: &'a N) -> Binding<'a, N> {
        Binding::of_range(memory, self.offset, self.bytes)
    }
}

/// Which parts of an allocation a program can be launched on, even beside other parts of the same one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct RangeLimits {
    /// What an offset must be a multiple of, beyond the alignment of the parameter's type. Zero allows only zero.
    pub offset_multiple: usize,
    /// What the size must be a multiple of, unless the range reaches the allocation's end.
    pub size_multiple: usize,
    /// The smallest size, with the same exception.
    pub least_bytes: usize,
}

impl RangeLimits {
    /// Any range.
    pub const NONE: Self = Self::new(1, 1, 0);
    /// Whole words from the start, for which a backend need only go by [`Binding::bytes`].
    pub const PREFIXES: Self = Self::new(0, 4, 0);

    /// Limits with these parts.
    pub const fn new(offset_multiple: usize, size_multiple: usize, least_bytes: usize) -> Self {
        Self { offset_multiple, size_multiple, least_bytes }
    }

    /// Whether they allow this range of an allocation of `whole` bytes.
    #[inline]
    pub fn allow(self, offset: usize, bytes: usize, whole: usize) -> bool {
        let ends_well =
            offset + bytes == whole || bytes.is_multiple_of(self.size_multiple) && bytes >= self.least_bytes;
        offset.is_multiple_of(self.offset_multiple) && ends_well
    }
}

// Deriving would ask `M` to be `Copy`.
macro_rules! copyable {
    ($($name:ident),*) => {$(
        impl<M> Copy for $name<'_, M> {}

        impl<M> Clone for $name<'_, M> {
            fn clone(&self) -> Self {
                *self
            }
        }
    )*};
}

copyable!(Launch, Argument, Binding);
