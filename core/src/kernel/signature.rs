//! A kernel's parameters, and the checks that make launching it safe.

use super::{DataType, Struct};
use crate::text::keywords;
use crate::{Error, ErrorKind, Result, fail};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, fmt};

/// The most workgroups in one launch.
const MAX_WORKGROUPS: u128 = i32::MAX as u128;

keywords! {
    /// A number type that host and device share.
    pub enum Scalar ("a scalar type") {
        /// Half precision; on the host, its bits in a `u16`.
        F16 = "f16",
        /// Single precision.
        F32 = "f32",
        /// Double precision.
        F64 = "f64",
        /// A signed 32-bit integer.
        I32 = "i32",
        /// An unsigned 32-bit integer.
        U32 = "u32",
        /// A signed 64-bit integer.
        I64 = "i64",
        /// An unsigned 64-bit integer.
        U64 = "u64",
    }
}

impl Scalar {
    /// Its size in bytes.
    pub const fn size(self) -> usize {
        match self {
            Self::F16 => 2,
            Self::F32 | Self::I32 | Self::U32 => 4,
            Self::F64 | Self::I64 | Self::U64 => 8,
        }
    }
}

/// How a kernel reaches a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    /// `var<uniform>`: passed by value.
    Uniform,
    /// `var<storage, read>`: a shared borrow of a buffer.
    Read,
    /// `var<storage, read_write>`: a mutable borrow of a buffer.
    ReadWrite,
}

/// How a parameter lies in memory, by WGSL's rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Layout {
    /// The size in bytes; for a type that ends in a runtime array, the offset of that array.
    pub fixed_size: u64,
    /// The stride of the runtime array, if the type ends in one.
    pub runtime_stride: Option<u64>,
    /// The stride of the type if it is an array, and otherwise its size.
    pub element_size: u64,
    /// The type of every number in it, if they all have the same.
    pub scalar: Option<Scalar>,
    /// Whether it has padding anywhere.
    pub padded: bool,
}

impl Layout {
    /// Its size with one element in a runtime array, which is the least that WebGPU binds.
    pub fn least_size(&self) -> u64 {
        self.fixed_size + self.runtime_stride.unwrap_or(0)
    }

    /// An alignment that is enough for every access to it, as far as its sizes tell.
    pub fn alignment(&self) -> u64 {
        const WIDEST_ACCESS: u64 = 16;
        match self.runtime_stride {
            Some(_) if self.fixed_size > 0 => WIDEST_ACCESS,
            stride => 1 << (stride.unwrap_or(self.fixed_size) | WIDEST_ACCESS).trailing_zeros(),
        }
    }

    /// The length of the runtime array in a buffer of this size.
    pub fn runtime_length(&self, bytes: u64) -> u64 {
        self.runtime_stride.map_or(0, |stride| bytes.saturating_sub(self.fixed_size) / stride.max(1))
    }
}

/// The Rust type of a buffer's elements or of a uniform, as far as it can be told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Element {
    /// Untyped bytes, which suit any parameter of the right size.
    Bytes,
    /// This many numbers of one type.
    Numbers(Scalar, usize),
    /// A struct of this size.
    Opaque(usize),
}

impl Element {
    /// Its size in bytes.
    pub const fn size(self) -> usize {
        match self {
            Self::Bytes => 1,
            Self::Numbers(scalar, count) => scalar.size() * count,
            Self::Opaque(size) => size,
        }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bytes => write!(f, "bytes"),
            Self::Numbers(scalar, 1) => write!(f, "{scalar}"),
            Self::Numbers(scalar, count) => write!(f, "[{scalar}; {count}]"),
            Self::Opaque(size) => write!(f, "a type of {size} bytes"),
        }
    }
}

/// One resource variable that a kernel uses.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Parameter {
    /// The variable's name.
    pub name: String,
    /// Its type, as WGSL spells it.
    pub type_name: String,
    /// How it is passed.
    pub access: Access,
    /// How it lies in memory.
    pub layout: Layout,
    /// Its type in full. That of a kernel in C has none if it was declared, or if its layout could not be read.
    #[serde(default)]
    pub ty: Option<DataType>,
    /// For a C kernel's `__local` pointer or dynamic shared memory, the size of an element. It is passed their number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub local_stride: Option<u64>,
}

impl Parameter {
    /// A parameter with these parts.
    pub fn new(name: String, type_name: String, access: Access, layout: Layout) -> Self {
        Self { name, type_name, access, layout, ty: None, local_stride: None }
    }

    /// Whether it is a vector of three, and `bytes` the size of four, which is what it takes in an array.
    #[cold]
    fn is_padded_vector(&self, bytes: u64) -> bool {
        matches!(self.ty, Some(DataType::Vector { scalar, length: 3 }) if bytes == 4 * scalar.size() as u64)
    }

    /// The local memory that an argument asks for. It is never none, which drivers refuse.
    pub fn local_bytes(&self, value: &[u8]) -> Option<u64> {
        Some(self.local_stride?.saturating_mul(u32::from_ne_bytes(value.try_into().ok()?).max(1).into()))
    }

    /// Whether it is made of C's `unsigned short`, whose `u16` on the host also stands for `f16`.
    #[cold]
    fn holds_u16(&self) -> bool {
        let mut ty = self.ty.as_ref();
        while let Some(DataType::Array { element, .. }) = ty {
            ty = Some(element);
        }
        ty == Some(&DataType::SmallInteger { bytes: 2, is_signed: false })
    }

    /// Checks an argument that is passed as `access` and holds elements of type `element`.
    #[inline]
    pub fn check_type(&self, access: Access, element: Element) -> Result<()> {
        match (self.access, access) {
            (Access::Uniform, Access::Uniform) | (Access::Read, Access::Read) => {}
            (Access::Read | Access::ReadWrite, Access::ReadWrite) => {}
            (Access::Uniform, _) => return Err(self.error("is a uniform: pass a value, not a buffer")),
            (_, Access::Uniform) => return Err(self.error("is a storage buffer: pass a buffer, not a value")),
            (Access::ReadWrite, Access::Read) => return Err(self.error("is `read_write`: pass it as `&mut`")),
        }
        let (layout, size) = (&self.layout, element.size() as u64);
        let whole = layout.runtime_stride.is_none() && size == layout.fixed_size;
        let fits = match element {
            Element::Bytes => true,
            Element::Numbers(scalar, _)
                if layout.scalar != Some(scalar) && !(scalar == Scalar::F16 && self.holds_u16()) =>
            {
                return Err(self.error(format_args!("was given {element}")));
            }
            Element::Numbers(_, 1) if !layout.padded => true,
            // A struct for a header and its runtime array together is judged by the buffer's size alone.
            Element::Opaque(_) if layout.runtime_stride.is_some() && layout.fixed_size > 0 => true,
            _ => whole || size == layout.element_size || self.is_padded_vector(size),
        };
        if !fits {
            let stride = layout.element_size;
            return Err(
                self.error(format_args!("has elements of {stride} bytes, padding included, and was given {element}"))
            );
        }
        Ok(())
    }

    /// Checks the size of an argument. A uniform's value may have padding past [`Layout::fixed_size`].
    #[inline]
    pub fn check_size(&self, bytes: u64) -> Result<()> {
        let (layout, least) = (&self.layout, self.layout.fixed_size);
        if self.access == Access::Uniform && bytes != least && !self.is_padded_vector(bytes) {
            return Err(self.error(format_args!("takes {least} bytes, padding included, and was given {bytes}")));
        }
        if bytes < least {
            return Err(self.error(format_args!("takes at least {least} bytes, and was given {bytes}")));
        }
        match layout.runtime_stride {
            // A struct is padded to its alignment, which the array at its end need not fill.
            Some(stride) if layout.fixed_size == 0 && !bytes.is_multiple_of(stride) => Err(self
                .error(format_args!("was given {bytes} bytes, which is not a whole number of {stride}-byte elements"))),
            Some(_) if bytes > u32::MAX.into() && layout.runtime_length(bytes) > u32::MAX.into() => {
                Err(self.error("has more elements than a u32 can index"))
            }
            _ => Ok(()),
        }
    }

    /// An [`ErrorKind::Argument`] that names this parameter.
    #[cold]
    pub fn error(&self, complaint: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Argument, format_args!("argument `{}: {}` {complaint}", self.name, self.type_name))
    }
}

/// Everything about a kernel that a launch must agree with.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Signature {
    /// The resources that the entry point uses, ordered by `@group` and then `@binding`.
    pub parameters: Vec<Parameter>,
    /// Invocations per workgroup along x, y and z.
    pub workgroup_size: [u32; 3],
    /// The structs that the parameters are made of, by name.
    #[serde(default)]
    pub structs: BTreeMap<String, Struct>,
    /// Whether an OpenCL driver chooses the size of workgroups. `workgroup_size` is then 1, so no grid is rounded up.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_free_workgroup_size: bool,
}

impl Signature {
    /// A signature with these parts.
    pub fn new(parameters: Vec<Parameter>, workgroup_size: [u32; 3]) -> Self {
        Self { parameters, workgroup_size, structs: BTreeMap::new(), has_free_workgroup_size: false }
    }

    /// Checks the number of arguments.
    #[inline]
    pub fn check_count(&self, given: usize) -> Result<()> {
        if given == self.parameters.len() { Ok(()) } else { self.refuse_count(given) }
    }

    #[cold]
    fn refuse_count(&self, given: usize) -> Result<()> {
        let names: Vec<_> = self.parameters.iter().map(|parameter| parameter.name.as_str()).collect();
        fail!(Argument, "the kernel takes {} arguments ({}), and was given {given}", names.len(), names.join(", "))
    }

    /// Checks that every invocation of so many workgroups has an id that fits a `u32`.
    #[inline]
    pub fn check_groups(&self, groups: [u64; 3]) -> Result<[u32; 3]> {
        let too_long = |axis: usize| groups[axis].saturating_mul(self.workgroup_size[axis].into()) > 1 << 32;
        if (0..3).any(too_long) || groups.iter().map(|&count| u128::from(count)).product::<u128>() > MAX_WORKGROUPS {
            fail!(
                Argument,
                "a grid of {groups:?} workgroups is too large: the limits are 2^32 invocations along an axis, \
                 and 2^31 - 1 workgroups in all"
            );
        }
        Ok(groups.map(|count| count as u32))
    }
}
