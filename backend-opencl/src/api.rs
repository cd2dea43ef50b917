//! Calls into the loader, and what their failures mean.

use devpick_core::{Error, ErrorKind};
use opencl3::error_codes::*;
use std::{ffi::c_void, fmt, ptr::null_mut, sync::LazyLock};

/// NVIDIA's undocumented code for a fault on the device.
const NVIDIA_DEVICE_FAULT: i32 = -9999;
/// The longest answer to a query that is believed. Build logs are the longest there are.
const MAX_ANSWER_BYTES: usize = 16 << 20;

pub type Outcome<T = ()> = Result<T, Failure>;

/// A call that did not succeed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failure {
    pub call: &'static str,
    pub code: i32,
}

impl Failure {
    /// `code` is `None` when the loader lacks the function.
    #[inline]
    pub fn check(call: &'static str, code: Option<i32>) -> Outcome {
        match code.unwrap_or(DLOPEN_FUNCTION_NOT_AVAILABLE) {
            CL_SUCCESS => Ok(()),
            code => Err(Self { call, code }),
        }
    }

    pub fn kind(self) -> ErrorKind {
        match self.code {
            CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY | CL_INVALID_BUFFER_SIZE => ErrorKind::OutOfMemory,
            // Our queues and contexts are always valid, until the driver tears them down.
            CL_INVALID_COMMAND_QUEUE | CL_INVALID_CONTEXT | CL_CONTEXT_TERMINATED_KHR => ErrorKind::DeviceLost,
            CL_DEVICE_NOT_AVAILABLE | NVIDIA_DEVICE_FAULT => ErrorKind::DeviceLost,
            // Queued work failed, so no buffer can be trusted.
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => ErrorKind::DeviceLost,
            CL_OUT_OF_RESOURCES if matches!(self.call, "clFinish" | "clWaitForEvents") => ErrorKind::DeviceLost,
            CL_OUT_OF_RESOURCES if self.call == "clEnqueueNDRangeKernel" => ErrorKind::Limit,
            CL_OUT_OF_RESOURCES => ErrorKind::OutOfMemory,
            CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE | CL_INVALID_GLOBAL_WORK_SIZE => ErrorKind::Limit,
            CL_BUILD_PROGRAM_FAILURE | CL_COMPILER_NOT_AVAILABLE => ErrorKind::Build,
            _ => ErrorKind::Driver,
        }
    }

    pub fn error(self, kind: ErrorKind) -> Error {
        Error::new(kind, self).with_driver_code(self.code)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.code {
            DLOPEN_FUNCTION_NOT_AVAILABLE => write!(f, "the OpenCL library has no {}", self.call),
            code => write!(f, "{} failed with {} ({code})", self.call, error_text(code)),
        }
    }
}

#[doc(hidden)]
impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error(failure.kind())
    }
}

/// Calls a function that returns a status. `cl3` declares them all safe; they are not, so this needs `unsafe`.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::api::Failure::check(stringify!($function), $crate::api::loader().and_then(|cl| cl.$function($($argument),*)))
    };
}

/// Calls a function that returns a new object, and takes the place for its status last.
macro_rules! create {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let mut code = 0;
        let object = $crate::api::loader().and_then(|cl| cl.$function($($argument,)* &raw mut code));
        $crate::api::created(stringify!($function), object, code)
    }};
}

pub(crate) use {call, create};

/// # Safety
///
/// Each function of the result must be called as the OpenCL specification demands.
#[inline]
pub unsafe fn loader() -> Option<&'static cl3::OpenClRuntime> {
    library().ok()
}

/// The system's loader, unless an OpenCL has been preloaded in its place, as the `oclgrind` command does.
#[inline]
pub fn library() -> Result<&'static cl3::OpenClRuntime, &'static String> {
    static LIBRARY: LazyLock<Result<&cl3::OpenClRuntime, String>> = LazyLock::new(|| {
        let path = devpick_host::modules::preloaded_with(c"clGetPlatformIDs");
        // SAFETY: it is loaded already.
        match path.and_then(|path| unsafe { cl3::OpenClRuntime::load(path) }.ok()) {
            Some(preloaded) => Ok(Box::leak(Box::new(preloaded))),
            None => cl3::load_library().as_ref().map_err(ToString::to_string),
        }
    });
    LIBRARY.as_ref().copied()
}

pub fn created(call: &'static str, object: Option<*mut c_void>, code: i32) -> Outcome<*mut c_void> {
    Failure::check(call, object.map(|_| code))?;
    object.filter(|object| !object.is_null()).ok_or(Failure { call, code: CL_INVALID_VALUE })
}

/// The answer to a `clGet*Info` call, which `ask` makes with a capacity, a buffer and a place for the size.
///
/// The buffer is zeroed, so a driver that writes less than it promised exposes nothing.
pub fn query(ask: impl Fn(usize, *mut c_void, *mut usize) -> Outcome) -> Option<Vec<u8>> {
    let mut size = 0;
    ask(0, null_mut(), &raw mut size).ok()?;
    if size > MAX_ANSWER_BYTES {
        return None;
    }
    // Some drivers leave the final NUL out of the size, and write it all the same.
    let mut answer = vec![0; size + 8];
    if size > 0 {
        ask(size, answer.as_mut_ptr().cast(), null_mut()).ok()?;
    }
    answer.truncate(size);
    Some(answer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn out_of_resources_means_what_the_call_implies() {
        let kind = |call| Failure { call, code: CL_OUT_OF_RESOURCES }.kind();
        assert_eq!(kind("clCreateBuffer"), ErrorKind::OutOfMemory);
        assert_eq!(kind("clEnqueueNDRangeKernel"), ErrorKind::Limit);
        assert_eq!(kind("clFinish"), ErrorKind::DeviceLost);
    }

    #[test]
    fn an_error_names_the_call_and_keeps_the_code() {
        let error = Error::from(Failure { call: "clCreateBuffer", code: -4 });
        assert_eq!(error.to_string(), "clCreateBuffer failed with CL_MEM_OBJECT_ALLOCATION_FAILURE (-4)");
        assert_eq!((error.kind(), error.driver_code()), (ErrorKind::OutOfMemory, Some(-4)));
    }

    #[test]
    fn a_promised_size_is_capped_and_zeroed() {
        let promising = |bytes| {
            query(|_, _, size| {
                // SAFETY: `query` passes null or a place for the size.
                unsafe { size.as_mut() }.into_iter().for_each(|size| *size = bytes);
                Ok(())
            })
        };
        assert_eq!(promising(3), Some(vec![0; 3]));
        assert_eq!(promising(usize::MAX), None);
    }
}
