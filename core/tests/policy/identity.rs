//! Which routes lead to one card, and which cards the makers' variables hide.

use crate::machines::device;
use devpick_core::{Class, Descriptor, Inventory, Variables};
use std::collections::BTreeSet;

/// `POSITION | PLATFORM | NAME | FACTS`, where a fact is `@bus`, `#uuid`, `driver=`, `luid=`, `board=` or `integrated`.
fn machine(rows: &[&str]) -> Inventory {
    let describe = |row: &&str| {
        let [position, platform, name, facts] = row.split('|').map(str::trim).collect::<Vec<_>>()[..] else { panic!() };
        let mut card = device(position, name, Class::Discrete, platform);
        for fact in facts.split(',').filter(|fact| !fact.is_empty()) {
            match (fact.split_at(1), fact.split_once('=')) {
                (("@", bus), _) => card.pci = format!("0000:{bus}:00.0").parse().ok(),
                (("#", digit), _) => card.uuid = digit.repeat(32).parse().ok(),
                (_, Some(("board", board))) => card.board_name = Some(board.into()),
                (_, Some((key, value))) => card.properties.insert(key, value),
                _ => card.class = fact.parse().unwrap(),
            }
        }
        card
    };
    rows.iter().map(describe).collect()
}

fn positions<'a>(devices: impl IntoIterator<Item = &'a Descriptor>) -> String {
    let sorted: BTreeSet<_> = devices.into_iter().map(|device| device.position.to_string()).collect();
    Vec::from_iter(sorted).join(" ")
}

/// Also checks that a claim's name tells the same cards apart.
#[track_caller]
fn assert_cards(rows: &[&str], expected: &[&str]) {
    let machine = machine(rows);
    let cards = machine.hardware();
    let found: BTreeSet<_> = cards.iter().map(|routes| positions(routes.iter().copied())).collect();
    assert_eq!(Vec::from_iter(found), expected);
    let names =
        |routes: &Vec<&Descriptor>| BTreeSet::from_iter(routes.iter().map(|route| machine.hardware_name(route)));
    assert!(cards.iter().all(|routes| names(routes).len() == 1), "a card has two names");
    assert_eq!(cards.iter().flat_map(names).collect::<BTreeSet<_>>().len(), cards.len(), "two cards have one name");
}

#[test]
fn a_route_with_no_address_joins_its_card_by_name() {
    let nvidia =
        ["cuda:0 | CUDA | NVIDIA GeForce RTX 4070 | @1,#1", "wgpu:0 | Direct3D 12 | NVIDIA GeForce RTX 4070 |"];
    assert_cards(&nvidia, &["cuda:0 wgpu:0"]);
    let wsl = "wgpu:0 | Vulkan | Microsoft Direct3D12 (NVIDIA GeForce RTX 4070) | #7";
    assert_cards(&[nvidia[0], wsl], &["cuda:0 wgpu:0"]);
    let mac = ["opencl:0.0 | Apple | AMD Radeon Pro 560X Compute Engine |", "wgpu:0 | Metal | AMD Radeon Pro 560X |"];
    assert_cards(&mac, &["opencl:0.0 wgpu:0"]);
    let amd = "opencl:0.0 | AMD Accelerated Parallel Processing | gfx1201 | @3,board=AMD Radeon RX 9070";
    assert_cards(&[amd, "wgpu:0 | Direct3D 12 | AMD Radeon(TM) RX 9070 |"], &["opencl:0.0 wgpu:0"]);
    assert_cards(&[amd, "wgpu:0 | Vulkan | AMD Radeon Graphics (RADV GFX1201) |"], &["opencl:0.0 wgpu:0"]);
    assert_cards(&[amd, "wgpu:0 | Direct3D 12 | AMD Radeon RX 9070 XT |"], &["opencl:0.0", "wgpu:0"]);
}

#[test]
fn a_chips_code_or_a_pci_id_stands_for_the_name() {
    for (opencl, vulkan) in [
        ("gfx1030", "AMD Radeon RX 6800 XT (RADV NAVI21)"),
        ("AMD Hawaii", "AMD Radeon R9 390 Series (RADV HAWAII)"),
        ("zink Vulkan 1.3(NVIDIA GeForce RTX 3060 (NVIDIA_PROPRIETARY))", "NVIDIA GeForce RTX 3060"),
    ] {
        assert_cards(
            &[&format!("opencl:0.0 | P | {opencl} |"), &format!("wgpu:0 | Vulkan | {vulkan} |")],
            &["opencl:0.0 wgpu:0"],
        );
    }
    let mut intel =
        machine(&["opencl:0.0 | P | Intel(R) Graphics [0x56a0] |", "wgpu:0 | Vulkan | Intel(R) Arc(tm) A770 |"]);
    assert_eq!(intel.hardware().len(), 2);
    intel.update(|device| device.properties.insert("device", 0x56a0));
    assert_eq!(intel.hardware().len(), 1);
}

#[test]
fn equal_cards_stay_two() {
    let twins = |position: &str, platform: &str, facts: [&str; 2]| {
        [0, 1].map(|index| format!("{position}{index} | {platform} | NVIDIA RTX 4070 | {}", facts[index]))
    };
    let check = |routes: &[[String; 2]], expected: &[&str]| {
        assert_cards(&Vec::from_iter(routes.as_flattened().iter().map(String::as_str)), expected)
    };
    let direct3d = twins("wgpu:", "Direct3D 12", ["", ""]);
    check(std::slice::from_ref(&direct3d), &["wgpu:0", "wgpu:1"]);
    check(&[twins("cuda:", "CUDA", ["@2", "@1"]), direct3d.clone()], &["cuda:0 wgpu:1", "cuda:1 wgpu:0"]);
    check(&[twins("opencl:0.", "Apple", ["", ""]), direct3d], &["opencl:0.0 wgpu:0", "opencl:0.1 wgpu:1"]);
    for facts in [
        ["#1", "#2"],
        ["@1", "@2"],
        ["#1,driver=NVK", "#2,driver=NVIDIA"],
        ["#1,driver=MoltenVK"; 2],
        ["#1,luid=a", "#1,luid=b"],
    ] {
        check(&[twins("wgpu:", "Vulkan", facts)], &["wgpu:0", "wgpu:1"]);
    }
}

#[test]
fn vulkan_may_list_a_card_twice() {
    let radv = "wgpu:0 | Vulkan | AMD Radeon RX 7800 XT (RADV NAVI32) | #5,driver=radv";
    assert_cards(
        &[radv, "wgpu:1 | Vulkan | AMD Radeon RX 7800 XT | #5,driver=AMD open-source driver"],
        &["wgpu:0 wgpu:1"],
    );
    assert_cards(&[radv, &radv.replace("wgpu:0", "wgpu:1")], &["wgpu:0 wgpu:1"]);
    assert_cards(&["wgpu:0 | Vulkan | Card | @1", "wgpu:1 | Vulkan | Card | @1"], &["wgpu:0 wgpu:1"]);
}

/// `variables` are `NAME=VALUE`, with spaces between them.
fn visible(rows: &[&str], variables: &str) -> String {
    let variables: Variables = variables.split(' ').filter_map(|pair| pair.split_once('=')).collect();
    let mut machine = machine(rows);
    machine.hide_cards(&variables, &machine.clone());
    positions(machine.devices().filter(|device| device.unusable.is_none()))
}

#[test]
fn the_makers_own_driver_is_the_witness() {
    let beside = |witness, variables| {
        let vulkan = ["wgpu:0 | Vulkan | NVIDIA A100 | @1", "wgpu:1 | Vulkan | NVIDIA A100 | @2"];
        let amd = ["wgpu:2 | Vulkan | AMD Radeon RX 7600 | @3", "wgpu:3 | Vulkan | AMD Radeon RX 7600 | @4"];
        visible(&[&vulkan[..], &amd, &[witness]].concat(), variables)
    };
    assert_eq!(beside("cuda:0 | CUDA | NVIDIA A100 | @2", "CUDA_VISIBLE_DEVICES=0"), "cuda:0 wgpu:1 wgpu:2 wgpu:3");
    let opencl = "opencl:0.0 | NVIDIA CUDA | NVIDIA A100 | @1";
    assert_eq!(beside(opencl, "CUDA_VISIBLE_DEVICES=1"), "opencl:0.0 wgpu:0 wgpu:2 wgpu:3");
    let rocm = "opencl:0.0 | AMD Accelerated Parallel Processing | gfx1102 | @4";
    for variables in ["ROCR_VISIBLE_DEVICES=0", "GPU_DEVICE_ORDINAL=1 HIP_VISIBLE_DEVICES=1"] {
        assert_eq!(beside(rocm, variables), "opencl:0.0 wgpu:0 wgpu:1 wgpu:3", "{variables}");
    }
    assert_eq!(beside(rocm, "ROCR_VISIBLE_DEVICES=-1"), "wgpu:0 wgpu:1");
}

#[test]
fn hips_variable_holds_for_opencl_too() {
    let rocm = |index| format!("opencl:0.{index} | AMD Accelerated Parallel Processing | gfx90a | @{}", 9 - index);
    let [first, second, third] = [0, 1, 2].map(rocm);
    assert_eq!(visible(&[&first, &second, &third], "HIP_VISIBLE_DEVICES=2,0"), "opencl:0.0 opencl:0.2");
    assert_eq!(visible(&[&first, &second], "ROCR_VISIBLE_DEVICES=4,5 HIP_VISIBLE_DEVICES=1"), "opencl:0.1");
}

#[test]
fn with_no_witness_the_cards_are_counted() {
    let pair = |name: &str, variables| {
        visible(
            &[&format!("wgpu:0 | Vulkan | {name} | @2,#b"), &format!("wgpu:1 | Vulkan | {name} | @1,#a")],
            variables,
        )
    };
    for (name, variables, expected) in [
        ("NVIDIA A100", "CUDA_VISIBLE_DEVICES=0", "wgpu:1"),
        ("NVIDIA A100", "CUDA_VISIBLE_DEVICES=1,7,0", "wgpu:0"),
        ("NVIDIA A100", "CUDA_VISIBLE_DEVICES=GPU-bbbbbbbb-bb", "wgpu:0"),
        ("NVIDIA A100", "CUDA_VISIBLE_DEVICES=", ""),
        ("NVIDIA A100", "ROCR_VISIBLE_DEVICES=-1 ZE_AFFINITY_MASK=9", "wgpu:0 wgpu:1"),
        ("AMD Radeon RX 7600", "CUDA_VISIBLE_DEVICES=", "wgpu:0 wgpu:1"),
        ("AMD Radeon RX 7600", "ROCR_VISIBLE_DEVICES=1 HIP_VISIBLE_DEVICES=0", "wgpu:0"),
        ("AMD Radeon RX 7600", "GPU_DEVICE_ORDINAL=1 HIP_VISIBLE_DEVICES=1", "wgpu:0"),
        ("AMD Radeon RX 7600", "HIP_VISIBLE_DEVICES=-1", ""),
        ("AMD Radeon RX 7600", "ROCR_VISIBLE_DEVICES=GPU-0123456789abcdef", ""),
        ("Intel(R) Arc(TM) A770", "ZE_AFFINITY_MASK=7,1.0", "wgpu:0"),
        ("Intel(R) Arc(TM) A770", "ZE_AFFINITY_MASK=", "wgpu:0 wgpu:1"),
    ] {
        assert_eq!(pair(name, variables), expected, "{name}: {variables}");
    }
    let intel = ["wgpu:0 | Vulkan | Intel UHD 770 | @1,integrated", "wgpu:1 | Vulkan | Intel Arc A770 | @3"];
    assert_eq!(visible(&intel, "ZE_AFFINITY_MASK=0"), "wgpu:1");
}

#[test]
fn a_route_that_may_lead_to_a_hidden_twin_is_hidden() {
    let rows = [
        "cuda:0 | CUDA | NVIDIA A100 | @2",
        "wgpu:0 | Direct3D 12 | NVIDIA A100 |",
        "wgpu:1 | Direct3D 12 | NVIDIA A100 |",
    ];
    assert_eq!(visible(&rows, "CUDA_VISIBLE_DEVICES=1"), "cuda:0");
    assert_eq!(visible(&rows[..2], "CUDA_VISIBLE_DEVICES=0"), "cuda:0 wgpu:0");
}
