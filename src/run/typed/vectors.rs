//! The two types whose layout no plain array has. Every other vector is a `[T; N]`, and every other matrix an array of
//! those, by columns.

use bytemuck::{Pod, Zeroable};
use std::fmt;

/// A `vec3` in an array or in a buffer, where it takes the room of four numbers. It converts to and from `[T; 3]`.
///
/// ```
/// let positions = [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]].map(devpick::typed::Vec3::<f32>::from);
/// assert_eq!((size_of_val(&positions), positions[1].z), (32, 6.0));
/// ```
#[derive(Clone, Copy, Default, Zeroable)]
#[repr(C)]
#[allow(missing_docs)]
pub struct Vec3<T> {
    pub x: T,
    pub y: T,
    pub z: T,
    padding: T,
}

// SAFETY: it is four fields of one `Pod` type, in C's layout.
unsafe impl<T: Pod> Pod for Vec3<T> {}

impl<T: Zeroable> From<[T; 3]> for Vec3<T> {
    fn from([x, y, z]: [T; 3]) -> Self {
        Self { x, y, z, padding: T::zeroed() }
    }
}

impl<T> From<Vec3<T>> for [T; 3] {
    fn from(Vec3 { x, y, z, .. }: Vec3<T>) -> Self {
        [x, y, z]
    }
}

// A device may leave anything in the padding.
impl<T: PartialEq> PartialEq for Vec3<T> {
    fn eq(&self, other: &Self) -> bool {
        [&self.x, &self.y, &self.z] == [&other.x, &other.y, &other.z]
    }
}

impl<T: fmt::Debug> fmt::Debug for Vec3<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        [&self.x, &self.y, &self.z].fmt(f)
    }
}

/// A matrix of `C` columns and three rows, such as `mat3x3f`. It converts to and from `[[T; 3]; C]`.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct MatCx3<T, const C: usize>(pub [Vec3<T>; C]);

impl<T: Zeroable, const C: usize> From<[[T; 3]; C]> for MatCx3<T, C> {
    fn from(columns: [[T; 3]; C]) -> Self {
        Self(columns.map(Vec3::from))
    }
}

impl<T, const C: usize> From<MatCx3<T, C>> for [[T; 3]; C] {
    fn from(matrix: MatCx3<T, C>) -> Self {
        matrix.0.map(Vec3::into)
    }
}

impl<T: Zeroable, const C: usize> Default for MatCx3<T, C> {
    fn default() -> Self {
        Self::zeroed()
    }
}
