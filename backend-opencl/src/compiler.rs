//! From OpenCL C to a built program, by way of the cache if it is there.

use crate::api::{Failure, Outcome, call, create, query};
use crate::decode;
use crate::discovery::DeviceIds;
use crate::handle::{Handle, Object};
use devpick_core::{Class, Descriptor, Error, ErrorKind, Result, fail, kernel::KernelSpec, opencl::Info};
use devpick_host::binaries::{Entry, load_or_build};
use devpick_host::environment::driver_variables;
use devpick_wgsl::c::{Driver, Shuffle, Translation};
use devpick_wgsl::claims::Form;
use opencl3::error_codes::CL_INVALID_KERNEL_NAME;
use opencl3::program::{CL_PROGRAM_BINARIES, CL_PROGRAM_BINARY_SIZES, CL_PROGRAM_BUILD_LOG};
use std::ffi::{CStr, CString};
use std::ptr::null_mut;

/// No warnings: some drivers print them on the application's stderr.
const QUIET: &str = "-w";
/// The longest binary that is believed.
const MAX_BINARY_BYTES: usize = 64 << 20;

/// One device's compiler.
#[derive(Debug)]
pub struct Compiler {
    ids: DeviceIds,
    /// What its binaries are good for.
    identity: String,
    pub driver: Driver,
}

/// A kernel, and the program that holds it.
pub struct Built {
    pub kernel: Handle,
    program: Handle,
}

impl Built {
    /// A further kernel object, with arguments of its own.
    pub fn another_kernel(&self, entry: &str) -> Outcome<Handle> {
        let entry = CString::new(entry).unwrap_or_default();
        // SAFETY: the program is built, the name ends in a NUL, and the new kernel is ours.
        unsafe {
            create!(clCreateKernel(self.program.raw(), entry.as_ptr())).map(|raw| Handle::new(Object::Kernel, raw))
        }
    }
}

impl Compiler {
    pub fn new(ids: DeviceIds, device: &Descriptor) -> Self {
        let Descriptor { platform, name, driver_version, properties, .. } = device;
        let Info { platform_version, version, .. } = Info::new(properties);
        let identity = format!("{:?}", (platform, platform_version, name, version, driver_version));
        Self { ids, identity, driver: driver_of(device) }
    }

    pub fn build(&self, context: &Handle, spec: &KernelSpec, translation: &Translation, form: Form) -> Result<Built> {
        let (Translation { entry, options, .. }, code) = (translation, &*translation.text(form)?);
        let Ok(entry) = CString::new(&**entry) else { fail!(Kernel, "the entry point's name holds a NUL") };
        let options: Vec<_> = [QUIET].into_iter().chain(options.iter().map(String::as_str)).collect();
        let Ok(options) = CString::new(options.join(" ")) else { fail!(Kernel, "a build option holds a NUL") };
        // A length of zero would have the driver look for a NUL, and some stop at one whatever the length.
        if code.is_empty() || code.contains('\0') {
            fail!(Kernel, "the source is empty or holds a NUL");
        }
        let cached = Entry::of(spec, (&self.identity, driver_variables(), &options, code));
        let from_source = || {
            let built = self.finish(from_source(context, code)?, &options, &entry)?;
            if let Some(cached) = &cached
                && let Some(binary) = self.binary(&built.program)
            {
                cached.store(&binary);
            }
            Ok(built)
        };
        load_or_build(cached.as_ref(), |binary| self.finish(self.load(context, binary)?, &options, &entry), from_source)
    }

    fn load(&self, context: &Handle, binary: &[u8]) -> Outcome<Handle> {
        let (device, length, bytes) = (&raw const self.ids.device, &binary.len(), &binary.as_ptr());
        // SAFETY: the context is live, there is one binary for its device, and the new program is ours.
        unsafe {
            let raw = create!(clCreateProgramWithBinary(context.raw(), 1, device, length, bytes, null_mut()))?;
            Ok(Handle::new(Object::Program, raw))
        }
    }

    fn finish(&self, program: Handle, options: &CStr, entry: &CStr) -> Result<Built> {
        let (raw, device) = (program.raw(), &raw const self.ids.device);
        // SAFETY: the program is live, and the list holds one device of its context.
        unsafe { call!(clBuildProgram(raw, 1, device, options.as_ptr(), None, null_mut())) }
            .map_err(|failure| self.build_error(failure, &program))?;
        // SAFETY: the program is built, the name ends in a NUL, and the new kernel is ours.
        match unsafe { create!(clCreateKernel(raw, entry.as_ptr())).map(|raw| Handle::new(Object::Kernel, raw)) } {
            Err(Failure { code: CL_INVALID_KERNEL_NAME, .. }) => {
                fail!(Kernel, "the source has no kernel named {entry:?}")
            }
            kernel => Ok(Built { kernel: kernel?, program }),
        }
    }

    /// `None` also for a wrapped context of several devices, whose programs have several binaries.
    fn binary(&self, program: &Handle) -> Option<Vec<u8>> {
        // SAFETY: the program is live, and `query` passes room for `capacity` bytes.
        let sizes = query(|capacity, into, size| unsafe {
            call!(clGetProgramInfo(program.raw(), CL_PROGRAM_BINARY_SIZES, capacity, into, size))
        })?;
        let size = usize::from_ne_bytes(sizes.try_into().ok()?);
        let mut binary = (1..=MAX_BINARY_BYTES).contains(&size).then(|| vec![0u8; size])?;
        let mut places = [binary.as_mut_ptr()];
        let (capacity, into) = (size_of_val(&places), places.as_mut_ptr().cast());
        // SAFETY: there is one place for the one binary, of the size that the driver named.
        unsafe { call!(clGetProgramInfo(program.raw(), CL_PROGRAM_BINARIES, capacity, into, null_mut())) }.ok()?;
        Some(binary)
    }

    fn build_error(&self, failure: Failure, program: &Handle) -> Error {
        // SAFETY: the program is live and of this device, and `query` passes room for `capacity` bytes.
        let log = query(|capacity, into, size| unsafe {
            call!(clGetProgramBuildInfo(program.raw(), self.ids.device, CL_PROGRAM_BUILD_LOG, capacity, into, size))
        });
        match log.map(|log| decode::c_string(&log)).filter(|log| !log.trim().is_empty()) {
            // NVIDIA's assembler reports its errors under codes that mean something else.
            Some(log) => failure.error(ErrorKind::Build).with_build_log(&log),
            None => failure.into(),
        }
    }
}

fn driver_of(device: &Descriptor) -> Driver {
    let (info, mut driver) = (Info::new(&device.properties), Driver::default());
    let has = |extension| info.extensions.is_some_and(|all| all.iter().any(|it| it == extension));
    let is_pocl = device.platform.contains("Portable Computing");
    driver.caps_loops = devpick_host::loop_cap::applies_to(device);
    driver.miscompiles_barriers = is_pocl && device.class == Class::Cpu;
    // The extension controls the vectoriser of Intel's CPU runtime.
    driver.misvectorizes_loops = has("cl_intel_vec_len_hint");
    driver.packs_values = device.platform == "NVIDIA CUDA";
    driver.has_atomic_volatiles = device.platform == "NVIDIA CUDA";
    driver.shuffle = match info.compute_capability_major_nv {
        // It offers Intel's extensions too, but on a CPU builds each shuffle from barriers.
        _ if is_pocl => None,
        Some(3..) if device.platform == "NVIDIA CUDA" => Some(Shuffle::Nvidia),
        _ => (has("cl_intel_subgroups") && has("cl_intel_required_subgroup_size")).then_some(Shuffle::Intel),
    };
    driver
}

fn from_source(context: &Handle, code: &str) -> Outcome<Handle> {
    let (text, length) = (code.as_ptr().cast(), code.len());
    // SAFETY: the context is live, there is one string of the given length, and the new program is ours.
    unsafe {
        let raw = create!(clCreateProgramWithSource(context.raw(), 1, &raw const text, &raw const length))?;
        Ok(Handle::new(Object::Program, raw))
    }
}
