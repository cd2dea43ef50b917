//! The conformance suite on devpick's own backends: in process, in workers, through NVRTC and on the mock.
//!
//! Beside the library's variables, `DEVPICK_TEST_REQUIRE_NVRTC` makes having no NVRTC a failure.

mod algorithms;
mod cylinders;
mod isolation;
mod library;
#[cfg(all(feature = "cuda", feature = "native"))]
mod nvrtc;
#[path = "../common/structs.rs"]
mod structs;

use devpick::{Auto, Context, Mock, Platform, mock::MockDevice};
use devpick_conformance::{Outcome, Suite, Test, all_tests};
use std::process::ExitCode;

fn tests<P: Platform>() -> Vec<Test<P>> {
    let mut tests = all_tests();
    tests.push(("doubles::cylinders", cylinders::match_sasmodels));
    let of_structs = [layouts::<P, 0>, layouts::<P, 1>, layouts::<P, 2>, layouts::<P, 3>];
    tests.extend(structs::KINDS.map(|(name, ..)| name).into_iter().zip(of_structs));
    tests
}

/// The building blocks use nothing that a worker could change, so its columns go without.
fn with_building_blocks<P: Platform>() -> Vec<Test<P>> {
    [tests(), algorithms::tests(), library::tests()].concat()
}

/// `tests/outside` does this with Rust's own bytes, where there is a compiler.
fn layouts<P: Platform, const KIND: usize>(context: &Context<P>) -> Outcome {
    let (_, numbers, real) = structs::KINDS[KIND];
    let mut cases = (100..104).map(|seed| structs::Case::random(seed, numbers));
    cases.try_for_each(|case| case.check(context, real, &case.bytes(real)))
}

fn main() -> ExitCode {
    isolation::serve();
    Suite::run(|suite| {
        suite.platform(Auto::new, &with_building_blocks());
        isolation::add_columns(suite);
        #[cfg(all(feature = "cuda", feature = "native"))]
        nvrtc::add_column(suite);
        // A finding fails a test, so these also show that the checks leave sound kernels alone.
        let with_subgroups = |size| Mock::with_devices([MockDevice::gpu("Mock GPU").subgroup_size(size)]);
        for (column, mock) in
            [("mock", Mock::new()), ("mock:8", with_subgroups(8).seed(1)), ("mock:64", with_subgroups(64).seed(2))]
        {
            let device = mock.inventory().devices().next().cloned().expect("it has one");
            let tests = if column == "mock" { with_building_blocks() } else { [tests(), library::tests()].concat() };
            suite.column(column, move || mock.clone(), &device, &tests);
        }
        algorithms::add_mocks(suite);
    })
}
