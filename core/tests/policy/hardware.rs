//! Classes, speeds and identities of devices as real drivers report them.

use devpick_core::{Class, Descriptor, Inventory, Properties, Property, Request, opencl, select};

/// `facts` holds a type, `unified` or `separate`, a unit count such as `60cu`, a PCI address, or a UUID.
fn device(position: &str, platform: &str, name: &str, facts: &str) -> Descriptor {
    let mut properties = Properties::default();
    properties.insert("CL_PLATFORM_NAME", platform);
    properties.insert("CL_DEVICE_NAME", name);
    properties.insert("CL_DEVICE_EXTENSIONS", Property::Words(vec!["cl_khr_fp64".into()]));
    for fact in facts.split_whitespace() {
        match fact {
            "unified" | "separate" => properties.insert("CL_DEVICE_HOST_UNIFIED_MEMORY", fact == "unified"),
            _ if fact.contains(':') => properties.insert("CL_DEVICE_PCI_BUS_INFO_KHR", fact),
            _ if fact.starts_with('#') => properties.insert("CL_DEVICE_UUID_KHR", &*fact[1..].repeat(32)),
            _ if fact.ends_with("cu") => {
                properties.insert("CL_DEVICE_MAX_COMPUTE_UNITS", fact.trim_end_matches("cu").parse::<u64>().unwrap())
            }
            _ => properties.insert(
                "CL_DEVICE_TYPE",
                Property::Words(fact.split('|').map(|bit| format!("CL_DEVICE_TYPE_{bit}")).collect()),
            ),
        }
    }
    opencl::describe(position.parse().unwrap(), properties)
}

const AMD: &str = "AMD Accelerated Parallel Processing";
const NVIDIA: &str = "NVIDIA CUDA";

#[test]
fn classes() {
    use Class::*;
    for (platform, name, facts, class) in [
        ("Clover", "AMD RAVEN2 (DRM 3.42.0, LLVM 12.0.0)", "GPU separate", Integrated),
        (AMD, "gfx1036", "GPU separate", Integrated),
        (AMD, "gfx1030", "", Discrete),
        (AMD, "Ellesmere", "", Gpu),
        (AMD, "AMD A10-7850K APU with Radeon(TM) R7 Graphics", "", Cpu),
        ("OpenCLOn12", "Intel(R) Arc(TM) A770 Graphics", "GPU unified", Discrete),
        ("Intel(R) OpenCL Graphics", "Intel(R) Arc(TM) 140V GPU (16GB)", "", Integrated),
        ("Intel(R) OpenCL Graphics", "Intel(R) Graphics [0x56a0]", "", Discrete),
        ("Intel(R) OpenCL Graphics", "Intel(R) Graphics [0xe20b]", "GPU unified", Discrete),
        ("Intel(R) OpenCL Graphics", "Intel(R) Graphics [0x4680]", "", Integrated),
        ("OpenCLOn12", "Microsoft Basic Render Driver", "GPU", Software),
        ("Intel(R) FPGA Emulation Platform for OpenCL(TM)", "Intel(R) FPGA Emulation Device", "ACCELERATOR", Software),
        ("Some simulation", "Thing", "GPU", Software),
        ("Portable Computing Language", "Thing", "DEFAULT|CPU", Cpu),
        ("Other", "Thing", "CPU|GPU|ACCELERATOR", Software),
        (NVIDIA, "Quadro RTX 4000", "", Discrete),
    ] {
        assert_eq!(device("opencl:0.0", platform, name, facts).class, class, "{name}");
    }
}

fn winner(rows: &[(&str, &str, &str)], f64: bool) -> usize {
    let devices = rows
        .iter()
        .enumerate()
        .map(|(index, (platform, name, facts))| device(&format!("opencl:{index}.0"), platform, name, facts));
    let mut request = Request::default();
    request.needs.f64 = f64;
    select(&devices.collect(), &request).chosen.unwrap().position.platform as usize
}

#[test]
fn speed_is_judged_by_architecture_and_precision() {
    let gaming_and_compute =
        [(NVIDIA, "NVIDIA GeForce RTX 4090", "GPU 128cu"), (NVIDIA, "Tesla V100-PCIE-16GB", "GPU 80cu")];
    assert_eq!((winner(&gaming_and_compute, false), winner(&gaming_and_compute, true)), (0, 1));
    assert_eq!(
        winner(&[("Intel(R) OpenCL", "Intel(R) Arc(TM) A380", "GPU 128cu"), (AMD, "gfx1032", "GPU 16cu")], false),
        1
    );
    assert_eq!(winner(&[(AMD, "gfx803", "GPU 36cu"), (AMD, "gfx1031", "GPU 20cu")], false), 1);
    assert_eq!(winner(&[(AMD, "gfx803", "GPU 4294967295cu"), (AMD, "gfx803", "GPU 8cu")], false), 1);
}

#[test]
fn a_troubled_driver_is_demoted_and_still_usable() {
    let clover = ("Clover", "AMD Radeon RX 7600", "GPU separate 32cu");
    assert_eq!(winner(&[clover, ("rusticl", "AMD Radeon RX 6400", "GPU separate 12cu")], false), 1);
    assert_eq!(winner(&[clover], false), 0);
}

/// Each route has a name of its own, which is then no evidence.
fn card_sizes(rows: &[(&str, &str)]) -> Vec<usize> {
    let inventory: Inventory = rows.iter().map(|(position, facts)| device(position, NVIDIA, position, facts)).collect();
    let mut sizes: Vec<_> = inventory.hardware().iter().map(Vec::len).collect();
    sizes.sort();
    sizes
}

#[test]
fn cards_are_merged_only_on_positive_evidence() {
    let (a, b, c) = ("opencl:0.0", "opencl:0.1", "opencl:1.0");
    assert_eq!(card_sizes(&[(a, "0000:01:00.0"), (c, "01:00.0")]), [2]);
    assert_eq!(card_sizes(&[(a, "#1"), (b, "#2"), (c, "#2")]), [1, 2]);
    assert_eq!(card_sizes(&[(a, "#1 0000:01:00.0"), (c, "#2 0000:01:00.0")]), [2]);
    assert_eq!(card_sizes(&[(a, ""), (c, "")]), [1, 1]);
    assert_eq!(card_sizes(&[(a, "#0 0000:00:00.0"), (c, "#0 0000:00:00.0")]), [1, 1]);
    assert_eq!(card_sizes(&[(a, "#1"), (b, "#1"), (c, "#1")]), [1, 1, 1]);
    assert_eq!(card_sizes(&[(a, "#1 0000:01:00.0"), (c, "#1 0000:02:00.0")]), [1, 1]);
    assert_eq!(card_sizes(&[(a, "0001:00:00.0"), (c, "0002:00:00.0")]), [1, 1]);
    assert_eq!(card_sizes(&[(a, "0001:01:00.0"), (b, "0002:01:00.0"), (c, "01:00.0")]), [1, 1, 1]);
    assert_eq!(card_sizes(&[(a, "CPU"), (c, "CPU")]), [2]);
}

#[test]
fn vulkans_word_on_a_card_corrects_opencls_guess() {
    let mut vulkan = Descriptor::new("wgpu:0".parse().unwrap(), "AMD Radeon Graphics", Class::Integrated);
    vulkan.pci = "0000:04:00.0".parse().ok();
    let inventory = Inventory::from_iter([device("opencl:0.0", AMD, "gfx1399", "GPU separate 0000:04:00.0"), vulkan]);
    assert!(inventory.devices().all(|device| device.class == Class::Integrated));
}

#[test]
fn llvmpipe_is_taken_to_cap_loops_unless_it_is_known_to_be_new() {
    let caps_loops = |name, version: Option<&str>| {
        let mut device = device("opencl:0.0", "rusticl", name, "CPU");
        device.driver_version = version.map(Into::into);
        device.quirk().is_some_and(|quirk| quirk.caps_loops)
    };
    for version in [Some("22.3.6"), Some("Mesa 25.0.7 (LLVM 19.1.7)"), Some("unknown"), None] {
        assert!(caps_loops("llvmpipe (LLVM 15.0.6, 256 bits)", version), "{version:?}");
    }
    assert!(!caps_loops("llvmpipe (LLVM 21.1.8, 256 bits)", Some("Mesa 26.2.3 (LLVM 21.1.8)")));
    assert!(!caps_loops("AMD Radeon RX 6800", Some("22.3.6")));
}
