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

/// The memory that a kernel sees as one storage buffer.
#[derive(Debug)]
#[non_exhaustive]
pub struct Binding<'a, M> {
    /// The allocation.
    pub memory: &'a M,
    /// How many bytes the kernel sees. `arrayLength` and bounds checks go by this, whatever padding a backend adds.
    pub bytes: usize,
}

impl<'a, M> Binding<'a, M> {
    /// The whole of an allocation of this size.
    #[inline]
    pub fn new(memory: &'a M, bytes: usize) -> Self {
        Self { memory, bytes }
    }

    /// The same range of other memory, for a wrapper whose memory holds that of the backend inside.
    #[inline]
    pub fn with_memory<N>(self, memory: &'a N) -> Binding<'a, N> {
        Binding { memory, bytes: self.bytes }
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
