//! Finds NVIDIA's driver, and not the toolkit's stub of it.
//!
//! The driver is `libcuda.so.1`. cudarc asks for `libcuda.so` first, and on a machine that builds CUDA programs that is
//! often the stub. Loading the right file ourselves would not do, since programs share our context through cudarc. But
//! the dynamic linker answers a name from what is loaded before it searches, and looks for a symbol in a library's
//! dependencies too. So where the two names differ, this loads an empty library that is called `libcuda.so` and depends
//! on `libcuda.so.1`.

use cudarc::driver::sys;
use libloading::Library;

/// The library that cudarc uses, if there is one.
///
/// # Safety
///
/// Loading runs the driver's initialisers, which any use of CUDA has to trust.
pub unsafe fn load() -> Option<&'static Library> {
    #[cfg(all(target_os = "linux", target_pointer_width = "64", target_endian = "little"))]
    // SAFETY: as the caller has promised.
    let _held_until_cudarc_has_it = unsafe { alias::if_shadowed() };
    // SAFETY: as above.
    unsafe { sys::is_culib_present().then(|| sys::culib()) }
}

#[cfg(all(target_os = "linux", target_pointer_width = "64", target_endian = "little"))]
mod alias {
    use libloading::Library;
    use std::io::{self, Read};
    use std::{ffi::c_void, fs::File};

    const DRIVER: &str = "libcuda.so.1";
    const LINK: &str = "libcuda.so";

    /// # Safety
    ///
    /// As for [`load`](super::load).
    pub unsafe fn if_shadowed() -> Option<Library> {
        // SAFETY: the caller trusts these libraries, and the symbol is only compared.
        unsafe {
            let entry = |library: &Library| library.get::<*const c_void>("cuInit").ok().map(|symbol| *symbol);
            let driver = Library::new(DRIVER).ok()?;
            if entry(&Library::new(LINK).ok()?) == entry(&driver) {
                return Some(driver);
            }
            let alias = image().and_then(|image| devpick_host::files::temporary(&image));
            let alias = alias.inspect_err(|error| log::warn!("cannot get past the stub {LINK}: {error}")).ok()?;
            Library::new(alias.as_os_str()).ok()
        }
    }

    /// An ELF file that holds nothing but its dynamic section.
    fn image() -> io::Result<Vec<u8>> {
        const PT_LOAD: u64 = 1;
        const PT_DYNAMIC: u64 = 2;
        const PT_GNU_STACK: u64 = 0x6474_e551;
        const READ_WRITE: u64 = 6 << 32;
        const DT_NEEDED: u64 = 1;
        const DT_STRTAB: u64 = 5;
        const DT_SYMTAB: u64 = 6;
        const DT_SONAME: u64 = 14;
        // The sizes of the header, of three segments' entries, and of five dynamic entries.
        let (dynamic, names_at) = (64 + 3 * 56, 64 + 3 * 56 + 5 * 16);
        let names = format!("\0{LINK}\0{DRIVER}\0");
        let end = names_at + names.len() as u64;

        // The processor and its flags are this program's.
        let mut header = [0; 64];
        File::open("/proc/self/exe")?.read_exact(&mut header)?;
        let (shared_object, segments_at, segments) = (3u16, 64u64, 3u16);
        header[16..18].copy_from_slice(&shared_object.to_le_bytes());
        header[24..48].fill(0);
        header[32..40].copy_from_slice(&segments_at.to_le_bytes());
        header[56..58].copy_from_slice(&segments.to_le_bytes());
        header[58..].fill(0);

        let segment =
            |kind, start, end: u64| [kind | READ_WRITE, start, start, start, end - start, end - start, 1 << 16];
        let segments = [segment(PT_LOAD, 0, end), segment(PT_DYNAMIC, dynamic, names_at), segment(PT_GNU_STACK, 0, 0)];
        let entries =
            [[DT_SONAME, 1], [DT_NEEDED, LINK.len() as u64 + 2], [DT_STRTAB, names_at], [DT_SYMTAB, 0], [0, 0]];
        let words = segments.as_flattened().iter().chain(entries.as_flattened()).flat_map(|word| word.to_le_bytes());
        Ok(header.into_iter().chain(words).chain(names.bytes()).collect())
    }
}
