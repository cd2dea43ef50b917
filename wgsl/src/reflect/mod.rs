//! A kernel's signature and needs, read from the kernel itself.

mod interface;
mod types;

pub use interface::{Constant, EntryPoint, Interface, Number, Override};

use crate::{Shader, ir};
use devpick_core::Needs;
use devpick_core::kernel::{Access, Layout, Parameter, Scalar, Signature, Struct};
use naga::common::wgsl::TypeContext;
use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{AddressSpace, ArraySize, Handle, Module, StorageAccess, Type, TypeInner};
use std::collections::{BTreeMap, BTreeSet};
use types::{data_type, shared_scalar};

pub fn signature(shader: &Shader) -> Signature {
    let (module, mut structs) = (&shader.module, BTreeMap::new());
    let parameters = shader.resources().iter().map(|&variable| parameter(module, variable, &mut structs)).collect();
    let mut signature = Signature::new(parameters, module.entry_points[0].workgroup_size);
    signature.structs = structs;
    signature
}

pub fn parameter(
    module: &Module,
    variable: Handle<naga::GlobalVariable>,
    structs: &mut BTreeMap<String, Struct>,
) -> Parameter {
    let naga::GlobalVariable { name, space, ty, .. } = &module.global_variables[variable];
    let access = match space {
        AddressSpace::Storage { access } if access.contains(StorageAccess::STORE) => Access::ReadWrite,
        AddressSpace::Storage { .. } => Access::Read,
        _ => Access::Uniform,
    };
    let type_name = module.to_ctx().type_to_string(*ty);
    let mut parameter = Parameter::new(name.clone().unwrap_or_default(), type_name, access, layout(module, *ty));
    parameter.ty = data_type(module, *ty, structs);
    parameter
}

pub fn needs(shader: &Shader, signature: &Signature, program: &ir::Program) -> Needs {
    let mut needs = Needs::default();
    needs.workgroup_size = signature.workgroup_size;
    needs.workgroup_invocations = program.invocations().into();
    needs.workgroup_memory_bytes = program.bytes_in(&ir::Space::Workgroup);
    needs.bindings = signature.parameters.len() as u64;
    for parameter in &signature.parameters {
        let (count, largest) = match parameter.access {
            Access::Uniform => (&mut needs.uniforms, &mut needs.uniform_bytes),
            _ => (&mut needs.storage_buffers, &mut needs.buffer_bytes),
        };
        *count += 1;
        *largest = parameter.layout.least_size().max(*largest);
    }

    let (module, info) = (&shader.module, &shader.info);
    let functions = module.functions.iter().map(|(handle, function)| (function, &info[handle]));
    let expression_types =
        functions.chain([(&module.entry_points[0].function, info.get_entry_point(0))]).flat_map(|(function, info)| {
            function.expressions.iter().map(|(handle, _)| info[handle].ty.inner_with(&module.types))
        });
    for inner in module.types.iter().map(|(_, ty)| &ty.inner).chain(expression_types) {
        let atomic = matches!(inner, TypeInner::Atomic(_));
        match scalar_of(inner).and_then(shared_scalar) {
            Some(Scalar::F64) => needs.f64 = true,
            Some(Scalar::F16) => needs.features.f16 = true,
            Some(Scalar::F32) => needs.features.float_atomics |= atomic,
            Some(Scalar::I64 | Scalar::U64) => {
                needs.features.int64 = true;
                needs.features.int64_atomics |= atomic;
            }
            _ => {}
        }
    }
    needs.features.subgroups = uses_subgroups(module);
    needs
}

pub fn uses_subgroups(module: &Module) -> bool {
    let without = Capabilities::all() - Capabilities::SUBGROUP - Capabilities::SUBGROUP_BARRIER;
    Validator::new(ValidationFlags::all(), without).validate_resolved_overrides(module).is_err()
}

fn scalar_of(inner: &TypeInner) -> Option<naga::Scalar> {
    if let TypeInner::Atomic(scalar) = *inner { Some(scalar) } else { inner.scalar() }
}

fn layout(module: &Module, ty: Handle<Type>) -> Layout {
    let inner = &module.types[ty].inner;
    let (tail_offset, tail) = match inner {
        TypeInner::Struct { members, .. } => {
            members.last().map_or((0, inner), |last| (last.offset, &module.types[last.ty].inner))
        }
        _ => (0, inner),
    };
    let mut layout = Layout::default();
    layout.fixed_size = inner.size(module.to_ctx()).into();
    layout.element_size = layout.fixed_size;
    if let TypeInner::Array { size, stride, .. } = *tail {
        if size == ArraySize::Dynamic {
            (layout.fixed_size, layout.runtime_stride) = (tail_offset.into(), Some(stride.into()));
        }
        if size == ArraySize::Dynamic || tail_offset == 0 {
            layout.element_size = stride.into();
        }
    }
    let mut scalars = BTreeSet::new();
    layout.padded = data_bytes(module, ty, &mut scalars) != layout.least_size();
    layout.scalar = scalars.first().copied().filter(|_| scalars.len() == 1);
    layout
}

/// The bytes that are not padding, with one element in a runtime array.
fn data_bytes(module: &Module, ty: Handle<Type>, scalars: &mut BTreeSet<Scalar>) -> u64 {
    let inner = &module.types[ty].inner;
    let count = match *inner {
        TypeInner::Array { base, size, .. } => {
            let length = if let ArraySize::Constant(length) = size { length.get() } else { 1 };
            return data_bytes(module, base, scalars) * u64::from(length);
        }
        TypeInner::Struct { ref members, .. } => {
            return members.iter().map(|member| data_bytes(module, member.ty, scalars)).sum();
        }
        TypeInner::Matrix { columns, rows, .. } => columns as u64 * rows as u64,
        TypeInner::Vector { size, .. } => size as u64,
        _ => 1,
    };
    let scalar = scalar_of(inner).and_then(shared_scalar);
    scalars.extend(scalar);
    scalar.map_or(0, |scalar| count * scalar.size() as u64)
}
