//! `DEVPICK_TRACE`.

use crate::sandbox::{Sandbox, finish};
use serde_json::Value;

const RUN: &str =
    "run scale.wgsl --groups 1 --in factor=two.bin --zeros values=16 --out values=out.bin --device native";

#[test]
fn the_trace_has_every_stage_and_replaces_an_earlier_one() {
    let sandbox = Sandbox::new();
    sandbox.write("trace.json", " ".repeat(100_000) + "an earlier run's");
    finish(sandbox.command(RUN).env("DEVPICK_TRACE", "trace.json"), 0);
    let events: Vec<Value> = serde_json::from_slice(&sandbox.read("trace.json")).unwrap();
    let start = |category: &str, name: &str| {
        let event = events.iter().find(|it| it["cat"] == category && it["name"] == name);
        let event = event.unwrap_or_else(|| panic!("there is no {category} `{name}` in {events:#?}"));
        assert!(event["ph"] == "X" && event["dur"].as_f64() > Some(0.0), "{event}");
        assert!(events.iter().any(|it| it["name"] == "thread_name" && it["tid"] == event["tid"]), "{event}");
        event["ts"].as_f64().unwrap()
    };
    let stages =
        [("choose", "choose"), ("choose", "open"), ("compile", "scale"), ("launch", "scale"), ("copy", "read")];
    assert!(stages.map(|(category, name)| start(category, name)).is_sorted());
}

#[test]
fn a_file_that_cannot_be_made_is_named_and_one_in_use_is_left_alone() {
    let sandbox = Sandbox::new();
    let refused = finish(sandbox.command(RUN).env("DEVPICK_TRACE", "absent/trace.json"), 2);
    assert!(refused.stderr.contains("DEVPICK_TRACE: absent/trace.json"), "{}", refused.stderr);

    sandbox.write("trace.json", "another process's");
    let theirs = std::fs::File::open(sandbox.path("trace.json")).unwrap();
    theirs.lock().unwrap();
    finish(sandbox.command(RUN).env("DEVPICK_TRACE", "trace.json"), 0);
    drop(theirs);
    assert_eq!(sandbox.read("trace.json"), b"another process's");
    let names = sandbox.path("").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(names.filter(|name| name.to_string_lossy().starts_with("trace.")).count(), 2);
}
