//! Each format and oddity, and what pasting must not change.

use devpick_core::{Class, Descriptor, ErrorKind, Inventory};
use devpick_import::parse;
use proptest::prelude::*;

const PLAIN: &str = include_str!("h200-xeon-pocl.clinfo.txt");
const RAW: &str = include_str!("h200-xeon-pocl.clinfo-raw.txt");
const JSON: &str = include_str!("h200-xeon-pocl.clinfo-json.json");
const LIST: &str = "Platform #0: A\nPlatform #1: A\n +-- Device #0: gfx90a:xnack-\n `-- Device #1: Two\n";
const AMD: &str = "Number of platforms:\t2
  Platform Profile:\tFULL_PROFILE
  Platform Name:\tA
  Platform Profile:\tEMBEDDED_PROFILE
  Platform Name:\tA
  Platform Name:\tA
Number of devices:\t0
  Platform Name:\tA
Number of devices:\t2
  Device Type:\tCL_DEVICE_TYPE_GPU
  Vendor ID:\t1002h
  Device Topology:\tPCI[ B#-63, D#0, F#1 ]
  Max compute units:\t60
  Name:\tgfx906
  Extensions:\tcl_khr_fp64 cl_amd_device_attribute_query
  Device Type:\tCL_DEVICE_TYPE_CPU
  Max compute units:\t8
  Name:\tRyzen
  Extensions:\tcl_khr_icd
";
const VULKAN: &str = "VULKANINFO
GPU0:
\tvendorID = 0x10de
\tdeviceType = PHYSICAL_DEVICE_TYPE_DISCRETE_GPU
\tdeviceName = Card
\tdriverInfo = 580.1
GPU1:
\tdeviceType = PHYSICAL_DEVICE_TYPE_CPU
\tdeviceName = llvmpipe
";

fn devices(text: &str) -> Vec<Descriptor> {
    parse(text).unwrap().devices().cloned().collect()
}

fn outline(text: &str) -> String {
    let line = |d: &Descriptor| format!("{}.{} {}/{}", d.position.platform, d.position.device, d.platform, d.name);
    devices(text).iter().map(line).collect::<Vec<_>>().join(", ")
}

fn sample() -> impl Strategy<Value = String> {
    let recording = parse(PLAIN).unwrap().to_json();
    let samples = [PLAIN, RAW, JSON, LIST, AMD, VULKAN, "0: A\n0.0: One\n", &recording].map(String::from);
    (0..samples.len()).prop_map(move |index| samples[index].clone())
}

#[test]
fn a_subgroup_size_is_read_where_a_dump_has_one() {
    for dump in [PLAIN, RAW, JSON] {
        let sizes: Vec<_> = devices(dump).iter().map(|device| (device.class.is_gpu(), device.subgroup_size)).collect();
        assert!(sizes.contains(&(true, Some(32))) && sizes.contains(&(false, None)), "{sizes:?}");
    }
    let full = devices(&VULKAN.replace("GPU1:", "\tsubgroupSize        = 64\nGPU1:"));
    let sizes = [0, 1].map(|at| (full[at].subgroup_size, full[at].features.subgroups));
    assert_eq!(sizes, [(Some(64), true), (None, false)]);
}

#[test]
fn three_formats_of_one_machine_agree() {
    let machine = parse(PLAIN).unwrap();
    assert_eq!(machine.problems(), []);
    assert_eq!(machine, parse(RAW).unwrap());
    assert_eq!(machine, parse(JSON).unwrap());
    assert_eq!(machine, Inventory::from_json(&machine.to_json()).unwrap());
    let [_, gpu] = &devices(PLAIN)[..] else { panic!("the NULL platform section adds no device") };
    assert_eq!((gpu.compute_units, gpu.global_memory_bytes, gpu.f64), (Some(132), Some(150109880320), Some(true)));
    assert_eq!(gpu.pci.unwrap().to_string(), "0000:00:06.0");
}

#[test]
fn amd_prints_names_late_and_buses_signed() {
    assert_eq!(outline(AMD), "1.0 A/gfx906, 1.1 A/Ryzen");
    let [gpu, cpu] = &devices(AMD)[..] else { panic!() };
    assert_eq!((gpu.compute_units, cpu.compute_units, cpu.f64), (Some(60), Some(8), Some(false)));
    assert_eq!(gpu.pci.unwrap().to_string(), "c1:00.1");
    assert_eq!(gpu.properties.number("CL_DEVICE_VENDOR_ID"), Some(0x1002));
}

#[test]
fn layouts_give_the_right_positions() {
    for (text, expected) in [
        (LIST, "1.0 A/gfx90a:xnack-, 1.1 A/Two"),
        (LIST.trim_end(), "1.0 A/gfx90a:xnack-, 1.1 A/Two"),
        ("0: A\n1: B\n1.0: One\n", "1.0 B/One"),
        (
            "[NV/0] CL_DEVICE_NAME One\n[NV/2] CL_DEVICE_NAME Two\n[AMD/0] CL_DEVICE_NAME Three\n",
            "0.0 /One, 0.2 /Two, 1.0 /Three",
        ),
        ("  Device Name  One\n  Device Name  One\n    Device Name  One\n", "0.0 /One, 0.1 /One"),
        ("Platform Name A\nDevice Name One\nNumber of offline devices (AMD) 1\nDevice Name Absent\n", "0.0 A/One"),
        (
            "Number of platforms 2\nPlatform Name A\nPlatform Vendor V\nNumber of devices 1\nDevice Name One\n\
             Platform Name B\nPlatform Vendor V\nNumber of devices 1\nDevice Name Two\n",
            "0.0 A/One, 1.0 B/Two",
        ),
    ] {
        assert_eq!(outline(text), expected, "{text}");
    }
    assert_eq!(parse("Number of platforms 0\n").unwrap(), Inventory::default());
    assert_eq!(parse(&format!("{LIST}{PLAIN}{LIST}")).unwrap(), parse(PLAIN).unwrap());
}

#[test]
fn errors_and_cut_numbers_stay_unknown() {
    let text = "Device Name One\nDriver Version <get: error -30>\nGlobal memory size 1501\nMax compute units 13";
    let device = &devices(text)[0];
    assert_eq!(
        (&device.driver_version, device.global_memory_bytes, device.compute_units, device.f64),
        (&None, None, None, None)
    );
    assert!(parse(text).unwrap().problems()[0].message.contains("cut off"));
}

#[test]
fn vulkaninfo_gives_wgpu_devices_beside_those_of_clinfo() {
    let [card, software] = &devices(VULKAN)[..] else { panic!() };
    assert_eq!((card.class, card.vendor.as_str(), card.f64), (Class::Discrete, "NVIDIA", None));
    assert_eq!((software.class, software.position), (Class::Software, "wgpu:1".parse().unwrap()));
    assert_eq!(devices(&format!("{PLAIN}{VULKAN}")).len(), 4);
}

#[test]
fn a_last_value_that_may_be_cut_short_is_reported() {
    let unfinished = VULKAN[..VULKAN.find("\nGPU1").unwrap()].to_owned();
    assert!(parse(&unfinished).unwrap().problems()[0].message.contains("cut off"));
    assert_eq!(parse(&(unfinished + "\n")).unwrap().problems(), []);
}

#[test]
fn whole_numbers_may_have_a_point() {
    let json = r#"{"platforms": [{"CL_PLATFORM_NAME": "A", "online": [{"CL_DEVICE_MAX_COMPUTE_UNITS": 16.0}]}]}"#;
    assert_eq!(devices(json)[0].compute_units, Some(16));
}

#[test]
fn a_cut_recording_keeps_its_whole_devices() {
    let recording = parse(PLAIN).unwrap().to_json();
    let machine = parse(&recording[..recording.rfind("CL_DEVICE_NAME").unwrap()]).unwrap();
    assert_eq!((machine.devices().count(), machine.problems().len()), (1, 1));
}

#[test]
fn other_text_is_refused() {
    for text in ["", "hello", "Name: Ada\nVersion: 2\n", "0: zero\n", "{}", "{\"platforms\": [1]}", "int main() {}\n"] {
        let error = parse(text).unwrap_err();
        assert!(error.kind() == ErrorKind::Input && error.to_string().contains("clinfo"), "{text}: {error}");
    }
    assert!(parse(" \n").unwrap_err().to_string().contains("is empty"));
    assert!(parse("{\"format\": 2}").unwrap_err().to_string().contains("update devpick"));
}

#[test]
fn a_thousand_devices_are_all_read() {
    let device = &PLAIN[PLAIN.find("  Device Name                                     NVIDIA").unwrap()
        ..PLAIN.find("NULL platform").unwrap()];
    assert_eq!(devices(&format!("Platform Name A\nNumber of devices 1000\n{}", device.repeat(1000))).len(), 1000);
    assert!(parse(&"Device Name A\n".repeat(20_000)).unwrap_err().to_string().contains("limit"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn pasting_changes_nothing(
        text in sample(),
        prefix in "(> |>|> > |    |\t)?",
        ending in "\n|\r\n| \n|\n\n|\nMESA: warning: no luck\n|\n\\[drm\\] failed\n",
        gap in " |\t|  |\u{a0}",
        fenced: bool,
    ) {
        let body: String = text.lines().map(|line| format!("{prefix}{}{ending}", line.replace('\t', " ").replace("  ", &gap))).collect();
        let pasted = if fenced { format!("\u{feff}Mine:\n```text\nme@box:~$ run\n{body}me@box:~$ \n```\nThanks") } else { body };
        prop_assert_eq!(parse(&pasted).unwrap(), parse(&text).unwrap());
    }

    #[test]
    fn a_cut_gives_no_wrong_value(text in prop::sample::select(&[PLAIN, RAW, JSON, AMD][..]), at: prop::sample::Index) {
        let whole = parse(text).unwrap();
        let Ok(cut) = parse(&text[..text.floor_char_boundary(at.index(text.len()))]) else { return Ok(()) };
        for device in cut.devices() {
            let real = whole.device(device.position).unwrap();
            prop_assert!(device.f64.is_none() || device.f64 == real.f64);
            for (name, value) in device.properties.iter() {
                let is_warned_list = name == "CL_DEVICE_EXTENSIONS" && !cut.problems().is_empty();
                prop_assert!(is_warned_list || Some(value) == real.properties.get(name), "{name} = {value}");
            }
        }
        prop_assert!(cut.devices().count() == whole.devices().count() || !cut.problems().is_empty());
    }

    #[test]
    fn damage_never_panics(text in sample(), edits in prop::collection::vec(any::<(prop::sample::Index, prop::sample::Index, char)>(), 0..40)) {
        let mut lines: Vec<String> = text.lines().map(Into::into).collect();
        for (from, to, stray) in edits {
            let (from, to) = (from.index(lines.len()), to.index(lines.len()));
            lines.swap(from, to);
            let at = lines[to].floor_char_boundary(from);
            lines[to].insert(at, stray);
        }
        if let Ok(machine) = parse(&lines.join("\n")) {
            prop_assert!(Inventory::from_json(&machine.to_json()).is_ok());
        }
    }
}
