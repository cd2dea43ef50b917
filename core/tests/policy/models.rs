//! Cards whose drivers tell little but a name.

use crate::machines::{asking, device, winner};
use devpick_core::{Class, Descriptor, Inventory, Request, select};

fn cards(names: &[&str]) -> Vec<Descriptor> {
    let card = |(index, name)| device(&format!("wgpu:{index}"), name, Class::Discrete, "Vulkan");
    names.iter().copied().enumerate().map(card).collect()
}

fn best(cards: Vec<Descriptor>, request: &Request) -> String {
    select(&cards.into_iter().collect(), request).chosen.unwrap().name
}

#[test]
fn a_models_name_ranks_it_in_either_order() {
    let ladders = [
        "GeForce 9800 GT < NVIDIA GeForce GTX 750 Ti < GeForce GTX 980 < NVIDIA GeForce GTX 1080 Ti < NVIDIA GeForce RTX 3070",
        "NVIDIA GeForce GT 730 < NVIDIA GeForce GT 1030 < NVIDIA GeForce GTX 1660 SUPER < NVIDIA GeForce RTX 2080 Ti",
        "NVIDIA GeForce RTX 4050 Laptop GPU < NVIDIA GeForce RTX 3090 < NVIDIA GeForce RTX 4080 < NVIDIA GeForce RTX 5090",
        "NVIDIA GeForce RTX 4070 Laptop GPU < NVIDIA GeForce RTX 4070 < NVIDIA GeForce RTX 4070 Ti < NVIDIA GeForce RTX 6080",
        "Quadro K620 < Quadro P2000 < Quadro RTX 4000 < NVIDIA RTX A5000 < NVIDIA RTX 6000 Ada Generation",
        "NVIDIA T400 4GB < NVIDIA GeForce RTX 3060 < NVIDIA RTX PRO 6000 Blackwell Workstation Edition",
        "Tesla K80 < Tesla T4 < Tesla V100-SXM2-16GB < NVIDIA A100-PCIE-40GB < NVIDIA H100 80GB HBM3",
        "NVIDIA GeForce MX450 < GeForce GTX TITAN X < NVIDIA TITAN RTX",
        "AMD Radeon HD 7750 < AMD Radeon R9 290 < AMD Radeon RX 580 Series (RADV POLARIS10) < AMD Radeon RX Vega",
        "AMD Radeon RX 550 < AMD Radeon RX 470 Graphics (RADV POLARIS10) < AMD Radeon RX 5700 XT < AMD Radeon RX 6800",
        "AMD Radeon RX 6400 < AMD Radeon RX 7600 < AMD Radeon RX 9070 (RADV GFX1201) < AMD Radeon RX 7900 XTX",
        "AMD Radeon Pro WX 3200 Series < AMD Radeon PRO W6800 < AMD Radeon AI PRO R9700 < AMD Instinct MI300X",
        "AMD Radeon R7 240 < AMD Radeon R9 200 Series (RADV HAWAII) < AMD FirePro W9100 < AMD Radeon VII",
        "NVIDIA P106-100 < NVIDIA A2 < NVIDIA GeForce RTX 2080 < NVIDIA GA106 < NVIDIA GeForce RTX 3080",
        "NVIDIA A100-SXM4-40GB MIG 1g.5gb < NVIDIA GeForce RTX 3060 < NVIDIA A100-SXM4-40GB MIG 4g.20gb",
        "gfx803 < gfx1032 < gfx1030 < gfx1201 < gfx1100 < gfx942",
        "AMD Radeon Graphics (RADV NAVI14) < AMD Radeon Graphics (RADV NAVI22) < AMD Radeon Graphics (RADV NAVI31)",
        "Intel(R) Arc(tm) A310 Graphics (DG2) < Intel(R) Arc(tm) B580 Graphics (BMG G21) < Intel(R) Arc(TM) A770 Graphics",
        "Intel(R) Graphics [0x56a5] < Intel(R) Graphics [0x56a0]",
        "NVIDIA GeForce GT 710 < Intel(R) Arc(TM) A380 Graphics < AMD Radeon RX 6700 XT < NVIDIA GeForce RTX 3080",
    ];
    for ladder in ladders {
        for pair in ladder.split(" < ").collect::<Vec<_>>().windows(2) {
            for order in [[pair[0], pair[1]], [pair[1], pair[0]]] {
                assert_eq!(best(cards(&order), &Request::default()), pair[1]);
            }
        }
    }
}

#[test]
fn doubles_go_to_the_card_that_is_built_for_them() {
    let mut pair = cards(&["NVIDIA GeForce RTX 4090", "Tesla V100-PCIE-16GB"]);
    pair.iter_mut().for_each(|card| card.f64 = Some(true));
    let mut request = Request::default();
    request.needs.f64 = true;
    assert_eq!(best(pair, &request), "Tesla V100-PCIE-16GB");
}

#[test]
fn cores_come_before_the_name_and_the_id_and_memory_stand_in_for_it() {
    let second_wins = |names: [&str; 2], describe: fn(&mut Descriptor, bool)| {
        let mut pair = cards(&names);
        pair.iter_mut().zip([false, true]).for_each(|(card, is_better)| describe(card, is_better));
        winner(&select(&pair.into_iter().collect(), &Request::default())) == "wgpu:1"
    };
    assert!(second_wins(["NVIDIA GeForce RTX 4090", "NVIDIA GeForce RTX 4060"], |card, is_better| {
        card.compute_units = Some(if is_better { 24 } else { 8 })
    }));
    assert!(second_wins(["NVIDIA Graphics Device"; 2], |card, is_better| {
        card.properties.insert("device", if is_better { 0x2b85 } else { 0x1c03 })
    }));
    assert!(second_wins(["Alpha", "Zeta"], |card, is_better| {
        card.global_memory_bytes = Some(if is_better { 16 << 30 } else { 2 << 30 })
    }));
}

#[test]
fn cards_of_which_nothing_is_known_keep_the_drivers_order() {
    let decision = select(&cards(&["Zeta", "Alpha"]).into_iter().collect(), &Request::default());
    assert_eq!(winner(&decision), "wgpu:0");
    assert_eq!(decision.devices[1].reason, "is of unknown speed too, and comes later by its driver's list");
}

#[test]
fn no_name_overflows_or_panics() {
    for name in
        ["NVIDIA RTX 4294967295", "AMD Radeon RX 4294967295", "AMD gfx4294967295", "Intel Arc z4294967295", "AMD navi0"]
    {
        assert!(cards(&[name])[0].rating().f32_rate.is_finite(), "{name}");
    }
}

#[test]
fn what_is_unknown_is_called_so() {
    let machine: Inventory = cards(&["Card"]).into_iter().collect();
    let reason = |request: &Request| select(&machine, request).devices.remove(0).reason;
    assert_eq!(reason(&asking("memory>=1GiB")), "does not match `memory>=1GiB`, since its memory is unknown");
    let mut request = Request::default();
    request.needs.conditions.push("memory>=1GiB".parse().unwrap());
    assert_eq!(reason(&request), "does not meet the need `memory>=1GiB`, since its memory is unknown");
    request.needs.features.int64 = true;
    assert_eq!(reason(&request), "is not known to have 64-bit integers, which the kernel needs");
}

#[test]
fn a_partitions_uuid_is_read_as_nvidia_prints_it() {
    let mut pair = cards(&["NVIDIA A100 MIG 1g.5gb"; 2]);
    pair[1].uuid = "MIG-2aaaaaaa-2222-3333-4444-555555555555".parse().ok();
    assert_eq!(winner(&select(&pair.into_iter().collect(), &asking("uuid=MIG-2aaaaaaa-2222"))), "wgpu:1");
}
