//! Snapshot-tests an application's choice of device on machines that its author does not own.
//!
//! `cargo run --example gallery` prints the choices, and `cargo test --example gallery` compares them.

use devpick::{Picker, Platform, Result, mock::gallery, settings::Settings};

/// The application's own rules: previews run anywhere, and fits need double precision and room.
const JOBS: [(&str, &str); 2] = [("preview", "auto"), ("fit", "f64,memory>=8GiB")];

/// Generic over the backend, so the application passes `Auto::new()` and its tests pass a mock.
fn picker<P: Platform>(platform: P, need: &str) -> Picker<P> {
    Picker::new(platform).application("curve-fit").need(need)
}

fn choices() -> Result<String> {
    let mut report = String::new();
    for machine in gallery::all() {
        report += &format!("{machine}\n");
        for (job, need) in JOBS {
            // Empty settings keep the developer's own variables and config files out of the test.
            let decision = picker(machine.mock(), need).settings(Settings::default()).decide()?;
            let choice = decision.chosen.map_or("no device".into(), |device| device.to_string());
            report += &format!("  {job}: {choice}\n");
        }
    }
    Ok(report)
}

fn main() -> Result<()> {
    print!("{}", choices()?);
    Ok(())
}

#[test]
fn choices_are_unchanged() {
    insta::assert_snapshot!(choices().unwrap());
}
