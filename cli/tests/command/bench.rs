//! Measuring a device, and what is remembered of it.

use crate::sandbox::Sandbox;

#[test]
fn a_rating_is_measured_and_kept_until_a_reset() {
    let sandbox = Sandbox::new();
    let remembered = || sandbox.run("pick --json -d native", 0).json()["chosen"]["measured"].clone();
    assert!(remembered().is_null());

    let rating = sandbox.run("bench --json -d native", 0).json()["devices"][0]["rating"].clone();
    let figures = rating.as_object().unwrap();
    assert_eq!(figures.len(), 9, "{rating}");
    sandbox.run("doctor -d native", 0);
    let kept = remembered();
    for (name, figure) in figures {
        let figure = figure.as_f64().unwrap();
        assert!(figure > 0.0 && (kept[name].as_f64().unwrap() / figure - 1.0).abs() < 1e-9, "{name}: {rating} {kept}");
    }

    let shown = sandbox.run("bench -d native", 0).stdout;
    assert_eq!(shown.lines().filter(|line| line.contains("native:0") && line.ends_with('█')).count(), 9, "{shown}");
    assert_ne!(remembered(), kept);
    sandbox.run("doctor --reset -d native", 0);
    assert!(remembered().is_null());
}

#[test]
fn only_real_devices_are_measured() {
    let sandbox = Sandbox::new();
    sandbox.refuses("bench --inventory machine.json", "does not take --inventory");
    assert_eq!(sandbox.run("bench -d native:9", 1).stdout, "");
}
