//! naga's types, as the host sees them.

use devpick_core::kernel::{DataType, Member, Scalar, Struct};
use naga::{ArraySize, Handle, Module, Type, TypeInner};
use std::collections::BTreeMap;

/// `None` if no buffer could hold it. The structs that it is made of are added to `structs`.
pub fn data_type(module: &Module, ty: Handle<Type>, structs: &mut BTreeMap<String, Struct>) -> Option<DataType> {
    let Type { name, inner } = &module.types[ty];
    Some(match *inner {
        TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => DataType::Scalar(shared_scalar(scalar)?),
        TypeInner::Vector { size, scalar } => DataType::Vector { scalar: shared_scalar(scalar)?, length: size as u32 },
        TypeInner::Matrix { columns, rows, scalar } => {
            DataType::Matrix { scalar: shared_scalar(scalar)?, columns: columns as u32, rows: rows as u32 }
        }
        TypeInner::Array { base, size, stride } => {
            let length = match size {
                ArraySize::Constant(length) => Some(length.get()),
                ArraySize::Dynamic => None,
                ArraySize::Pending(_) => return None,
            };
            DataType::Array { element: data_type(module, base, structs)?.into(), length, stride }
        }
        TypeInner::Struct { ref members, span } => {
            let name = name.clone()?;
            if !structs.contains_key(&name) {
                let member = |it: &naga::StructMember| {
                    Some(Member::new(it.name.clone()?, it.offset, data_type(module, it.ty, structs)?))
                };
                let members: Vec<_> = members.iter().map(member).collect::<Option<_>>()?;
                let tail = members.last().filter(|last| matches!(last.ty, DataType::Array { length: None, .. }));
                let size = tail.map_or(span, |tail| tail.offset);
                structs.insert(name.clone(), Struct::new(members, size));
            }
            DataType::Struct(name)
        }
        _ => return None,
    })
}

pub fn shared_scalar(scalar: naga::Scalar) -> Option<Scalar> {
    Some(match scalar {
        naga::Scalar::F16 => Scalar::F16,
        naga::Scalar::F32 => Scalar::F32,
        naga::Scalar::F64 => Scalar::F64,
        naga::Scalar::I32 => Scalar::I32,
        naga::Scalar::U32 => Scalar::U32,
        naga::Scalar::I64 => Scalar::I64,
        naga::Scalar::U64 => Scalar::U64,
        _ => return None,
    })
}
