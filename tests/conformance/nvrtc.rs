//! A column that needs no GPU: the tests run on the CPU, and NVRTC must also accept the CUDA of each kernel.

#[path = "../common/wrapper.rs"]
mod wrapper;

use devpick::{Mock, Native, Picker, Platform, mock::MockDevice};
use devpick_backend_cuda::Compiler;
use devpick_conformance::{Stop, Suite};
use wrapper::Wrapped;

const COLUMN: &str = "nvrtc";

pub fn add_column(suite: &mut Suite) {
    match Compiler::find(13, 90) {
        Ok(compiler) => {
            let checked = move || Wrapped::new(Native::new(), move |kernel| compiler.check(kernel));
            for device in Native::new().inventory().devices() {
                suite.column(COLUMN, checked, device, &[crate::tests(), crate::library::tests()].concat());
            }
            // The CPU is given other kernels than a card is.
            suite.test(COLUMN, "slice::kernels_of_a_card", move || {
                let card = Mock::with_devices([MockDevice::gpu("Card").vendor("NVIDIA")]);
                let checked = Wrapped::new(card, move |kernel| compiler.check(kernel));
                crate::algorithms::each_family(&Picker::new(checked).settings(Default::default()).open()?)
            });
        }
        Err(error) if std::env::var_os("DEVPICK_TEST_REQUIRE_NVRTC").is_some() => suite.verdict(COLUMN, error.into()),
        Err(error) => suite.verdict(COLUMN, Stop::Skip(error.to_string())),
    }
}
