//! All that is particular to a loader: where it finds drivers, and how to make it load only one.

use crate::machine::environment::{self, Environment};
use devpick_core::backend::Drivers;
use devpick_host::modules::preloaded_with;
use std::ffi::{CStr, OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

/// Changes to a worker's environment; `None` removes the variable.
pub type Filter = Vec<(String, Option<OsString>)>;

/// A driver's file, and the library that it names.
pub struct Registration {
    pub file: PathBuf,
    pub library: io::Result<PathBuf>,
}

/// A driver that shows no device until a variable asks for it.
pub struct Dormant {
    pub platform: &'static str,
    pub switch: &'static str,
    pub remedy: &'static str,
}

pub struct Loader {
    /// The library that loads the drivers.
    pub library: &'static str,
    pub install_loader: &'static str,
    pub install_driver: &'static str,
    /// What a driver's file is called.
    pub file_kind: &'static str,
    /// Whether even a driver with no device shows up as a platform.
    pub has_platform_per_driver: bool,
    /// A variable that puts another library in the loader's place.
    replaced_by: Option<&'static str>,
    /// A function of the loader's. A preloaded library that has it takes the loader's place too.
    interposed_by: Option<&'static CStr>,
    /// The variable with which [`Loader::only`] also turns layers off.
    pub layer_switch: Option<&'static str>,
    /// Libraries that containers are given without the file that registers them, each with the remedy.
    pub often_unregistered: &'static [(&'static str, &'static str)],
    pub dormant: &'static [Dormant],
    pub registrations: fn(&Environment) -> Vec<Registration>,
    /// From a driver's file and library.
    pub only: fn(&Path, &Path) -> Filter,
}

/// How the OpenCL backend begins the problem of a missing loader.
pub const NO_LOADER: &str = "the OpenCL library cannot be loaded";

impl Loader {
    /// `None` where drivers cannot be told apart, so that the backend stands or falls as a whole.
    pub fn of(drivers: Drivers, environment: &Environment) -> Option<&'static Self> {
        let is_understood = cfg!(all(unix, not(target_vendor = "apple"), not(target_os = "android")));
        Self::usual(drivers).filter(|_| is_understood && Self::replacements(drivers, environment).is_empty())
    }

    /// The libraries that the user has put in the loader's place.
    pub fn replacements(drivers: Drivers, environment: &Environment) -> Vec<PathBuf> {
        let list = Self::usual(drivers).and_then(|loader| environment.variable(loader.replaced_by?));
        let list = list.map(Path::to_string_lossy).unwrap_or_default();
        let preloaded = Self::usual(drivers).and_then(|loader| preloaded_with(loader.interposed_by?));
        preloaded.into_iter().chain(list.split(';').filter(|path| !path.is_empty()).map(Into::into)).collect()
    }

    fn usual(drivers: Drivers) -> Option<&'static Self> {
        match drivers {
            Drivers::OpenClLoader => Some(&OPENCL),
            Drivers::VulkanLoader => Some(&VULKAN),
            _ => None,
        }
    }
}

const OPENCL: Loader = Loader {
    library: "libOpenCL.so.1",
    install_loader: "Install the OpenCL loader (Debian and Ubuntu: apt install ocl-icd-libopencl1)",
    install_driver: "Install the GPU maker's OpenCL driver, or PoCL for the CPU (Debian and Ubuntu: apt install \
                     pocl-opencl-icd), and check OCL_ICD_VENDORS if it is set",
    file_kind: ".icd file",
    has_platform_per_driver: true,
    replaced_by: Some("OPENCL_DYLIB_PATH"),
    interposed_by: Some(c"clGetPlatformIDs"),
    layer_switch: None,
    often_unregistered: &[(
        "libnvidia-opencl.so.1",
        "Register NVIDIA's OpenCL driver, as a container's image must: mkdir -p /etc/OpenCL/vendors && echo \
         libnvidia-opencl.so.1 > /etc/OpenCL/vendors/nvidia.icd",
    )],
    dormant: &[Dormant {
        platform: "rusticl",
        switch: "RUSTICL_ENABLE",
        remedy: "For most GPUs rusticl must be switched on: set RUSTICL_ENABLE to Mesa's driver for yours, such as \
                 radeonsi, iris or nouveau",
    }],
    registrations: icd_files,
    // ocl-icd takes a library in the first. Khronos's loader finds no directory there, and takes the second.
    only: |_, library| set(&["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"], library),
};

const VULKAN_LAYERS: &str = "VK_LOADER_LAYERS_DISABLE";

const VULKAN: Loader = Loader {
    library: "libvulkan.so.1",
    install_loader: "Install the Vulkan loader (Debian and Ubuntu: apt install libvulkan1)",
    install_driver: "Install the GPU maker's Vulkan driver (Debian and Ubuntu: apt install mesa-vulkan-drivers), and \
                     check VK_DRIVER_FILES and VK_ICD_FILENAMES if they are set",
    file_kind: "Vulkan manifest",
    has_platform_per_driver: false,
    replaced_by: None,
    interposed_by: None,
    layer_switch: Some(VULKAN_LAYERS),
    often_unregistered: &[],
    dormant: &[],
    registrations: manifests,
    only: |manifest, _| {
        let mut filter = set(&["VK_DRIVER_FILES", "VK_ICD_FILENAMES"], manifest);
        filter.push(("VK_ADD_DRIVER_FILES".into(), None));
        // An overlay's layer may be what failed, and computing needs none.
        filter.push((VULKAN_LAYERS.into(), Some("~implicit~".into())));
        filter
    },
};

fn set(names: &[&str], value: &Path) -> Filter {
    names.iter().map(|&name| (name.into(), Some(value.into()))).collect()
}

fn icd_files(environment: &Environment) -> Vec<Registration> {
    let bare = |library: PathBuf| Registration { file: library.clone(), library: Ok(library) };
    let vendors =
        || environment.variable("OPENCL_VENDOR_PATH").map_or_else(|| default_vendors(environment), Path::to_owned);
    let mut found: Vec<_> = environment.paths("OCL_ICD_FILENAMES").into_iter().map(bare).collect();
    found.extend(match environment.variable("OCL_ICD_VENDORS") {
        None => read_all(&vendors(), "icd", read_icd),
        Some(path) if path.is_dir() => read_all(path, "icd", read_icd),
        Some(path) if path.extension() == Some(OsStr::new("icd")) => {
            let file = Some(vendors().join(path)).filter(|file| file.exists()).unwrap_or_else(|| path.into());
            vec![Registration { library: read_icd(&file), file }]
        }
        Some(library) if library.is_file() || library.to_string_lossy().contains(".so") => vec![bare(library.into())],
        Some(_) => Vec::new(),
    });
    found
}

/// A loader in a prefix of its own, such as conda's, looks there and not in `/etc`.
fn default_vendors(environment: &Environment) -> PathBuf {
    let loader = environment.libraries(Path::new(OPENCL.library)).into_iter().next();
    let own = loader.and_then(|loader| Some(loader.parent()?.parent()?.join("etc/OpenCL/vendors")));
    own.filter(|directory| directory.is_dir()).unwrap_or_else(|| "/etc/OpenCL/vendors".into())
}

fn read_icd(file: &Path) -> io::Result<PathBuf> {
    let text = environment::read_text(file)?;
    let name = text.split(['\n', '\0']).next().map(str::trim).filter(|name| !name.is_empty());
    name.map(PathBuf::from).ok_or_else(|| io::Error::other("it names no library"))
}

fn manifests(environment: &Environment) -> Vec<Registration> {
    let mut lists = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].into_iter().map(|name| environment.paths(name));
    let places = lists.find(|list| !list.is_empty()).unwrap_or_else(|| {
        let home = |below| environment.variable("HOME").map(|home| home.join(below)).into_iter().collect();
        let or = |name, default: Vec<PathBuf>| {
            Some(environment.paths(name)).filter(|set| !set.is_empty()).unwrap_or(default)
        };
        let bases = [
            or("XDG_CONFIG_HOME", home(".config")),
            or("XDG_CONFIG_DIRS", vec!["/etc/xdg".into()]),
            vec!["/etc".into()],
            or("XDG_DATA_HOME", home(".local/share")),
            or("XDG_DATA_DIRS", vec!["/usr/local/share".into(), "/usr/share".into()]),
        ];
        let searched = bases.iter().flatten().map(|base| base.join("vulkan/icd.d"));
        environment.paths("VK_ADD_DRIVER_FILES").into_iter().chain(searched).collect()
    });
    let read = |place: PathBuf| match place.extension() {
        Some(extension) if extension == "json" => vec![Registration { library: read_manifest(&place), file: place }],
        _ => read_all(&place, "json", read_manifest),
    };
    let is_ours = |found: &Registration| !found.library.as_ref().is_err_and(|error| error.kind() == OTHER_ARCHITECTURE);
    places.into_iter().flat_map(read).filter(is_ours).collect()
}

const OTHER_ARCHITECTURE: io::ErrorKind = io::ErrorKind::Unsupported;

fn read_manifest(file: &Path) -> io::Result<PathBuf> {
    let manifest: serde_json::Value = serde_json::from_str(&environment::read_text(file)?)?;
    let driver = &manifest["ICD"];
    if driver["library_arch"].as_str().is_some_and(|bits| bits.trim() != usize::BITS.to_string()) {
        return Err(OTHER_ARCHITECTURE.into());
    }
    let name = driver["library_path"].as_str().ok_or_else(|| io::Error::other("it has no ICD.library_path"))?.trim();
    Ok(if name.contains('/') { file.with_file_name("").join(name) } else { name.into() })
}

fn read_all(directory: &Path, extension: &str, read: fn(&Path) -> io::Result<PathBuf>) -> Vec<Registration> {
    match environment::entries(directory) {
        Ok(mut files) => {
            files.retain(|file| file.extension() == Some(OsStr::new(extension)));
            files.into_iter().map(|file| Registration { library: read(&file), file }).collect()
        }
        Err(error) if environment::is_denied(&error) && directory.exists() => {
            vec![Registration { file: directory.into(), library: Err(error) }]
        }
        Err(_) => Vec::new(),
    }
}
