//! A column that needs no GPU: the tests run on the CPU, and NVRTC must also accept the CUDA of each kernel.

#[path = "../common/wrapper.rs"]
mod wrapper;

use devpick::{Native, Platform};
use devpick_backend_cuda::Compiler;
use devpick_conformance::{Stop, Suite};
use wrapper::Wrapped;

const COLUMN: &str = "nvrtc";

pub fn add_column(suite: &mut Suite) {
    match Compiler::find(13, 90) {
        Ok(compiler) => {
            let checked = move || Wrapped::new(Native::new(), move |kernel| compiler.check(kernel));
            for device in Native::new().inventory().devices() {
                suite.column(COLUMN, checked, device, &crate::tests());
            }
        }
        Err(error) if std::env::var_os("DEVPICK_TEST_REQUIRE_NVRTC").is_some() => suite.verdict(COLUMN, error.into()),
        Err(error) => suite.verdict(COLUMN, Stop::Skip(error.to_string())),
    }
}
