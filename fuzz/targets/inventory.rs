//! A recording or a pasted dump survives being recorded again, and each of its devices can be named.
#![no_main]

use devpick_core::{Inventory, Request, Selector, select};
use devpick_fuzz::{accepted, assert_harmless};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(machine) = accepted(devpick_import::parse(&String::from_utf8_lossy(bytes))) else { return };
    let json = machine.to_json();
    assert_eq!(Inventory::from_json(&json).unwrap().to_json(), json);
    assert_harmless(select(&machine, &Request::default()));
    assert_eq!(machine.hardware().concat().len(), machine.devices().count());
    for device in machine.devices() {
        // This is what a menu saves, and what is then read from the config file.
        let pinned: Selector = Selector::from(device).to_string().parse().unwrap();
        assert!(machine.devices().filter(|other| pinned.matches(other)).map(|it| it.position).eq([device.position]));
    }
});
