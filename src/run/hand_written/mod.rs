//! Kernels in OpenCL C and CUDA C, alone or beside their WGSL.

mod prototype;

use super::element::element_of;
use crate::{
    Access, Backend, IntoSelector, Kernel, Layout, Needs, Parameter, Pod, Result, Scalar, Selector, Signature,
};
use devpick_core::kernel::{Element, HandWritten, KernelParts, KernelSpec, Source};
use devpick_core::{fail, text::Bytes};
use devpick_host::digest::digest;

/// A source with its options. It may hold pasted headers and tables, so it gets more room than WGSL.
const MAX_SOURCE_BYTES: usize = 16 << 20;

/// A kernel function in OpenCL C or CUDA C, for [`Declaration::build`] or [`Kernel::tuned`].
#[derive(Clone, Debug)]
#[must_use]
pub struct CSource {
    code: HandWritten,
    lengths: Lengths,
}

/// For each parameter of a C function that is a buffer's length, its position and that buffer's name.
type Lengths = Vec<(usize, String)>;

impl CSource {
    /// The `__kernel` function named `entry` in this OpenCL C.
    pub fn opencl(text: &str, entry: &str) -> Self {
        Self::new(Backend::OpenCl, text, entry)
    }

    /// The `extern "C" __global__` function named `entry` in this CUDA C.
    pub fn cuda(text: &str, entry: &str) -> Self {
        Self::new(Backend::Cuda, text, entry)
    }

    /// Adds one option for the compiler, such as `-DTILE=16`.
    pub fn option(mut self, option: &str) -> Self {
        self.code.options.push(option.trim().into());
        self
    }

    /// Says that the function has a further parameter at `position`, counted from 0, as [`Declaration::length_of`]
    /// would. This is how a [tuned](Kernel::tuned) source gets what its WGSL has from `arrayLength`.
    pub fn length_at(mut self, position: usize, buffer: &str) -> Self {
        self.lengths.push((position, buffer.into()));
        self
    }

    fn new(backend: Backend, text: &str, entry: &str) -> Self {
        Self { code: HandWritten::new(backend, text.trim_start_matches('\u{feff}'), entry.trim()), lengths: Vec::new() }
    }

    fn find_lengths(&mut self, KernelParts { name, signature, .. }: &KernelParts) -> Result<()> {
        let count = signature.parameters.len() + self.lengths.len();
        for (position, buffer) in &self.lengths {
            let is_meant = |it: &Parameter| it.name == *buffer && it.layout.runtime_stride.is_some();
            let Some(parameter) = signature.parameters.iter().position(is_meant) else {
                fail!(Kernel, "kernel `{name}` has no buffer `{buffer}` whose length can vary");
            };
            if *position >= count || self.code.lengths.insert(*position, parameter).is_some() {
                fail!(
                    Kernel,
                    "position {position} of the {count} parameters of kernel `{name}` is not free for a length"
                );
            }
        }
        Ok(())
    }

    fn add_to(mut self, parts: &mut KernelParts) -> Result<()> {
        self.find_lengths(parts)?;
        let HandWritten { backend, text, entry, options, .. } = &self.code;
        if parts.hand_written.iter().any(|code| code.backend == *backend) {
            fail!(Kernel, "kernel `{}` was given two sources for {backend}", parts.name);
        }
        if text.trim().is_empty() || entry.is_empty() {
            fail!(Kernel, "the {backend} source of kernel `{}` needs a text and a function's name", parts.name);
        }
        if [text, entry].into_iter().chain(options).map(String::len).sum::<usize>() > MAX_SOURCE_BYTES {
            let limit = Bytes(MAX_SOURCE_BYTES as u64);
            fail!(Kernel, "the {backend} source of kernel `{}` is larger than the limit of {limit}", parts.name);
        }
        if [text, entry].into_iter().chain(options).any(|text| text.contains('\0')) {
            fail!(Kernel, "the {backend} source of kernel `{}`, its name or an option holds a NUL", parts.name);
        }
        prototype::check(&self.code, &parts.signature)?;
        // A mark against other code must not keep this off a device.
        let fingerprint = format!("{:?} {backend} {entry:?} {options:?} {text}", parts.needs.kernels);
        parts.needs.kernels = vec![digest(fingerprint.as_bytes())];
        parts.hand_written.push(self.code);
        Ok(())
    }
}

impl Kernel {
    /// Starts a kernel that has no WGSL. Its parameters follow, in the order that its C function takes them.
    pub fn declare(name: &str, workgroup_size: [u32; 3]) -> Declaration {
        let signature = Signature::new(Vec::new(), workgroup_size);
        Declaration { name: name.into(), signature, lengths: Vec::new(), conditions: Vec::new() }
    }

    /// This kernel, with `source` run in place of the WGSL on the backend that speaks its language.
    ///
    /// ```
    /// # use devpick::{CSource, Kernel};
    /// # const WGSL: &str = "@group(0) @binding(0) var<storage, read_write> x: f32;
    /// #     @compute @workgroup_size(1) fn scale() { x *= 2; }";
    /// const CUDA: &str = r#"extern "C" __global__ void scale(float* x) { *x *= 2; }"#;
    /// // SAFETY: the function takes the kernel's one buffer, which holds a float.
    /// let kernel = unsafe { Kernel::wgsl(WGSL)?.tuned(CSource::cuda(CUDA, "scale")) }?;
    /// # Ok::<(), devpick::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// As for [`Declaration::build`], with this kernel's [signature](Kernel::signature) as the declaration.
    pub unsafe fn tuned(self, source: CSource) -> Result<Self> {
        let mut parts = self.0.parts().clone();
        parts.needs.backends.iter_mut().for_each(|backends| backends.push(source.code.backend));
        source.add_to(&mut parts)?;
        // SAFETY: the WGSL and the signature are unchanged, and the caller vouches for the C.
        Ok(Self(unsafe { KernelSpec::new_unchecked(parts) }))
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

    /// Adds a `uint` that is the number of elements in a buffer, declared before or after this.
    ///
    /// devpick fills it in, so a launch neither passes it nor can get it wrong.
    pub fn length_of(mut self, buffer: &str) -> Self {
        self.lengths.push((self.signature.parameters.len() + self.lengths.len(), buffer.into()));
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
        let Self { name, signature, lengths, conditions } = self;
        let size = signature.workgroup_size;
        let Some(invocations @ 1..) = size.into_iter().try_fold(1, u32::checked_mul) else {
            fail!(Kernel, "kernel `{name}` cannot have a workgroup size of {size:?}");
        };
        let sources: Vec<_> = sources.into_iter().collect();
        if sources.is_empty() {
            fail!(Kernel, "kernel `{name}` was given no source");
        }
        let mut needs = Needs::default();
        needs.f64 = signature.parameters.iter().any(|parameter| parameter.layout.scalar == Some(Scalar::F64));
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Class, Descriptor, Position};

    fn build(size: u32, sources: impl IntoIterator<Item = CSource>) -> Result<Kernel> {
        // SAFETY: these kernels are never launched.
        unsafe { Kernel::declare("k", [size, 1, 1]).build(sources) }
    }

    #[test]
    fn only_backends_with_a_source_qualify() {
        let [opencl, cuda] = [CSource::opencl, CSource::cuda].map(|new| build(1, [new("x", "k")]).unwrap());
        let on = |backend| Descriptor::new(Position::new(backend, 0, 0), "card", Class::Discrete);
        assert_eq!(opencl.needs().shortfall(&on(Backend::OpenCl)), None);
        assert!(opencl.needs().shortfall(&on(Backend::Wgpu)).unwrap().contains("written only for opencl"));
        let both = opencl.needs().clone().and(cuda.needs());
        assert!(both.shortfall(&on(Backend::OpenCl)).unwrap().contains("share no backend"));
        assert!(cuda.0.wgsl().unwrap_err().to_string().contains("has no WGSL"));
    }

    #[test]
    fn text_and_options_count_in_the_fingerprint() {
        let sources = [CSource::opencl("x", "k"), CSource::opencl("y", "k"), CSource::opencl("x", "k").option("-DA")];
        let [a, b, c] = sources.map(|source| build(1, [source]).unwrap().needs().kernels.clone());
        assert!(a != b && a != c);
    }

    #[test]
    fn bad_declarations_are_refused() {
        let source = || CSource::opencl("x", "k");
        // SAFETY: it is never launched.
        let with_buffer =
            |sources| unsafe { Kernel::declare("k", [1; 3]).buffer::<u8>("x").length_of("x").build(sources) };
        let refusals = [
            (build(0, [source()]), "workgroup size"),
            (build(1, []), "no source"),
            (build(1, [source(), source()]), "two sources"),
            (build(1, [source().length_at(0, "x")]), "no buffer `x`"),
            (with_buffer([source().length_at(3, "x")]), "position 3 of the 3 parameters"),
            (with_buffer([source().length_at(1, "x")]), "position 1 of the 3 parameters"),
            (build(1, [source().option("\0")]), "NUL"),
            (build(1, [CSource::cuda(&"x".repeat(16 << 20), "k")]), "limit of 16 MiB"),
            (build(1, [CSource::cuda(" ", "k")]), "needs a text"),
        ];
        for (result, cause) in refusals {
            assert!(result.unwrap_err().to_string().contains(cause), "{cause}");
        }
    }
}
