//! The conformance suite on devpick's own backends: in process, in workers, through NVRTC and on the mock.
//!
//! Beside the library's variables, `DEVPICK_TEST_REQUIRE_NVRTC` makes having no NVRTC a failure.

mod cylinders;
mod isolation;
#[cfg(all(feature = "cuda", feature = "native"))]
mod nvrtc;

use devpick::{Auto, Mock, Platform, mock::MockDevice};
use devpick_conformance::{Suite, Test, all_tests};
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
        // A finding fails a test, so these also show that the checks leave sound kernels alone.
        let with_subgroups = |size| Mock::with_devices([MockDevice::gpu("Mock GPU").subgroup_size(size)]);
        for (column, mock) in
            [("mock", Mock::new()), ("mock:8", with_subgroups(8).seed(1)), ("mock:64", with_subgroups(64).seed(2))]
        {
            let device = mock.inventory().devices().next().cloned().expect("it has one");
            suite.column(column, move || mock.clone(), &device, &tests());
        }
    })
}
