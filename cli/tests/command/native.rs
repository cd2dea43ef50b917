//! The backend that every machine has.

use crate::sandbox::{Sandbox, finish};

#[test]
fn the_variable_sets_the_thread_count_and_a_bad_one_is_named() {
    let sandbox = Sandbox::new();
    let info = |threads, code| finish(sandbox.command("info --json -d native").env("DEVPICK_THREADS", threads), code);
    assert_eq!(info(" 3 ", 0).json()["properties"]["threads"], 3);
    assert_eq!(info("0", 0).json(), info("", 0).json());
    for bad in ["many", "-1", "1.5", "1025"] {
        assert!(info(bad, 1).stderr.contains(&format!("DEVPICK_THREADS is `{bad}`")));
    }
}

#[test]
fn the_variable_caps_the_instruction_set_and_a_bad_one_is_named() {
    let sandbox = Sandbox::new();
    let info = |cap, code| finish(sandbox.command("info --json -d native").env("DEVPICK_NATIVE_ISA", cap), code);
    assert_eq!(info(" Baseline ", 0).json()["properties"]["instruction_set"], "baseline");
    assert_ne!(info("avx2", 0).json()["properties"]["instruction_set"], "avx512");
    let complaint = info("sse\x1b[2J", 1).stderr;
    assert!(complaint.contains("DEVPICK_NATIVE_ISA is `sse") && !complaint.contains('\x1b'), "{complaint}");
    assert_eq!(info("avx512", 0).json(), info("", 0).json());
}

/// glibc's loader logs every library that is looked for, so the control works with no driver installed too.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn choosing_native_loads_no_driver() {
    let drivers_sought = |arguments, device| {
        // Each process, workers included, writes a log of its own.
        let (sandbox, logs) = (Sandbox::new(), tempfile::tempdir().unwrap());
        let mut command = sandbox.command(arguments);
        command.env("DEVPICK_DEVICE", device).env("LD_DEBUG", "libs").env("LD_DEBUG_OUTPUT", logs.path().join("log"));
        finish(&mut command, 0);
        let read = |entry: std::io::Result<std::fs::DirEntry>| std::fs::read_to_string(entry.unwrap().path()).unwrap();
        let log: String = logs.path().read_dir().unwrap().map(read).collect();
        ["libOpenCL", "libvulkan", "libcuda"].into_iter().filter(|name| log.contains(name)).collect::<Vec<_>>()
    };
    assert!(drivers_sought("list", "auto").starts_with(&["libOpenCL", "libvulkan"]));
    for arguments in ["list", "pick", "info", "run scale.wgsl --groups 1 --in factor=two.bin --zeros values=16"] {
        assert_eq!(drivers_sought(arguments, "native"), [""; 0], "{arguments}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_machine_with_no_driver_gets_native_and_advice() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("empty")).unwrap();
    let mut list = sandbox.command("list");
    for variable in ["OCL_ICD_VENDORS", "VK_DRIVER_FILES", "VK_ICD_FILENAMES"] {
        list.env(variable, sandbox.path("empty"));
    }
    let listed = finish(list.env_remove("OCL_ICD_FILENAMES").env("CUDA_VISIBLE_DEVICES", ""), 0).stdout;
    assert!(listed.lines().any(|line| line.starts_with('*') && line.contains("native:0")), "{listed}");
    assert!(listed.to_lowercase().contains("install"), "{listed}");
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn a_cuda_library_with_no_functions_is_reported_as_a_stub() {
    let sandbox = Sandbox::new();
    sandbox.write("stub.rs", "");
    let mut rustc = std::process::Command::new("rustc");
    rustc.args(["--crate-type=cdylib", "-o"]).args([sandbox.path("libcuda.so"), sandbox.path("stub.rs")]);
    assert!(rustc.status().unwrap().success());
    let listed = finish(sandbox.command("list").env("LD_LIBRARY_PATH", sandbox.path("")), 0).stdout;
    assert!(listed.contains("is a stub") && listed.contains("native:0"), "{listed}");
}
