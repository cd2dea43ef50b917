//! The parameters of a kernel in C: stated by the program, or read from the source.

use super::reader::{CParameter, Passing, Prototype};
use super::{CSource, Lengths};
use crate::run::element::element_of;
use crate::{
    Access, Backend, DataType, IntoSelector, Kernel, Layout, Needs, Parameter, Pod, Result, Scalar, Selector,
    Signature, Struct,
};
use devpick_core::fail;
use devpick_core::kernel::{Element, KernelParts, KernelSpec, Source};
use devpick_host::digest::digest;
use std::collections::BTreeMap;

/// CUDA's blocks for a kernel of one, two and three dimensions. No kernel has too many registers for 256 threads.
const CUDA_BLOCKS: [[u32; 3]; 3] = [[256, 1, 1], [16, 16, 1], [8, 8, 4]];

/// For a kernel with local memory, which a size of the driver's choosing could overrun. Every device allows it.
const OPENCL_WORKGROUP: [u32; 3] = [64, 1, 1];

impl Kernel {
    /// Starts a kernel that has no WGSL. Its parameters follow, in the order that its C function takes them.
    ///
    /// [`CSource::declaration`] reads them from the source instead.
    pub fn declare(name: &str, workgroup_size: [u32; 3]) -> Declaration {
        let signature = Signature::new(Vec::new(), workgroup_size);
        Declaration { name: name.into(), signature, lengths: Vec::new(), conditions: Vec::new(), needs_doubles: false }
    }
}

/// The parameters and workgroup size of a kernel in C. Every launch is checked against them.
///
/// ```
/// use devpick::{CSource, Kernel};
///
/// const SCALE: &str = "__kernel void scale(uint count, __global float* values) {
///     if (get_global_id(0) < count) values[get_global_id(0)] *= FACTOR;
/// }";
/// let declaration = Kernel::declare("scale", [64, 1, 1]).length_of("values").buffer_mut::<f32>("values");
/// // SAFETY: the function takes these parameters, and stays below the length that it is given.
/// let kernel = unsafe { declaration.build([CSource::opencl(SCALE, "scale").option("-DFACTOR=2.0f")]) }?;
/// assert_eq!(kernel.signature().parameters[0].type_name, "array<f32>"); // a launch passes only the buffer
/// # Ok::<(), devpick::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Declaration {
    name: String,
    signature: Signature,
    lengths: Lengths,
    conditions: Vec<Result<Selector>>,
    needs_doubles: bool,
}

impl Declaration {
    /// Adds a `T` passed by value.
    pub fn value<T: Pod>(self, name: &str) -> Self {
        self.parameter::<T>(name, Access::Uniform)
    }

    /// Adds a pointer to `T`s that are only read, passed as `&buffer`.
    pub fn buffer<T: Pod>(self, name: &str) -> Self {
        self.parameter::<T>(name, Access::Read)
    }

    /// Adds a pointer to `T`s that may be written, passed as `&mut buffer`.
    pub fn buffer_mut<T: Pod>(self, name: &str) -> Self {
        self.parameter::<T>(name, Access::ReadWrite)
    }

    /// Adds a `__local` pointer to `T`s, or CUDA's dynamic shared memory. A launch passes their number as a `u32`.
    pub fn local<T: Pod>(mut self, name: &str) -> Self {
        self.signature.parameters.push(local(name.into(), size_of::<T>() as u64));
        self
    }

    /// Adds a `uint` that is the number of elements in a buffer, declared before or after this.
    ///
    /// devpick fills it in, so a launch neither passes it nor can get it wrong.
    pub fn length_of(mut self, buffer: &str) -> Self {
        self.lengths.push((self.signature.parameters.len() + self.lengths.len(), buffer.into()));
        self
    }

    /// Sets the workgroup size, to a multiple of which every grid is then rounded up.
    pub fn workgroup_size(mut self, size: [u32; 3]) -> Self {
        (self.signature.workgroup_size, self.signature.has_free_workgroup_size) = (size, false);
        self
    }

    /// Sets the name that settings and messages use.
    pub fn name(mut self, name: &str) -> Self {
        self.name = name.into();
        self
    }

    /// Adds a need that the parameters do not show, such as `f64` or `nvidia`. No user's selector overrides it.
    pub fn need(mut self, condition: impl IntoSelector) -> Self {
        self.conditions.extend(condition.into_selector().transpose());
        self
    }

    /// Makes the kernel from a source in either language, or one in each. Only their backends are chosen for it.
    ///
    /// # Safety
    ///
    /// Only a plain mismatch of parameters is caught, and on a CPU device the C runs in this process. Each function must:
    ///
    /// - take exactly the declared parameters in order, buffers as global pointers and the rest by value, with the same
    ///   layouts, and work at the declared workgroup size;
    /// - in every launch that is made of it, stay within its buffers, though a grid is rounded up to whole workgroups.
    ///   Launching is safe, so bound each index by a [`length_of`](Self::length_of), and not by a value that is passed;
    /// - write to no buffer that is declared read-only, and have no other undefined behaviour.
    pub unsafe fn build(self, sources: impl IntoIterator<Item = CSource>) -> Result<Kernel> {
        let sources: Vec<_> = sources.into_iter().collect();
        let has_cuda = sources.iter().any(|source| source.code.backend == Backend::Cuda);
        let Self { name, signature, lengths, conditions, needs_doubles } =
            if has_cuda && self.signature.has_free_workgroup_size { self.workgroup_size(CUDA_BLOCKS[0]) } else { self };
        let size = signature.workgroup_size;
        let Some(invocations @ 1..) = size.into_iter().try_fold(1, u32::checked_mul) else {
            fail!(Kernel, "kernel `{name}` cannot have a workgroup size of {size:?}");
        };
        if sources.is_empty() {
            fail!(Kernel, "kernel `{name}` was given no source");
        }
        let mut needs = Needs::default();
        needs.f64 =
            needs_doubles || signature.parameters.iter().any(|parameter| parameter.layout.scalar == Some(Scalar::F64));
        (needs.workgroup_size, needs.workgroup_invocations) = (size, invocations.into());
        needs.backends = Some(sources.iter().map(|source| source.code.backend).collect());
        needs.conditions = conditions.into_iter().collect::<Result<_>>()?;
        needs.kernels.push(digest(format!("{signature:?}").as_bytes()));
        let mut parts = KernelParts::new(Source::default(), signature, needs);
        parts.name = name;
        for mut source in sources {
            source.lengths.extend_from_slice(&lengths);
            source.add_to(&mut parts)?;
        }
        // SAFETY: there is no WGSL, and the caller vouches for the C.
        Ok(Kernel(unsafe { KernelSpec::new_unchecked(parts) }))
    }

    pub(super) fn read(name: &str, prototype: Prototype, source: &CSource) -> Result<Self> {
        let size = match (prototype.required_size, source.code.backend) {
            (None, Backend::Cuda) => Some(cuda_block(&prototype)),
            (None, _) if prototype.uses_local_memory => Some(OPENCL_WORKGROUP),
            (size, _) => size,
        };
        let mut declaration = Kernel::declare(name, size.unwrap_or([1; 3]));
        let signature = &mut declaration.signature;
        (signature.has_free_workgroup_size, declaration.needs_doubles) = (size.is_none(), prototype.needs_doubles);
        for (place, found) in prototype.parameters.into_iter().enumerate() {
            if source.lengths.iter().all(|&(length, _)| length != place) {
                let parameter = parameter_of(found)?;
                parameter.ty.iter().for_each(|ty| gather_structs(ty, &prototype.structs, &mut signature.structs));
                signature.parameters.push(parameter);
            }
        }
        Ok(declaration)
    }

    fn parameter<T: Pod>(mut self, name: &str, access: Access) -> Self {
        const { assert!(size_of::<T>() > 0, "a parameter's type must have a size") };
        let (element, mut layout) = (element_of::<T>(), Layout::default());
        layout.element_size = size_of::<T>() as u64;
        if let Element::Numbers(scalar, _) = element {
            layout.scalar = Some(scalar);
        }
        let type_name = if access == Access::Uniform {
            layout.fixed_size = layout.element_size;
            element.to_string()
        } else {
            layout.runtime_stride = Some(layout.element_size);
            format!("array<{element}>")
        };
        self.signature.parameters.push(Parameter::new(name.into(), type_name, access, layout));
        self
    }
}

fn local(name: String, stride: u64) -> Parameter {
    let mut layout = Layout::default();
    (layout.fixed_size, layout.element_size, layout.scalar) = (4, 4, Some(Scalar::U32));
    let mut parameter = Parameter::new(name, "u32, the length of a local array".into(), Access::Uniform, layout);
    (parameter.ty, parameter.local_stride) = (Some(DataType::Scalar(Scalar::U32)), Some(stride));
    parameter
}

/// A pointer to what has no known layout is one to bytes.
fn parameter_of(CParameter { name, spelling, passing, layout: laid }: CParameter) -> Result<Parameter> {
    let (stride, mut layout) = (laid.as_ref().map_or(1, |laid| laid.size), Layout::default());
    layout.element_size = stride.into();
    (layout.scalar, layout.padded) = laid.as_ref().map_or((None, false), |laid| (laid.scalar, laid.is_padded));
    let mut ty = laid.map(|laid| laid.ty);
    let access = match passing {
        Passing::Local => return Ok(local(name, stride.into())),
        Passing::Value if ty.is_none() => {
            fail!(
                Kernel,
                "`{name}` is a `{spelling}`, whose layout is not known: only a pointer to such a type can be passed"
            )
        }
        Passing::Value => Access::Uniform,
        Passing::Read => Access::Read,
        Passing::ReadWrite => Access::ReadWrite,
    };
    if access == Access::Uniform {
        layout.fixed_size = layout.element_size;
    } else {
        layout.runtime_stride = Some(layout.element_size);
        ty = ty.map(|element| DataType::Array { element: element.into(), length: None, stride });
    }
    let mut parameter = Parameter::new(name, spelling, access, layout);
    parameter.ty = ty;
    Ok(parameter)
}

fn gather_structs(ty: &DataType, all: &BTreeMap<String, Struct>, used: &mut BTreeMap<String, Struct>) {
    match ty {
        DataType::Array { element, .. } => gather_structs(element, all, used),
        DataType::Struct(name) if used.insert(name.clone(), all[name].clone()).is_none() => {
            all[name].members.iter().for_each(|member| gather_structs(&member.ty, all, used));
        }
        _ => {}
    }
}

fn cuda_block(prototype: &Prototype) -> [u32; 3] {
    let block = CUDA_BLOCKS[prototype.dimensions - 1];
    prototype.most_invocations.filter(|&most| most < block.iter().product()).map_or(block, |most| [most, 1, 1])
}
