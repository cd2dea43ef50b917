//! The variables and folders of the user's environment.

use std::{collections::BTreeMap, env, ffi::OsString, path::PathBuf, sync::OnceLock};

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
    let drivers = driver_list().map(|list| (DRIVER_LIST.into(), list));
    env::vars_os().filter(|(name, _)| affects_drivers(&name.to_string_lossy())).chain(drivers).collect()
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

/// The variable that names OpenCL drivers.
pub const DRIVER_LIST: &str = "OCL_ICD_FILENAMES";

/// [`DRIVER_LIST`] as it was at the first call. Khronos's loader splits it in place, which leaves only the first driver in our
/// environment, for workers to inherit and for the cache's key.
pub fn driver_list() -> Option<OsString> {
    static FIRST_SEEN: OnceLock<Option<OsString>> = OnceLock::new();
    let now = env::var_os(DRIVER_LIST);
    restored(FIRST_SEEN.get_or_init(|| now.clone()).clone(), now)
}

fn restored(first_seen: Option<OsString>, now: Option<OsString>) -> Option<OsString> {
    let first_entry = first_seen.as_ref().and_then(|list| env::split_paths(list).next());
    if now.is_some() && first_entry.map(OsString::from) == now { first_seen } else { now }
}

#[cfg(all(test, unix))]
mod tests {
    #[test]
    fn only_a_list_that_the_loader_cut_short_is_restored() {
        let restored = |now: Option<&str>| super::restored(Some("a.so:b.so".into()), now.map(Into::into));
        assert_eq!(
            [Some("a.so"), Some("b.so"), None].map(restored),
            [Some("a.so:b.so".into()), Some("b.so".into()), None]
        );
    }
}
