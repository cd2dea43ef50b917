//! The conformance suite on devpick's own backends: in process, in workers, through NVRTC and on the mock.
//!
//! Beside the library's variables, `DEVPICK_TEST_REQUIRE_NVRTC` makes having no NVRTC a failure.

mod cylinders;
mod isolation;
#[cfg(all(feature = "cuda", feature = "native"))]
mod nvrtc;

use devpick::{Auto, Mock, Platform};
use devpick_conformance::{Suite, Test, all_tests, buffer_tests};
use std::process::ExitCode;

fn tests<P: Platform>() -> Vec<Test<P>> {
    [all_tests(), vec![("doubles::cylinders", cylinders::match_sasmodels as _)]].concat()
}

fn main() -> ExitCode {
    isolation::serve();
    Suite::run(|suite| {
        suite.platform(Auto::new, &tests());
        isolation::add_columns(suite);
        #[cfg(all(feature = "cuda", feature = "native"))]
        nvrtc::add_column(suite);
        for device in Mock::new().inventory().devices() {
            suite.column("mock", Mock::new, device, &buffer_tests());
        }
    })
}
