//! The variables and folders of the user's environment.

use std::{collections::BTreeMap, env, ffi::OsString, path::PathBuf};

#[rustfmt::skip]
const VARIABLE_PREFIXES: &[&str] = &[
    "OCL_", "OPENCL_", "CL_", "POCL_", "RUSTICL_", "OCLGRIND_", "VK_", "MVK_", "LP_", "LVP_", "MESA_", "GALLIUM_", "DRI_",
    "RADV_", "ANV_", "NVK_", "CUDA_", "NVIDIA_", "__NV", "__VK", "AMD_", "ROCR_", "HIP_", "HSA_", "GPU_", "ZE_", "NEO",
    "INTEL_", "IGC_", "LD_LIBRARY_PATH", "LD_PRELOAD", "CONDA_PREFIX", "DYLD_",
];

/// Other tools' choices of device, which no driver reads.
const SETTINGS: &[&str] =
    &["OCL_DEVICE", "OCL_PLATFORM", "OCL_VENDOR", "OCL_TYPE", "OCL_POSITION", "OCL_MAX_DEVICES", "OCL_EXTENSION"];

/// Whether a driver or a loader may read this variable.
pub fn affects_drivers(name: &str) -> bool {
    VARIABLE_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) && !SETTINGS.contains(&name)
}

/// The variables that [affect drivers](affects_drivers). Some of them add to a compiler's options.
pub fn driver_variables() -> BTreeMap<OsString, OsString> {
    env::vars_os().filter(|(name, _)| affects_drivers(&name.to_string_lossy())).collect()
}

/// The path in a variable, unless that is unset or empty.
pub fn path_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// devpick's folder in one of the user's usual places, given that place on Windows, on macOS, and elsewhere.
pub fn user_folder(windows_variable: &str, macos: &str, (xdg_variable, xdg_default): (&str, &str)) -> Option<PathBuf> {
    let in_home = |folder| env::home_dir().map(|home| home.join(folder));
    let place = match env::consts::OS {
        "windows" => path_variable(windows_variable),
        "macos" => in_home(macos),
        _ => path_variable(xdg_variable).filter(|path| path.is_absolute()).or_else(|| in_home(xdg_default)),
    };
    place.map(|place| place.join("devpick"))
}
