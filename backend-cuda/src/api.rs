//! Calls into the driver, and what their failures mean.
//!
//! cudarc panics on a missing function, and returns statuses as an enum that a newer driver can overstep. So every
//! function is looked up beforehand in the library that cudarc loaded, and statuses stay numbers.

use cudarc::driver::sys::{CUDA_KERNEL_NODE_PARAMS_st, CUDA_MEMCPY3D, CUDA_MEMSET_NODE_PARAMS_st};
use cudarc::driver::sys::{CUcontext, CUevent, CUfunction, CUgraph, CUgraphExec, CUgraphNode, CUmodule, CUstream};
use devpick_core::{Backend, Error, ErrorKind, Problem};
use std::ffi::{CStr, c_char, c_void};
use std::sync::LazyLock;

pub const INSTALL_DRIVER: &str = "For an NVIDIA card, install NVIDIA's driver";
pub const REPLACE_STUB: &str = "Install NVIDIA's driver, and keep the toolkit's `stubs` folder off the library path";

/// Declares a table of C functions that return a status. Loading it fails with the name of one that is missing.
macro_rules! functions {
    ($table:ident { $($name:ident($($parameter:ty),*);)* }) => {
        #[allow(non_snake_case)]
        #[derive(Debug)]
        pub struct $table { $(pub $name: unsafe extern "C" fn($($parameter),*) -> i32,)* }

        impl $table {
            fn load(library: &'static libloading::Library) -> Result<Self, &'static str> {
                // SAFETY: the types are those of NVIDIA's headers, and the library is never unloaded.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name)).map_err(|_| stringify!($name))?,)* }) }
            }
        }
    };
}

/// Calls a function of the driver. It needs `unsafe`.
macro_rules! call {
    ($driver:expr, $function:ident($($argument:expr),*)) => {
        $driver.check(stringify!($function), ($driver.$function)($($argument),*))
    };
}

pub(crate) use {call, functions};

functions!(Driver {
    cuInit(u32);
    cuGetErrorName(i32, *mut *const c_char);
    cuDriverGetVersion(*mut i32);
    cuDeviceGetCount(*mut i32);
    cuDeviceGet(*mut i32, i32);
    cuDeviceGetName(*mut c_char, i32, i32);
    cuDeviceGetUuid_v2(*mut [u8; 16], i32);
    cuDeviceGetAttribute(*mut i32, u32, i32);
    cuDeviceTotalMem_v2(*mut usize, i32);
    cuCtxSetCurrent(CUcontext);
    cuCtxGetCurrent(*mut CUcontext);
    cuStreamSynchronize(CUstream);
    cuStreamWaitEvent(CUstream, CUevent, u32);
    cuMemAlloc_v2(*mut u64, usize);
    cuMemFree_v2(u64);
    cuMemHostAlloc(*mut *mut c_void, usize, u32);
    cuMemFreeHost(*mut c_void);
    cuMemsetD8Async(u64, u8, usize, CUstream);
    cuMemsetD32Async(u64, u32, usize, CUstream);
    cuMemcpyHtoDAsync_v2(u64, *const c_void, usize, CUstream);
    cuMemcpyDtoHAsync_v2(*mut c_void, u64, usize, CUstream);
    cuMemcpyDtoDAsync_v2(u64, u64, usize, CUstream);
    cuModuleLoadData(*mut CUmodule, *const c_void);
    cuModuleUnload(CUmodule);
    cuModuleGetFunction(*mut CUfunction, CUmodule, *const c_char);
    cuModuleGetGlobal_v2(*mut u64, *mut usize, CUmodule, *const c_char);
    cuLaunchKernel(CUfunction, u32, u32, u32, u32, u32, u32, u32, CUstream, *mut *mut c_void, *mut *mut c_void);
    cuEventCreate(*mut CUevent, u32);
    cuEventDestroy_v2(CUevent);
    cuEventRecord(CUevent, CUstream);
    cuEventQuery(CUevent);
    cuEventSynchronize(CUevent);
    cuEventElapsedTime(*mut f32, CUevent, CUevent);
    cuGraphCreate(*mut CUgraph, u32);
    cuGraphDestroy(CUgraph);
    cuGraphAddKernelNode(*mut CUgraphNode, CUgraph, *const CUgraphNode, usize, *const CUDA_KERNEL_NODE_PARAMS_st);
    cuGraphAddMemcpyNode(*mut CUgraphNode, CUgraph, *const CUgraphNode, usize, *const CUDA_MEMCPY3D, CUcontext);
    cuGraphAddMemsetNode(*mut CUgraphNode, CUgraph, *const CUgraphNode, usize, *const CUDA_MEMSET_NODE_PARAMS_st, CUcontext);
    cuGraphInstantiateWithFlags(*mut CUgraphExec, CUgraph, u64);
    cuGraphExecKernelNodeSetParams(CUgraphExec, CUgraphNode, *const CUDA_KERNEL_NODE_PARAMS_st);
    cuGraphExecDestroy(CUgraphExec);
    cuGraphLaunch(CUgraphExec, CUstream);
});

/// What cudarc's context and stream call besides.
const CALLED_BY_CUDARC: [&str; 6] = [
    "cuDevicePrimaryCtxRetain",
    "cuDevicePrimaryCtxRelease_v2",
    "cuCtxSynchronize",
    "cuStreamCreate",
    "cuStreamDestroy_v2",
    "cuGetErrorString",
];

pub fn driver() -> Result<&'static Driver, Problem> {
    static DRIVER: LazyLock<Result<Driver, Problem>> = LazyLock::new(|| {
        // SAFETY: loading runs the driver's initialisers, which any use of CUDA has to trust.
        let Some(library) = (unsafe { crate::library::load() }) else {
            return Err(Problem::absence(Backend::Cuda, "no driver is installed").with_remedy(INSTALL_DRIVER));
        };
        // SAFETY: the symbol is not used.
        let lacks = |name: &&str| unsafe { library.get::<*const c_void>(*name) }.is_err();
        let driver = Driver::load(library).and_then(|it| CALLED_BY_CUDARC.into_iter().find(lacks).map_or(Ok(it), Err));
        driver.map_err(|name| {
            Problem::new(Backend::Cuda, format_args!("the CUDA library is a stub, or too old: it has no {name}"))
                .with_remedy(REPLACE_STUB)
        })
    });
    let driver = DRIVER.as_ref().map_err(Problem::clone)?;
    devpick_host::fork::claim_drivers(Backend::Cuda).map(|()| driver)
}

impl Driver {
    /// The CUDA version that it implements, such as 13010 for 13.1.
    pub fn version(&self) -> Result<u32, Error> {
        let mut version = 0;
        // SAFETY: the pointer is to a place for the answer.
        unsafe { call!(self, cuDriverGetVersion(&raw mut version)) }.map(|()| version.unsigned_abs())
    }

    #[inline]
    pub fn check(&self, call: &str, code: i32) -> Result<(), Error> {
        if code == 0 { Ok(()) } else { Err(self.error(call, code)) }
    }

    #[cold]
    pub fn error(&self, call: &str, code: i32) -> Error {
        let mut name = std::ptr::null();
        // SAFETY: the driver leaves the pointer null, or points it at a static string.
        let name = unsafe {
            let is_known = (self.cuGetErrorName)(code, &raw mut name) == 0 && !name.is_null();
            if is_known { CStr::from_ptr(name).to_string_lossy() } else { "an unknown error".into() }
        };
        Error::new(kind(code), format_args!("{call} failed with {name} ({code})")).with_driver_code(code)
    }
}

fn kind(code: i32) -> ErrorKind {
    match code {
        2 => ErrorKind::OutOfMemory,
        // Too many registers or threads.
        701 => ErrorKind::Limit,
        // The image or its PTX was refused.
        200 | 209 | 218 | 221..=223 => ErrorKind::Build,
        // Shutdown, hardware faults, the watchdog and faults in a kernel: the driver repeats these from then on.
        4 | 214 | 220 | 226 | 700 | 702 | 709 | 710 | 714..=719 | 721 | 810 | 911 | 999 => ErrorKind::DeviceLost,
        _ => ErrorKind::Driver,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use cudarc::driver::sys::CUresult::*;

    #[test]
    fn only_sticky_errors_lose_the_device() {
        for sticky in [CUDA_ERROR_ILLEGAL_ADDRESS, CUDA_ERROR_LAUNCH_TIMEOUT, CUDA_ERROR_MISALIGNED_ADDRESS] {
            assert_eq!(kind(sticky as i32), ErrorKind::DeviceLost);
        }
        assert_eq!(kind(CUDA_ERROR_OUT_OF_MEMORY as i32), ErrorKind::OutOfMemory);
        assert_eq!(kind(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES as i32), ErrorKind::Limit);
        assert_eq!(kind(CUDA_ERROR_UNSUPPORTED_PTX_VERSION as i32), ErrorKind::Build);
    }
}
