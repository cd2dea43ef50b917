//! The macro in other crates, which these tests write and have Cargo build.
//!
//! `DEVPICK_TEST_SEED` and `DEVPICK_TEST_CASES` give the first seed of the random structs, and how many there are.

mod layouts;
mod mistakes;
mod project;
#[path = "../common/structs.rs"]
mod structs;
#[path = "../common/variable.rs"]
mod variable;

use libtest_mimic::{Arguments, Failed, Trial};
use project::Project;
use std::{num::NonZeroU64, process::ExitCode};
use variable::variable;

fn an_edit_to_the_file_or_to_an_import_rebuilds() -> Result<(), Failed> {
    let project = Project::new("edited");
    let main = r#"#[devpick::kernels("src/sum.wgsl")] mod sum {} fn main() { print!("{}", sum::SUM); }"#;
    project.write("src/main.rs", main);
    project.write("src/part.wesl", "const PART = 1;");
    for (file, text, sum) in [
        ("src/sum.wgsl", "import package::part::PART; const SUM = PART + 10;", "11"),
        ("src/sum.wgsl", "import package::part::PART; const SUM = PART + 20;", "21"),
        ("src/part.wesl", "const PART = 2;", "22"),
    ] {
        project.write(file, text);
        assert_eq!(project.run(&["run"])?, sum);
    }
    Ok(())
}

/// A private module, of which nothing is used, and public ones.
fn strict_lints_find_nothing_in_generated_code() -> Result<(), Failed> {
    let project = Project::new("linted");
    let mut library =
        String::from("//! Bindings.\n#![forbid(unsafe_code)]\n#![deny(warnings, missing_docs, clippy::pedantic)]\n");
    for (index, file) in ["shapes", "names", "precise"].into_iter().enumerate() {
        let path = format!("{}/tests/bindings/kernels/{file}.wgsl", env!("CARGO_MANIFEST_DIR"));
        let options = if file == "precise" { ", real = f32 | f64" } else { "" };
        library += &format!("#[devpick::kernels({path:?}{options})]\npub mod {file} {{}}\n");
        library += &format!("#[devpick::kernels({path:?}{options})]\nmod unused{index} {{}}\n");
    }
    project.write("src/lib.rs", &library);
    project.run(&["clippy"])?;
    project.run(&["doc", "--no-deps"])?;
    Ok(())
}

fn trials() -> Result<Vec<Trial>, String> {
    let first: u64 = variable("DEVPICK_TEST_SEED")?.unwrap_or(1);
    let count = variable::<NonZeroU64>("DEVPICK_TEST_CASES")?.map_or(8, u64::from);
    let mut trials = layouts::trials(first..first.saturating_add(count));
    trials.extend(mistakes::trials());
    trials.extend([
        Trial::test("an_edit_to_the_file_or_to_an_import_rebuilds", an_edit_to_the_file_or_to_an_import_rebuilds),
        Trial::test("strict_lints_find_nothing_in_generated_code", strict_lints_find_nothing_in_generated_code),
    ]);
    Ok(trials)
}

fn main() -> Result<ExitCode, String> {
    Ok(libtest_mimic::run(&Arguments::from_args(), trials()?).exit_code())
}
