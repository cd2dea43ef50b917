//! The list of tests, and what each needs.

use crate::rig::{self, Rig};
use crate::{blame, hosts, limits, matrix, scenarios, shield, vulkan};
use libtest_mimic::{Completion, Trial};
use std::sync::LazyLock;

pub type Test = fn(&Rig);

macro_rules! named {
    ($($test:ident),* $(,)?) => { &[$((stringify!($test), $test)),*] };
}
pub(crate) use named;

/// A test that fails with the name of what it lacks, which is then required if `backend` is.
fn trial(name: &str, backend: &'static str, test: impl FnOnce(&Rig) -> Result<(), String> + Send + 'static) -> Trial {
    static RIG: LazyLock<Result<Rig, String>> = LazyLock::new(Rig::new);
    Trial::ignorable_test(name, move || {
        let (backend, missing) = match RIG.as_ref().map(test) {
            Ok(Ok(())) => return Ok(Completion::Completed),
            Ok(Err(missing)) => (backend, missing),
            Err(missing) => ("opencl", missing.clone()),
        };
        let required = std::env::var("DEVPICK_TEST_REQUIRE").unwrap_or_default();
        match required.split(',').any(|name| name.trim().eq_ignore_ascii_case(backend)) {
            true => Err(format!("{backend} is required, but {missing}").into()),
            false => Ok(Completion::ignored_with(missing)),
        }
    })
}

fn plain(name: &str, test: impl FnOnce(&Rig) + Send + 'static) -> Trial {
    trial(name, "opencl", |rig| {
        test(rig);
        Ok(())
    })
}

pub fn all() -> Vec<Trial> {
    let mut trials = vec![plain("hang::every_stage", matrix::hangs)];
    trials.extend(matrix::cases().map(|case| plain(&case.to_string(), move |rig| case.check(rig))));
    for (topic, tests) in
        [("", scenarios::ALL), ("blame::", blame::ALL), ("limits::", limits::ALL), ("shield::", shield::ALL)]
    {
        trials.extend(tests.iter().map(|&(name, test)| plain(&format!("{topic}{name}"), test)));
    }
    trials.extend(vulkan::ALL.iter().map(|&(name, test)| {
        trial(&format!("vulkan::{name}"), "wgpu", move |rig| rig::lavapipe().map(|manifest| test(rig, &manifest)))
    }));
    trials.extend(hosts::ALL.iter().map(|&(name, test)| trial(&format!("hosts::{name}"), name, test)));
    trials
}
