//! The command beside faulty drivers, which the real loaders load. `driver.rs` is the fake.
//!
//! A test is skipped if something that it needs is missing, unless `DEVPICK_TEST_REQUIRE` names that backend.

#[cfg(target_os = "linux")]
mod machine;
#[cfg(target_os = "linux")]
mod matrix;
#[cfg(target_os = "linux")]
mod rig;
#[cfg(target_os = "linux")]
mod scenarios;

use libtest_mimic::{Arguments, Completion, Trial};
use std::process::ExitCode;

#[cfg(target_os = "linux")]
fn skip(backend: &str, missing: &str) -> Result<Completion, libtest_mimic::Failed> {
    let required = std::env::var("DEVPICK_TEST_REQUIRE").unwrap_or_default();
    match required.split(',').any(|name| name.trim().eq_ignore_ascii_case(backend)) {
        true => Err(format!("{backend} is required, but {missing}").into()),
        false => Ok(Completion::ignored_with(missing)),
    }
}

#[cfg(target_os = "linux")]
fn trials() -> Vec<Trial> {
    use rig::Rig;
    use std::sync::LazyLock;

    static RIG: LazyLock<Result<Rig, String>> = LazyLock::new(Rig::new);
    fn trial(
        name: &str,
        test: impl FnOnce(&Rig) -> Result<Completion, libtest_mimic::Failed> + Send + 'static,
    ) -> Trial {
        Trial::ignorable_test(name, || RIG.as_ref().map_or_else(|missing| skip("opencl", missing), test))
    }
    fn plain(name: &str, test: impl FnOnce(&Rig) + Send + 'static) -> Trial {
        trial(name, |rig| {
            test(rig);
            Ok(Completion::Completed)
        })
    }

    let mut trials = vec![plain("hang::every_stage", matrix::hangs)];
    trials.extend(matrix::cases().map(|case| plain(&case.to_string(), move |rig| case.check(rig))));
    trials.extend(scenarios::ALL.iter().map(|&(name, test)| plain(name, test)));
    trials.push(trial("a_vulkan_driver_that_crashes_on_load_spares_lavapipe", |rig| match rig::lavapipe() {
        Ok(manifest) => {
            scenarios::vulkan_crash(rig, &manifest);
            Ok(Completion::Completed)
        }
        Err(missing) => skip("wgpu", &missing),
    }));
    trials
}

#[cfg(not(target_os = "linux"))]
fn trials() -> Vec<Trial> {
    vec![Trial::ignorable_test("faults", || Ok(Completion::ignored_with("the fake driver needs Linux")))]
}

fn main() -> ExitCode {
    devpick::init();
    #[cfg(target_os = "linux")]
    if std::env::args().nth(1).as_deref() == Some(scenarios::THREADED_APPLICATION) {
        scenarios::threaded_application();
        return ExitCode::SUCCESS;
    }
    libtest_mimic::run(&Arguments::from_args(), trials()).exit_code()
}
