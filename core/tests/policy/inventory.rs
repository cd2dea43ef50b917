//! Ids, and the JSON form.

use crate::machines::{device, laptop};
use devpick_core::{Class, ErrorKind, Inventory};
use serde_json::{Value, json};

fn edited(edit: impl FnOnce(&mut Value)) -> devpick_core::Result<Inventory> {
    let mut json = json!(laptop());
    edit(&mut json);
    Inventory::from_json(&json.to_string())
}

#[test]
fn an_id_survives_reordering_and_a_driver_update() {
    let id = |position, name| {
        let machine = Inventory::from_iter([device(position, name, Class::Discrete, "rusticl")]);
        machine.devices().next().unwrap().id.clone()
    };
    assert_eq!(id("opencl:0.0", "RX 7600 (LLVM 15.0.7, DRM 3.49)"), "opencl/rusticl/rx-7600");
    assert_eq!(id("opencl:2.1", "RX 7600 (LLVM 19.1.7, DRM 3.61)"), "opencl/rusticl/rx-7600");
}

#[test]
fn fields_from_a_later_release_and_a_bom_change_nothing() {
    assert_eq!(edited(|json| json["platforms"][0]["devices"][0]["novel"] = json!([1])).unwrap(), laptop());
    assert_eq!(Inventory::from_json(&format!("\u{feff}{}", laptop().to_json())).unwrap(), laptop());
}

#[test]
fn bad_recordings_are_refused_with_the_cause() {
    for (result, cause) in [
        (edited(|json| json["format"] = json!(2)), "format 2"),
        (edited(|json| json["platforms"][1]["devices"][0]["position"] = json!("opencl:0.0")), "two devices"),
        (edited(|json| json["platforms"][0]["devices"][0]["class"] = json!("toaster")), "toaster"),
        (Inventory::from_json(&laptop().to_json()[..200]), "not a devpick inventory"),
    ] {
        let error = result.unwrap_err();
        assert!(error.kind() == ErrorKind::Input && error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn no_control_character_survives_loading() {
    let hostile = "a\u{9b}2J\u{202e}b";
    let machine = edited(|json| {
        let device = &mut json["platforms"][0]["devices"][0];
        ["id", "name", "vendor", "board_name"].iter().for_each(|&field| device[field] = json!(hostile));
        device["properties"] = json!({hostile: hostile, "words": [hostile]});
    });
    assert!(machine.unwrap().to_json().is_ascii());
}

#[test]
fn ids_that_would_not_pick_out_one_device_are_replaced() {
    let long = "x".repeat(5000);
    let devices = ["kept", "KEPT", "a,b", "a;b", "\"a", "É", &long].into_iter().zip(0..).map(|(id, index)| {
        let position = devpick_core::Position::new(devpick_core::Backend::Cuda, 0, index);
        let mut device = devpick_core::Descriptor::new(position, &long, devpick_core::Class::Gpu);
        device.id = id.into();
        device
    });
    let machine: Inventory = devices.collect();
    assert_eq!(machine.devices().next().unwrap().id, "kept");
    for device in machine.devices() {
        let saved: devpick_core::Selector = devpick_core::Selector::from(device).to_string().parse().unwrap();
        assert_eq!(machine.devices().filter(|other| saved.matches(other)).collect::<Vec<_>>(), [device]);
    }
}
