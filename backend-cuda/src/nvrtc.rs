//! NVIDIA's run-time compiler. It is loaded here because cudarc looks for one major version only.

use crate::{api::functions, program::Variant};
use devpick_core::{Error, ErrorKind, Result, fail, kernel::KernelSpec};
use devpick_wgsl::c::Translation;
use libloading::Library;
use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::{null, null_mut};
use std::{collections::BTreeSet, env, path::PathBuf, sync::OnceLock};

type Program = *mut c_void;
type SizeOf = unsafe extern "C" fn(Program, *mut usize) -> i32;
type Fetch = unsafe extern "C" fn(Program, *mut u8) -> i32;

functions!(Functions {
    nvrtcVersion(*mut u32, *mut u32);
    nvrtcGetNumSupportedArchs(*mut u32);
    nvrtcGetSupportedArchs(*mut u32);
    nvrtcCreateProgram(*mut Program, *const c_char, *const c_char, i32, *const *const c_char, *const *const c_char);
    nvrtcDestroyProgram(*mut Program);
    nvrtcAddNameExpression(Program, *const c_char);
    nvrtcGetLoweredName(Program, *const c_char, *mut *const c_char);
    nvrtcCompileProgram(Program, i32, *const *const c_char);
    nvrtcGetProgramLogSize(Program, *mut usize);
    nvrtcGetProgramLog(Program, *mut u8);
    nvrtcGetCUBINSize(Program, *mut usize);
    nvrtcGetCUBIN(Program, *mut u8);
    nvrtcGetPTXSize(Program, *mut usize);
    nvrtcGetPTX(Program, *mut u8);
});

/// File names, newest first, each with the oldest driver that it might suit.
const NAMES: [(&str, u32); 3] = if cfg!(windows) {
    [("nvrtc64_130_0.dll", 13), ("nvrtc64_120_0.dll", 12), ("nvrtc64_112_0.dll", 11)]
} else {
    [("libnvrtc.so.13", 13), ("libnvrtc.so.12", 12), ("libnvrtc.so", 0)]
};

#[derive(Debug)]
struct Nvrtc {
    functions: Functions,
    major: u32,
    minor: u32,
    architectures: Vec<u32>,
}

impl Nvrtc {
    fn search(name: &str) -> Option<Self> {
        let named = ["CUDA_PATH", "CUDA_HOME", "CONDA_PREFIX"].into_iter().filter_map(env::var_os);
        let roots = named.map(PathBuf::from).chain(["/usr/local/cuda".into()]).filter(|root| root.is_absolute());
        let folders = roots.flat_map(|root| ["lib64", "lib", "bin", "bin/x64", "Library/bin"].map(|it| root.join(it)));
        Self::load(name.into()).or_else(|| folders.map(|folder| folder.join(name)).find_map(Self::load))
    }

    fn load(path: PathBuf) -> Option<Self> {
        // SAFETY: loading runs NVRTC's initialisers, which any use of it has to trust.
        let open = |path: &PathBuf| unsafe { Library::new(path) }.ok().map(|library| &*Box::leak(Box::new(library)));
        let functions = Functions::load(open(&path)?).ok()?;
        let (mut major, mut minor, mut count, mut architectures) = (0, 0, 0, vec![0; 256]);
        // SAFETY: each pointer is to a place for the answer, and the list is fetched only if it fits.
        let has_answered = unsafe {
            (functions.nvrtcVersion)(&raw mut major, &raw mut minor) == 0
                && (functions.nvrtcGetNumSupportedArchs)(&raw mut count) == 0
                && count as usize <= architectures.len()
                && (functions.nvrtcGetSupportedArchs)(architectures.as_mut_ptr()) == 0
        };
        architectures.truncate(count as usize);
        // NVRTC opens this by its bare name, which off the library path works only if it is loaded already.
        open(&path.with_file_name(match cfg!(windows) {
            true => format!("nvrtc-builtins64_{major}{minor}.dll"),
            false => format!("libnvrtc-builtins.so.{major}.{minor}"),
        }));
        has_answered.then_some(Self { functions, major, minor, architectures })
    }
}

/// An NVRTC, set for one architecture. It needs neither a driver nor a card.
#[derive(Clone, Copy, Debug)]
pub struct Compiler {
    functions: &'static Functions,
    version: [u32; 2],
    architecture: u32,
    /// If not, the card is newer than NVRTC, and the driver finishes the job from PTX.
    is_exact: bool,
}

impl Compiler {
    /// The newest NVRTC whose output suits a driver for CUDA `driver_major`, and an architecture such as 90 for `sm_90`.
    pub fn find(driver_major: u32, architecture: u32) -> Result<Self> {
        static LOADED: [OnceLock<Option<Nvrtc>>; NAMES.len()] = [const { OnceLock::new() }; NAMES.len()];
        let names = NAMES.into_iter().zip(&LOADED).filter(|((_, major), _)| *major <= driver_major);
        let found = names.filter_map(|((name, _), slot)| slot.get_or_init(|| Nvrtc::search(name)).as_ref());
        let compiler = found.filter(|nvrtc| nvrtc.major <= driver_major).find_map(|nvrtc| {
            let known = nvrtc.architectures.iter().copied().filter(|&known| known <= architecture).max()?;
            Some(Self {
                functions: &nvrtc.functions,
                version: [nvrtc.major, nvrtc.minor],
                architecture: known,
                is_exact: known == architecture,
            })
        });
        let Some(compiler) = compiler else {
            fail!(
                Build,
                "no compiler was found: sm_{architecture} needs an NVRTC that knows it, of version {driver_major} or older"
            )
        };
        Ok(compiler)
    }

    /// What its output depends on, besides the source and the options.
    pub(crate) fn identity(&self) -> impl std::fmt::Debug {
        ("NVRTC", self.version, self.architecture, self.is_exact)
    }

    /// Compiles a kernel with the fewest checks and with the most, and discards the results.
    pub fn check(&self, kernel: &KernelSpec) -> Result<()> {
        let translation = crate::program::translate(kernel)?;
        let texts = Variant::EXTREMES.map(|variant| variant.code(&translation));
        let texts: BTreeSet<_> = texts.into_iter().collect::<Result<_>>()?;
        texts.iter().try_for_each(|code| self.compile_function(code, &translation).map(drop))
    }

    /// Compiles CUDA C to what `cuModuleLoadData` takes: a cubin, or PTX that ends in a NUL.
    pub fn compile(&self, code: &str, options: &[String]) -> Result<Vec<u8>> {
        self.compile_naming(code, options, "").map(|(_, image)| image)
    }

    /// Also returns the symbol of the function `entry`, which C++ mangles unless it is `extern "C"`.
    pub(crate) fn compile_function(&self, code: &str, translation: &Translation) -> Result<(CString, Vec<u8>)> {
        let Translation { entry, options, is_hand_written, .. } = translation;
        let Ok(symbol) = CString::new(&**entry) else { fail!(Kernel, "the entry point's name holds a NUL") };
        // A symbol need not be an expression: it may be mangled already, or be overloaded.
        let named = is_hand_written.then(|| self.compile_naming(code, options, entry).ok()).flatten();
        named.map_or_else(|| Ok((symbol, self.compile(code, options)?)), Ok)
    }

    fn compile_naming(&self, code: &str, options: &[String], entry: &str) -> Result<(CString, Vec<u8>)> {
        let c_string =
            |text: &str| CString::new(text).map_err(|_| Error::new(ErrorKind::Kernel, "the kernel holds a NUL"));
        let target =
            format!("--gpu-architecture={}_{}", if self.is_exact { "sm" } else { "compute" }, self.architecture);
        let options = [&target].into_iter().chain(options).map(|it| c_string(it)).collect::<Result<Vec<_>>>()?;
        let pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let (code, entry, api, mut program) = (c_string(code)?, c_string(entry)?, self.functions, null_mut());
        let failure = |status: i32| {
            Error::new(ErrorKind::Build, format_args!("NVRTC failed with status {status}")).with_driver_code(status)
        };
        // SAFETY: the strings end in a NUL, and there are no headers.
        match unsafe {
            (api.nvrtcCreateProgram)(&raw mut program, code.as_ptr(), c"kernel.cu".as_ptr(), 0, null(), null())
        } {
            0 => {}
            status => return Err(failure(status)),
        }
        let output = |size_of: SizeOf, fetch: Fetch| {
            let mut size = 0;
            // SAFETY: the program is live, and the buffer has the size that NVRTC asks for.
            unsafe {
                let mut bytes = (size_of(program, &raw mut size) == 0 && size > 0).then(|| vec![0; size])?;
                (fetch(program, bytes.as_mut_ptr()) == 0).then_some(bytes)
            }
        };
        let mut lowered = entry.as_ptr();
        // SAFETY: the program is live, the list holds that many strings, and a lowered name lives as long as it does.
        let (status, symbol) = unsafe {
            if !entry.is_empty() {
                (api.nvrtcAddNameExpression)(program, entry.as_ptr());
            }
            let status = (api.nvrtcCompileProgram)(program, pointers.len() as i32, pointers.as_ptr());
            let is_known = status == 0 && (api.nvrtcGetLoweredName)(program, entry.as_ptr(), &raw mut lowered) == 0;
            (status, if is_known { CStr::from_ptr(lowered).into() } else { entry.clone() })
        };
        let image = match (status, self.is_exact) {
            (0, true) => output(api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN),
            (0, false) => output(api.nvrtcGetPTXSize, api.nvrtcGetPTX),
            _ => None,
        };
        let log = output(api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog).unwrap_or_default();
        // SAFETY: the program is ours, and is not used again.
        unsafe { (api.nvrtcDestroyProgram)(&raw mut program) };
        image.map(|image| (symbol, image)).ok_or_else(|| failure(status).with_build_log(&String::from_utf8_lossy(&log)))
    }
}
