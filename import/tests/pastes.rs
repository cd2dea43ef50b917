//! Dumps beside other programs' output, and the many forms of `vulkaninfo`.

use devpick_core::{Class, Descriptor};
use devpick_import::parse;

const ROCMINFO: &str = "Agent 1
  Name:                    AMD Ryzen 5 5600 6-Core Processor
  Device Type:             CPU
Agent 2
  Name:                    gfx1032
  Profile:                 BASE_PROFILE
  Device Type:             GPU
      Name:                    amdgcn-amd-amdhsa--gfx1032
*** Done ***
";
const LOGS: [&str; 7] = [
    "My log:\nDevice #1: GeForce GTX 1650, 1024/4096 MB allocatable, 14MCU\n",
    "$ ./app --list\nPlatform #0: Other\n  Device #0: Ghost\n  Device #1: Phantom\n  Device #2: Spook\n",
    "Number of platforms: 1\nPlatform Name: Other\nDevice Name: Ghost\n",
    "and the log says:\n   PLATFORM NAME & VENDOR:   Some Platform, Some Vendor\n   DRIVER VERSION:           1.0\n",
    "Platform name: Other\nDevice name: Ghost\nDevice type: GPU\nDriver version: 1\nDevice name: Phantom\nDevice vendor: X\n",
    "user@host:~$ ./solver\nPlatform Name Other\nDevice Name Ghost\n",
    "[renderer]\ndeviceName = Ghost\nGPU0:\nload = 3\n",
];
const AMD: &str = "Number of platforms: 1\n  Platform Name: AMD APP\n  Platform Name: AMD APP\n";

fn devices(text: &str) -> Vec<Descriptor> {
    parse(text).iter().flat_map(|machine| machine.devices().cloned()).collect()
}

fn names(text: &str) -> Vec<String> {
    devices(text).into_iter().map(|device| device.name).collect()
}

#[test]
fn no_neighbour_adds_or_changes_a_device() {
    let dumps: [(String, &[&str]); 8] = [
        ("[AMD/0] CL_DEVICE_NAME Hawaii\n[AMD/0] CL_DEVICE_TYPE CL_DEVICE_TYPE_GPU\n".into(), &["Hawaii"]),
        ("Platform #0: AMD APP\n `-- Device #0: gfx1101\n".into(), &["gfx1101"]),
        ("Number of platforms 0\n".into(), &[]),
        ("Number of platforms 1\n Platform Name A\n Platform Name A\nNumber of devices 0\n".into(), &[]),
        (
            "Number of platforms 1\n Platform Name A\n Platform Name A\nNumber of devices 1\n Device Name One\n".into(),
            &["One"],
        ),
        (format!("{AMD}ERROR: clGetDeviceIDs(-1)\n"), &[]),
        (format!("{AMD}Number of devices: 1\n  Device Type: CL_DEVICE_TYPE_GPU\n  Name: gfx906\n"), &["gfx906"]),
        ("GPU0:\n\tdeviceType = PHYSICAL_DEVICE_TYPE_CPU\n\tdeviceName = llvmpipe\n".into(), &["llvmpipe"]),
    ];
    for (dump, expected) in &dumps {
        for other in LOGS.into_iter().chain([ROCMINFO]) {
            for text in [format!("{dump}{other}"), format!("{other}$ clinfo\n{dump}")] {
                assert_eq!(names(&text), *expected, "{text}");
            }
        }
    }
    for other in LOGS.into_iter().chain([ROCMINFO]) {
        assert_eq!(names(other), [""; 0], "{other}");
    }
}

#[test]
fn amds_error_for_no_device_is_a_whole_dump() {
    let problems = |code: i32| parse(&format!("{AMD}ERROR: clGetDeviceIDs({code})\n")).unwrap().problems().len();
    assert_eq!([problems(-1), problems(-30)], [0, 1]);
}

#[test]
fn one_grep_may_follow_another() {
    let text = "$ clinfo | grep 'Platform Name'\nPlatform Name A\n$ clinfo | grep 'Device Name'\nDevice Name One\n";
    assert_eq!(Vec::from_iter(devices(text).iter().map(|it| (&*it.platform, &*it.name))), [("A", "One")]);
}

#[test]
fn amds_workgroups_have_their_real_limit() {
    let limit = |text: &str| devices(text)[0].limits.workgroup_invocations;
    assert_eq!(limit("Device Name gfx906\nMax work group size 256\nMax work group size (AMD) 1024\n"), Some(1024));
    let items: String = (0..3).map(|axis| format!("Max work items[{axis}]: 1024\n")).collect();
    let own_clinfo =
        format!("{AMD}Number of devices: 1\nDevice Type: CL_DEVICE_TYPE_GPU\n{items}Max work group size: 256\n");
    assert_eq!(limit(&own_clinfo.replace("APP", "Accelerated Parallel Processing")), Some(1024));
    assert_eq!(limit(&own_clinfo), Some(256));
}

#[test]
fn old_and_filtered_vulkaninfo_is_read() {
    let kinds = |text: &str| Vec::from_iter(devices(text).into_iter().map(|device| (device.name, device.class)));
    let old =
        "VULKAN INFO\nGPU id : 0 (GTX 1060)\nGPU0\n\tdeviceType     = DISCRETE_GPU\n\tdeviceName     = GTX 1060\n";
    assert_eq!(kinds(old), [("GTX 1060".into(), Class::Discrete)]);
    let grep = "deviceType = PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU\ndeviceName = UHD\ndriverName = a\ndriverName = a
                deviceType = PHYSICAL_DEVICE_TYPE_DISCRETE_GPU\ndeviceName = RTX\n";
    assert_eq!(kinds(grep), [("UHD".into(), Class::Integrated), ("RTX".into(), Class::Discrete)]);
    assert_eq!(names(&"$ vulkaninfo | grep deviceName\ndeviceName = A\ndeviceName = A\n".repeat(2)), ["A", "A"]);
    let mentions = "GPU id = 0 (AMD Radeon 780M (RADV GFX1103_R1))\nGPU id = 1 (NVIDIA GeForce GTX 1650)\n".repeat(3);
    assert_eq!(
        Vec::from_iter(kinds(&mentions).into_iter().map(|(_, class)| class)),
        [Class::Integrated, Class::Discrete]
    );
}

const FULL: &str = "GPU0:
\tdeviceType = PHYSICAL_DEVICE_TYPE_DISCRETE_GPU
\tdeviceName = NVIDIA GeForce GTX 1650
\tmaxComputeWorkGroupCount: count = 3\n\t\t65535\n\t\t65535\n\t\t65535
\tmaxComputeWorkGroupInvocations = 1024
\tmaxComputeWorkGroupSize: count = 3\n\t\t1024\n\t\t1024\n\t\t64
\tpciDomain = 0\n\tpciBus = 17\n\tpciDevice = 0\n\tpciFunction = 0
\tshaderSMCount = 14
memoryHeaps: count = 2
\tmemoryHeaps[0]:
\t\tsize   = 4294967296 (0x100000000) (4.00 GiB)
\t\tbudget = 4000000000 (0xee6b2800) (3.73 GiB)
\t\tflags: count = 1
\t\t\tMEMORY_HEAP_DEVICE_LOCAL_BIT
\tmemoryHeaps[1]:
\t\tsize   = 17179869184 (0x400000000) (16.00 GiB)
\t\tflags:
\t\t\tNone
memoryTypes: count = 1
\t\t\tMEMORY_PROPERTY_DEVICE_LOCAL_BIT
\tshaderFloat64 = true\n\tshaderInt64 = true
";

#[test]
fn the_full_vulkaninfo_gives_memory_cores_limits_and_features() {
    let [card] = &devices(FULL)[..] else { panic!() };
    assert_eq!((card.global_memory_bytes, card.compute_units), (Some(4 << 30), Some(14)));
    assert_eq!((card.limits.workgroup_size, card.pci), (Some([1024, 1024, 64]), "0000:11:00.0".parse().ok()));
    assert_eq!((card.f64, card.features.int64, card.features.int64_atomics), (Some(true), true, false));
    assert_eq!(devices(&FULL.replace("DISCRETE", "INTEGRATED"))[0].global_memory_bytes, Some(16 << 30));
    assert_eq!(devices(&FULL[..FULL.find("memoryTypes").unwrap()])[0].f64, None);
}
