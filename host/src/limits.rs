//! The limits that `ulimit` and batch systems set on a process, and how to get by within them.

use devpick_core::text::Bytes;
use std::fmt;

const GIB: u64 = 1 << 30;
/// What kernels are allowed to count on in the threads that a driver starts.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
const DRIVER_STACK_BYTES: usize = 8 << 20;

/// Something of which a process may have only so much.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    /// `ulimit -v`
    AddressSpace,
    /// `ulimit -d`
    Data,
    /// `ulimit -f`
    FileSize,
    /// `ulimit -n`
    Descriptors,
    /// `ulimit -u`
    Processes,
    /// `ulimit -s`
    Stack,
    /// `ulimit -t`
    ProcessorTime,
}

/// A limit that is low enough for a sound driver to fail by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TightLimit(pub Resource, pub u64);

impl Resource {
    const ALL: [Self; 7] = {
        use Resource::*;
        [AddressSpace, Data, FileSize, Descriptors, Processes, Stack, ProcessorTime]
    };

    /// This process's limit, if it has one.
    #[cfg(unix)]
    pub fn limit(self) -> Option<u64> {
        let resource = match self {
            Self::AddressSpace => libc::RLIMIT_AS,
            Self::Data => libc::RLIMIT_DATA,
            Self::FileSize => libc::RLIMIT_FSIZE,
            Self::Descriptors => libc::RLIMIT_NOFILE,
            Self::Processes => libc::RLIMIT_NPROC,
            Self::Stack => libc::RLIMIT_STACK,
            Self::ProcessorTime => libc::RLIMIT_CPU,
        };
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: the pointer is to a place for the answer.
        unsafe { libc::getrlimit(resource, &raw mut limit) };
        #[allow(clippy::useless_conversion, reason = "the type differs between systems")]
        limit.rlim_cur.try_into().ok().filter(|_| limit.rlim_cur != libc::RLIM_INFINITY)
    }

    /// This process's limit, if it has one.
    #[cfg(not(unix))]
    pub fn limit(self) -> Option<u64> {
        None
    }

    fn tight_limit(self) -> Option<TightLimit> {
        let ample = match self {
            // CUDA reserves address space for all the memory that a machine has.
            Self::AddressSpace => u64::MAX,
            Self::Data => 16 * GIB,
            Self::FileSize => GIB / 4,
            Self::Descriptors if !has_spare_descriptors() => u64::MAX,
            Self::Descriptors => 256,
            Self::Processes => 1024,
            Self::Stack => 4 << 20,
            Self::ProcessorTime => 60,
        };
        self.limit().filter(|&limit| limit < ample).map(|limit| TightLimit(self, limit))
    }
}

/// A program may have used up even a generous limit, and loaders then find no driver and report no error.
fn has_spare_descriptors() -> bool {
    const SPARE: usize = 16;
    let held: Vec<_> = std::iter::from_fn(|| std::io::pipe().ok()).take(SPARE / 2).collect();
    held.len() == SPARE / 2
}

/// Those of this process.
pub fn tight_limits() -> Vec<TightLimit> {
    Resource::ALL.into_iter().filter_map(Resource::tight_limit).collect()
}

impl TightLimit {
    /// Whether a driver may run into it at any call. Drivers meet that with an abort or a signal, and not an error.
    pub fn may_kill(self) -> bool {
        matches!(self, Self(Resource::FileSize, _)) || self.is_short_of_memory()
    }

    fn is_short_of_memory(self) -> bool {
        matches!(self, Self(Resource::AddressSpace | Resource::Data, bytes) if bytes < 16 * GIB)
    }
}

impl fmt::Display for TightLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(resource, amount) = *self;
        match resource {
            Resource::AddressSpace => write!(f, "{} of address space (ulimit -v)", Bytes(amount)),
            Resource::Data => write!(f, "{} of data (ulimit -d)", Bytes(amount)),
            Resource::FileSize => write!(f, "files of {} (ulimit -f)", Bytes(amount)),
            Resource::Descriptors => write!(f, "{amount} open files (ulimit -n)"),
            Resource::Processes => write!(f, "{amount} processes (ulimit -u)"),
            Resource::Stack => write!(f, "a stack of {} (ulimit -s)", Bytes(amount)),
            Resource::ProcessorTime => write!(f, "{amount} s of processor time (ulimit -t)"),
        }
    }
}

/// Where address space is short, stops glibc from setting 64 MiB of it aside for each new thread.
pub fn share_heaps_if_short() {
    if Resource::AddressSpace.tight_limit().is_some_and(TightLimit::is_short_of_memory) {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        if std::env::var_os("MALLOC_ARENA_MAX").is_none() {
            // SAFETY: it takes no pointer, and locks what it changes.
            unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
        }
    }
}

/// Raises the default stack of new threads to the usual 8 MiB. glibc makes it 2 MiB under `ulimit -s unlimited`, and
/// CPU drivers keep a workgroup's arrays there.
pub fn widen_driver_stacks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        unsafe extern "C" {
            fn pthread_getattr_default_np(attributes: *mut libc::pthread_attr_t) -> libc::c_int;
            fn pthread_setattr_default_np(attributes: *const libc::pthread_attr_t) -> libc::c_int;
        }
        let (mut attributes, mut bytes) = (std::mem::MaybeUninit::uninit(), 0);
        let attributes = attributes.as_mut_ptr();
        // SAFETY: the attributes are used only once the first call has filled them.
        unsafe {
            if pthread_getattr_default_np(attributes) == 0 {
                libc::pthread_attr_getstacksize(attributes, &raw mut bytes);
                libc::pthread_attr_setstacksize(attributes, bytes.max(DRIVER_STACK_BYTES));
                pthread_setattr_default_np(attributes);
                libc::pthread_attr_destroy(attributes);
            }
        }
    }
}

/// Makes a write past `ulimit -f` an error in this process, and not its end. Programs that it starts are unaffected.
pub fn survive_large_files() {
    #[cfg(unix)]
    {
        extern "C" fn carry_on(_: libc::c_int) {}
        // SAFETY: the handler does nothing.
        unsafe { libc::signal(libc::SIGXFSZ, carry_on as *const () as usize) };
    }
}
