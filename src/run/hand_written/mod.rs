//! Kernels in OpenCL C and CUDA C, alone or beside their WGSL.

mod declaration;
mod reader;

use crate::{Access, Backend, Kernel, Parameter, Result, Signature};
pub use declaration::Declaration;
use devpick_core::kernel::{HandWritten, KernelParts, KernelSpec};
use devpick_core::{fail, text::Bytes};
use devpick_host::digest::digest;
use devpick_host::input::{decode, read_bytes};
use reader::{CParameter, Passing};
use std::path::{Path, PathBuf};

/// A source with its options. It may hold pasted headers and tables, so it gets more room than WGSL.
const MAX_SOURCE_BYTES: usize = 16 << 20;

fn read_source(path: &Path) -> Result<String> {
    Ok(decode(&read_bytes(path, MAX_SOURCE_BYTES as u64)?))
}

/// A kernel function in OpenCL C or CUDA C.
///
/// ```
/// const SCALE: &str = "__kernel void scale(float factor, __global float* values) {
///     values[get_global_id(0)] *= factor;
/// }";
/// // SAFETY: it is launched on no more elements than `values` has.
/// let kernel = unsafe { devpick::CSource::opencl(SCALE, "scale").build() }?;
/// assert_eq!(kernel.signature().parameters[0].name, "factor");
/// # Ok::<(), devpick::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct CSource {
    code: HandWritten,
    lengths: Lengths,
    file: Option<PathBuf>,
}

/// For each parameter of a C function that is a buffer's length, its position and that buffer's name.
type Lengths = Vec<(usize, String)>;

impl CSource {
    /// The `__kernel` function named `entry` in this OpenCL C. An empty name means its only one.
    pub fn opencl(text: &str, entry: &str) -> Self {
        Self::new(Backend::OpenCl, text, entry)
    }

    /// The `__global__` function named `entry` in this CUDA C. An empty name means its only one.
    pub fn cuda(text: &str, entry: &str) -> Self {
        Self::new(Backend::Cuda, text, entry)
    }

    /// The only kernel in a `.cl` or `.cu` file. The kernel is named after the file, and may include its neighbours.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let Some(backend) = Self::backend_of(path) else {
            fail!(Input, "{} is not named as OpenCL C (.cl) or CUDA C (.cu) is", path.display());
        };
        let source = Self { file: Some(path.into()), ..Self::new(backend, &read_source(path)?, "") };
        if !source.code.text.contains("include") {
            return Ok(source);
        }
        let folder = std::path::absolute(path).unwrap_or(path.into()).with_file_name(".").display().to_string();
        // OpenCL's options are one line.
        let quote = if backend == Backend::OpenCl && folder.contains(char::is_whitespace) { "\"" } else { "" };
        if backend == Backend::OpenCl && folder.contains('"') {
            fail!(Input, "OpenCL cannot include files from {folder}, whose name has a quotation mark");
        }
        Ok(source.option(&format!("-I{quote}{folder}{quote}")))
    }

    /// The backend whose language a file is in, going by its extension.
    pub fn backend_of(path: impl AsRef<Path>) -> Option<Backend> {
        match &*path.as_ref().extension()?.to_str()?.to_ascii_lowercase() {
            "cl" => Some(Backend::OpenCl),
            "cu" => Some(Backend::Cuda),
            _ => None,
        }
    }

    /// Chooses among several kernel functions.
    pub fn entry(mut self, name: &str) -> Self {
        self.code.entry = name.trim().into();
        self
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

    /// Reads the function's parameters from the source, through its macros, `typedef`s, includes and options.
    ///
    /// A pointer to `const` is passed as `&buffer`, any other as `&mut buffer`, and [local](Declaration::local) memory
    /// as its length. Unless the source requires a workgroup size, an OpenCL driver chooses one that divides the grid.
    /// With local memory it is 64, and on CUDA 256. The source is read as for a device that has doubles, and no other
    /// extension: [declare](Kernel::declare) a kernel whose parameters depend on those.
    pub fn declaration(&self) -> Result<Declaration> {
        let read = || {
            self.check_text()?;
            let (prototype, stem) = (reader::read(&self.code)?, self.file.as_ref().and_then(|file| file.file_stem()));
            let name = stem.map_or_else(|| prototype.name.clone(), |stem| stem.to_string_lossy().into_owned());
            Declaration::read(&name, prototype, self)
        };
        read().map_err(|error| match &self.file {
            Some(file) => error.about(file.display()),
            None => error.about(format_args!("the {} source", self.code.backend)),
        })
    }

    /// Makes a kernel of it, with the parameters that [its source declares](Self::declaration).
    ///
    /// # Safety
    ///
    /// As for [`Declaration::build`].
    pub unsafe fn build(self) -> Result<Kernel> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.declaration()?.build([self]) }
    }

    fn new(backend: Backend, text: &str, entry: &str) -> Self {
        let code = HandWritten::new(backend, text.trim_start_matches('\u{feff}'), entry.trim());
        Self { code, lengths: Vec::new(), file: None }
    }

    fn check_text(&self) -> Result<()> {
        let HandWritten { text, entry, options, .. } = &self.code;
        if text.trim().is_empty() {
            fail!(Kernel, "it is empty");
        }
        if [text, entry].into_iter().chain(options).map(String::len).sum::<usize>() > MAX_SOURCE_BYTES {
            fail!(Kernel, "it is larger than the limit of {}", Bytes(MAX_SOURCE_BYTES as u64));
        }
        if [text, entry].into_iter().chain(options).any(|text| text.contains('\0')) {
            fail!(Kernel, "it, its function's name or an option holds a NUL");
        }
        Ok(())
    }

    /// Drivers answer a mismatch with a bare code at the first launch, or crash. What cannot be read for sure is passed.
    fn check_parameters(&mut self, signature: &Signature) -> Result<()> {
        let prototype = match reader::read(&self.code) {
            Ok(prototype) => prototype,
            Err(error) => return if self.code.entry.is_empty() { Err(error) } else { Ok(()) },
        };
        self.code.entry = prototype.name;
        let kind = |it: &Parameter| match it.access {
            _ if it.local_stride.is_some() => "local memory",
            Access::Uniform => "value",
            Access::Read | Access::ReadWrite => "buffer",
        };
        let mut declared: Vec<_> = signature.parameters.iter().map(|it| (kind(it), it.name.clone())).collect();
        for (&position, &buffer) in &self.code.lengths {
            declared.insert(position, ("value", format!("length of {}", signature.parameters[buffer].name)));
        }
        let (mut found, function) = (prototype.parameters, &self.code.entry);
        if self.code.backend == Backend::Cuda {
            found.retain(|it| it.passing != Passing::Local);
            declared.retain(|&(kind, _)| kind != "local memory");
        }
        if prototype.is_doubtful {
            return Ok(());
        }
        if found.len() != declared.len() {
            let names = Vec::from_iter(declared.iter().map(|(_, name)| name.as_str())).join(", ");
            fail!(
                Kernel,
                "`{function}` takes {} parameters, and the kernel has {} ({names})",
                found.len(),
                declared.len()
            );
        }
        for (CParameter { name, spelling, passing, layout }, (kind, ours)) in found.into_iter().zip(declared) {
            let fits = match passing {
                Passing::Value => kind == "value" || layout.is_none(),
                Passing::Read | Passing::ReadWrite => kind == "buffer",
                Passing::Local => kind == "local memory",
            };
            if !fits {
                fail!(Kernel, "`{function}` takes `{spelling} {name}` where the kernel has the {kind} `{ours}`");
            }
        }
        Ok(())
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
        let backend = self.code.backend;
        if parts.hand_written.iter().any(|code| code.backend == backend) {
            fail!(Kernel, "kernel `{}` was given two sources for {backend}", parts.name);
        }
        let checked = self.check_text().and_then(|()| self.check_parameters(&parts.signature));
        checked.map_err(|error| error.about(format_args!("the {backend} source of kernel `{}`", parts.name)))?;
        let HandWritten { text, entry, options, .. } = &self.code;
        // A mark against other code must not keep this off a device.
        let fingerprint = format!("{:?} {backend} {entry:?} {options:?} {text}", parts.needs.kernels);
        parts.needs.kernels = vec![digest(fingerprint.as_bytes())];
        parts.hand_written.push(self.code);
        Ok(())
    }
}

impl Kernel {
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

    fn declared_as(before: &str, list: &str) -> Result<Kernel> {
        let source = CSource::opencl(&format!("{before}\n__kernel void k({list}) {{}}"), "k").option("-DMORE=,int*x");
        // SAFETY: it is never launched.
        unsafe { Kernel::declare("k", [1; 3]).value::<i32>("n").buffer::<f32>("x").build([source]) }
    }

    #[test]
    fn a_list_that_cannot_match_is_refused() {
        for (list, cause) in [
            ("int n, __local float* tmp", "`__local float* tmp` where the kernel has the buffer `x`"),
            ("int n /* , int m */", "takes 1 parameters, and the kernel has 2 (n, x)"),
            ("int n MORE MORE", "takes 3 parameters"),
            ("void", "takes 0 parameters"),
            ("global float* x, int n", "`global float* x` where the kernel has the value `n`"),
            ("int n, const unsigned int x", "`const unsigned int x` where the kernel has the buffer `x`"),
        ] {
            let before =
                "#define TILE 16 // k\n#ifdef cl_khr_fp16\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#endif";
            let error = declared_as(before, list).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_list_that_may_match_is_passed() {
        for (before, list) in [
            ("", "const int n, // a, b\r\n __global const float x[]"),
            ("typedef __global float* Floats;", "int n, Floats x"),
            ("#define ALL int n, global float* x", "ALL"),
            ("#include \"all.h\"", "ALL"),
            ("#ifdef __NV_CL_C_VERSION\n#define ALL int n, global float* x\n#endif", "ALL"),
            ("", "int n MORE"),
            ("", "int n\n#if 0\n, int m\n#endif\n, global float* x"),
            ("#if 0\n__kernel void k(int n) {}\n#endif", "int n, global float* x"),
        ] {
            declared_as(before, list).unwrap();
        }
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
            (build(1, [CSource::cuda(" ", "k")]), "it is empty"),
        ];
        for (result, cause) in refusals {
            assert!(result.unwrap_err().to_string().contains(cause), "{cause}");
        }
    }
}
