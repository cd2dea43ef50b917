/// How much to launch: a count of elements or of workgroups, in one, two or three dimensions.
///
/// `n`, `[width, height]` and `[x, y, z]` convert to counts of elements, which are rounded up to whole workgroups.
/// The kernel compares its `global_invocation_id` with the true count, as WGSL kernels always do. An empty grid runs
/// nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    extent: [usize; 3],
    counts_groups: bool,
}

impl Grid {
    /// Exactly this many workgroups: `Grid::groups(64)` or `Grid::groups([8, 8])`.
    pub fn groups(extent: impl Into<Self>) -> Self {
        Self { counts_groups: true, ..extent.into() }
    }

    pub(super) fn counts_groups(self) -> bool {
        self.counts_groups
    }

    #[inline]
    pub(super) fn in_groups_of(self, size: [u32; 3]) -> [u64; 3] {
        let size = if self.counts_groups { [1; 3] } else { size };
        // `array::map` is not inlined here, and every launch would pay for it.
        let along = |axis: usize| (self.extent[axis] as u64).div_ceil(size[axis].into());
        [along(0), along(1), along(2)]
    }
}

impl From<usize> for Grid {
    fn from(count: usize) -> Self {
        [count, 1, 1].into()
    }
}

impl From<[usize; 2]> for Grid {
    fn from([x, y]: [usize; 2]) -> Self {
        [x, y, 1].into()
    }
}

impl From<[usize; 3]> for Grid {
    fn from(extent: [usize; 3]) -> Self {
        Self { extent, counts_groups: false }
    }
}
