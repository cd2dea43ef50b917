//! Other tools' settings, as `NAME=value` lines or as neon's JSON, give a choice or an error that is fit to show.
#![no_main]

use devpick_core::compat::{Export, NeonDevice, Tool};
use devpick_core::{Request, Variables, select};
use devpick_fuzz::{MACHINE, accepted, assert_harmless};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(neon) = serde_json::from_str::<NeonDevice>(text) {
        assert_eq!(serde_json::from_str::<NeonDevice>(&serde_json::to_string(&neon).unwrap()).unwrap(), neon);
    }
    let variables: Variables = text.lines().filter_map(|line| line.split_once('=')).collect();
    for tool in Tool::ALL.iter().filter(|tool| tool.is_set(&variables)) {
        let mut request = Request::default();
        let Some(preference) = accepted(tool.preference(&variables, &MACHINE, &request.needs)) else { continue };
        assert!(!tool.is_off(&variables) || preference.selector.is_native_only());
        request.preference = preference;
        let decision = select(&MACHINE, &request);
        assert_harmless(&decision);
        decision.chosen.inspect(|device| drop(Export::new(device, &MACHINE, &variables)));
    }
});
