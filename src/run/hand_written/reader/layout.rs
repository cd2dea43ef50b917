//! How C's numbers, vectors, arrays and structs lie in memory.

use super::Language;
use crate::{DataType, Member, Scalar, Struct};
use std::collections::BTreeMap;

/// Keeps a type within what can be sent to a worker.
const MAX_DEPTH: u32 = 16;

#[derive(Clone, Debug)]
pub struct Laid {
    pub ty: DataType,
    pub size: u32,
    alignment: u32,
    /// The type of every number in it, if they all have the same.
    pub scalar: Option<Scalar>,
    pub is_padded: bool,
    depth: u32,
}

impl Laid {
    fn scalar(scalar: Scalar) -> Self {
        let size = scalar.size() as u32;
        Self { ty: DataType::Scalar(scalar), size, alignment: size, scalar: Some(scalar), is_padded: false, depth: 0 }
    }

    fn integer(bytes: u32, is_signed: bool) -> Self {
        match (bytes, is_signed) {
            (4, true) => Self::scalar(Scalar::I32),
            (4, false) => Self::scalar(Scalar::U32),
            (8, true) => Self::scalar(Scalar::I64),
            (8, false) => Self::scalar(Scalar::U64),
            _ => {
                let ty = DataType::SmallInteger { bytes, is_signed };
                Self { ty, size: bytes, alignment: bytes, scalar: None, is_padded: false, depth: 0 }
            }
        }
    }

    /// A type that the language has, such as `uint`, `float4` or `int32_t`.
    pub fn builtin(name: &str, language: Language) -> Option<Self> {
        let name = name.trim_start_matches("__");
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let number = Self::number(stem, language)?;
        let (length, size) = (if stem == name { 1 } else { name[stem.len()..].parse().ok()? }, number.size);
        let (room, alignment) = match (language, length) {
            (_, 1) => return Some(number),
            (Language::OpenCl, 3) => (4, 4 * size),
            (Language::OpenCl, 2 | 4 | 8 | 16) => (length, length * size),
            (Language::Cuda, 3) => (3, size),
            (Language::Cuda, 2 | 4) => (length, (length * size).min(16)),
            _ => return None,
        };
        let mut vector = Self { size: room * size, alignment, is_padded: room != length, ..number.array(length)? };
        if let (Some(scalar), ..=4) = (vector.scalar, length) {
            vector.ty = DataType::Vector { scalar, length };
        }
        Some(vector)
    }

    fn number(name: &str, language: Language) -> Option<Self> {
        let is_cuda = language == Language::Cuda;
        let (stem, is_signed) = name.strip_prefix('u').map_or((name, true), |stem| (stem, false));
        let bytes = match stem {
            "half" if is_signed => return Some(Self::scalar(Scalar::F16)),
            "float" if is_signed => return Some(Self::scalar(Scalar::F32)),
            "double" if is_signed => return Some(Self::scalar(Scalar::F64)),
            "bool" if is_cuda => return Some(Self::integer(1, false)),
            "size_t" | "cudaTextureObject_t" | "cudaSurfaceObject_t" if is_cuda => {
                return Some(Self::integer(8, false));
            }
            "char" | "int8_t" => 1,
            "short" | "int16_t" => 2,
            "int" | "int32_t" => 4,
            // CUDA's is the host's.
            "long" if is_cuda => size_of::<std::ffi::c_long>() as u32,
            "long" | "int64_t" => 8,
            "longlong" | "ptrdiff_t" if is_cuda => 8,
            _ => return None,
        };
        Some(Self::integer(bytes, is_signed))
    }

    pub fn array(self, length: u32) -> Option<Self> {
        let (size, depth) = (self.size.checked_mul(length)?, self.depth + 1);
        let ty = DataType::Array { element: self.ty.into(), length: Some(length), stride: self.size };
        (size > 0 && depth <= MAX_DEPTH).then_some(Self { ty, size, depth, ..self })
    }

    /// Also adds its description to `structs`.
    pub fn structure(name: &str, members: Vec<(String, Self)>, structs: &mut BTreeMap<String, Struct>) -> Option<Self> {
        let (mut whole, mut placed) = (Self { size: 0, ..members.first()?.1.clone() }, Vec::new());
        for (name, member) in members {
            let offset = whole.size.checked_next_multiple_of(member.alignment)?;
            whole.is_padded |= member.is_padded || offset != whole.size;
            whole.scalar = whole.scalar.filter(|_| whole.scalar == member.scalar);
            (whole.alignment, whole.depth) = (whole.alignment.max(member.alignment), whole.depth.max(member.depth + 1));
            whole.size = offset.checked_add(member.size)?;
            placed.push(Member::new(name, offset, member.ty));
        }
        let size = whole.size.checked_next_multiple_of(whole.alignment)?;
        let (description, is_padded) = (Struct::new(placed, size), whole.is_padded || size != whole.size);
        // Two namespaces may each have one of this name.
        let is_only = *structs.entry(name.into()).or_insert_with(|| description.clone()) == description;
        let ty = DataType::Struct(name.into());
        (is_only && whole.depth <= MAX_DEPTH).then_some(Self { ty, size, is_padded, ..whole })
    }
}
