//! What the dynamic linker has put into this process.

use std::path::PathBuf;

/// The library in `LD_PRELOAD` that defines `symbol` for the whole process, as Oclgrind's does OpenCL's functions.
pub fn preloaded_with(symbol: &std::ffi::CStr) -> Option<PathBuf> {
    let preloaded = std::env::var("LD_PRELOAD").ok()?;
    let library = os::library_with(symbol)?;
    let is_it = |entry: &str| std::path::Path::new(entry).file_name() == library.file_name();
    preloaded.split([':', ' ']).any(is_it).then_some(library)
}

/// Whether this code is in a library that a running program loaded. Starting that program again would not reach it.
pub fn is_plug_in() -> bool {
    os::is_in_plug_in(is_plug_in as *const std::ffi::c_void)
}

#[cfg(unix)]
mod os {
    use std::ffi::{CStr, OsStr, c_void};
    use std::{os::unix::ffi::OsStrExt, path::PathBuf};

    fn module_at(address: *const c_void) -> Option<libc::Dl_info> {
        // SAFETY: zeros are a valid `Dl_info`, and the address is only looked up.
        unsafe {
            let mut info: libc::Dl_info = std::mem::zeroed();
            (libc::dladdr(address, &raw mut info) != 0 && !info.dli_fname.is_null()).then_some(info)
        }
    }

    pub fn library_with(symbol: &CStr) -> Option<PathBuf> {
        // SAFETY: the symbol's name ends in a NUL, and so does the name that the linker gives.
        let name = unsafe { CStr::from_ptr(module_at(libc::dlsym(libc::RTLD_DEFAULT, symbol.as_ptr()))?.dli_fname) };
        Some(OsStr::from_bytes(name.to_bytes()).into())
    }

    /// The linker lists modules in the order that it loaded them, and itself after those that the program names.
    #[cfg(target_os = "linux")]
    pub fn is_in_plug_in(address: *const c_void) -> bool {
        unsafe extern "C" fn note(module: *mut libc::dl_phdr_info, _: usize, bases: *mut c_void) -> libc::c_int {
            // SAFETY: the linker passes a valid module, and the vector from below.
            unsafe { (*bases.cast::<Vec<usize>>()).push((*module).dlpi_addr as usize) };
            0
        }
        let mut bases = Vec::<usize>::new();
        // SAFETY: `note` gets what it expects, and the other call takes no pointer.
        let linker = unsafe {
            libc::dl_iterate_phdr(Some(note), (&raw mut bases).cast());
            libc::getauxval(libc::AT_BASE) as usize
        };
        let later = bases.iter().skip_while(|&&base| base != linker).skip(1);
        linker != 0 && module_at(address).is_some_and(|own| { later }.any(|&base| base == own.dli_fbase.addr()))
    }

    #[cfg(not(target_os = "linux"))]
    pub fn is_in_plug_in(address: *const c_void) -> bool {
        // SAFETY: the linker's name ends in a NUL.
        let name = module_at(address).map(|own| unsafe { CStr::from_ptr(own.dli_fname) });
        let extension = name.and_then(|name| std::path::Path::new(OsStr::from_bytes(name.to_bytes())).extension());
        extension.is_some_and(|it| ["dylib", "so", "bundle"].iter().any(|library| it == *library))
    }
}

#[cfg(windows)]
mod os {
    use std::ffi::{CStr, c_void};
    use std::ptr::{null, null_mut};

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleExW(flags: u32, name: *const c_void, module: *mut *mut c_void) -> i32;
    }

    pub fn library_with(_: &CStr) -> Option<std::path::PathBuf> {
        None
    }

    pub fn is_in_plug_in(address: *const c_void) -> bool {
        const UNCOUNTED: u32 = 2;
        const FROM_ADDRESS: u32 = 4;
        let (mut own, mut program) = (null_mut(), null_mut());
        // SAFETY: each last pointer is to a place for the answer, and the address is only looked up.
        unsafe {
            GetModuleHandleExW(UNCOUNTED | FROM_ADDRESS, address, &raw mut own);
            GetModuleHandleExW(UNCOUNTED, null(), &raw mut program);
        }
        own != program
    }
}
