//! A selector prints as text that means the same, in any case and with space around it.
#![no_main]

use devpick_core::{Origin, Preference, Request, Selector, select};
use devpick_fuzz::{MACHINE, accepted, assert_harmless};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some(selector) = accepted(text.parse::<Selector>()) else { return };
    assert_eq!(selector.to_string().parse(), Ok(selector.clone()));
    let decide = |selector| {
        let mut request = Request::default();
        request.preference = Preference::new(selector, Origin::Unset);
        select(&MACHINE, &request)
    };
    let shouted = format!(" {}\r\n", text.to_ascii_uppercase()).parse().unwrap();
    let decision = decide(selector);
    assert_eq!(decision.ranking, decide(shouted).ranking);
    assert_harmless(decision);
});
