//! A plug-in that uses devpick, for the tests to load.

use std::ffi::{CString, c_char};

/// The decision, as a string that is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn explain_choice() -> *const c_char {
    devpick::init();
    let decision = devpick::Picker::new(devpick::Auto::new()).decide().unwrap();
    CString::new(decision.to_string()).unwrap().into_raw()
}
