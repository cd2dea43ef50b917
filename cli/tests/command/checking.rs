//! `run --check`, which needs no device.

use crate::sandbox::{Sandbox, finish, machine, npy};
use serde_json::json;

/// With `check.wgsl`, whose body is on line 5.
fn sandbox(body: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let source = format!(
        "\u{feff}enable wgpu_debug_printf;
@group(0) @binding(0) var<storage, read_write> x: array<f32>;
@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) i: u32) {{
{body}
}}"
    );
    sandbox.write("check.wgsl", source.replace('\n', "\r\n"));
    sandbox
}

const RUN: &str = "run check.wgsl --groups 1 --value x=1,2 --out x=x.npy";

#[test]
fn a_sound_kernel_runs_whatever_device_the_user_has_chosen() {
    let sandbox = sandbox(r#"if i < 2 { x[i] *= 2; debugPrintf("%.1f", x[i]); }"#);
    let printed = finish(sandbox.command(&format!("{RUN} --check")).env("DEVPICK_DEVICE", "absent"), 0);
    assert!(
        printed.stdout.starts_with("2.0\n4.0\n") && printed.stdout.contains("nothing was found"),
        "{}",
        printed.stdout
    );
    assert!(!sandbox.path("cache").exists());
    let json = sandbox.run(&format!("{RUN} --check --repeat 2 --json"), 0).json();
    assert_eq!([&json["findings"], &json["printed"]], [&json!([]), &json!(["2.0", "4.0", "4.0", "8.0"])]);
    assert_eq!(sandbox.read("x.npy"), npy("<f4", "(2,)", &[4.0, 8.0]));
}

#[test]
fn each_kind_of_bug_exits_with_1_and_writes_nothing() {
    for (body, kind) in [
        ("x[i] = 1;", "out-of-bounds"),
        ("x[0] = f32(i);", "race"),
        ("if f32(i) < x[0] { workgroupBarrier(); }", "barrier"),
        ("if i == 0 { x[0] = 1; workgroupBarrier(); }", "barrier"),
        ("assert(x[0] > 1);", "assertion"),
        ("if i == 0 { x[0] = log(-x[0]); }", "nan"),
    ] {
        let sandbox = sandbox(body);
        let json = sandbox.run(&format!("{RUN} --check=nan --json"), 1).json();
        let [finding] = &json["findings"].as_array().unwrap()[..] else { panic!("{json}") };
        assert_eq!(
            [&finding["kind"], &finding["file"], &finding["line"]],
            [&json!(kind), &json!("check.wgsl"), &json!(5)]
        );
        let stderr = sandbox.run(&format!("{RUN} --check=nan"), 1).stderr;
        assert!(stderr.contains(finding["message"].as_str().unwrap()) && stderr.contains(body), "{stderr}");
        assert!(!sandbox.path("x.npy").exists());
    }
}

#[test]
fn unchecked_a_provably_partial_barrier_is_a_bad_kernel() {
    let sandbox = sandbox("if i == 0 { x[0] = 1; workgroupBarrier(); }");
    ["--json", "--check=no-barrier"].iter().for_each(|flag| sandbox.refuses(&format!("{RUN} {flag}"), "must reach"));
}

#[test]
fn the_list_turns_checks_off_and_sets_the_budget() {
    sandbox("x[i] = 1;").run(&format!("{RUN} --check=no-out-of-bounds,seed=1"), 0);
    let endless = sandbox("while x[0] > 0 {}");
    let json = endless.run(&format!("{RUN} --check=steps=1e4 --json"), 1).json();
    assert!(json["findings"] == json!([]) && json["error"].as_str().unwrap().contains("10000 steps"), "{json}");
    endless.refuses(&format!("{RUN} --check=races"), "`races` is not");
}

#[test]
fn a_recorded_device_lends_its_limits_and_its_subgroups() {
    let sandbox = sandbox("_ = &x; assert(subgroupAdd(1u) == 32);");
    sandbox.run(&format!("{RUN} --check"), 0);
    assert!(sandbox.run(&format!("{RUN} --check --inventory machine.json"), 1).stderr.contains("lacks subgroup"));
    let mut wide = machine();
    wide.update(|device| {
        (device.features.subgroups, device.subgroup_size) = (true, device.class.is_gpu().then_some(64))
    });
    sandbox.write("wide.json", wide.to_json());
    let json = sandbox.run(&format!("{RUN} --check --inventory wide.json --json"), 1).json();
    assert_eq!([&json["device"]["class"], &json["findings"][0]["kind"]], ["discrete", "assertion"]);
    sandbox.run(&format!("{RUN} --check --inventory wide.json --device cpu"), 0);
}

#[test]
fn the_variable_checks_a_run_on_a_real_device() {
    let sandbox = sandbox("x[i] = 1;");
    let mut command = sandbox.command(&format!("{RUN} --device native --json"));
    assert!(finish(command.env_remove("DEVPICK_CHECK"), 0).json().get("findings").is_none());
    assert_eq!(finish(command.env("DEVPICK_CHECK", "1"), 1).json()["findings"][0]["count"], 62);
}

#[test]
fn the_demos_kernels_are_sound() {
    for precision in ["f32", "f64"] {
        let sandbox = Sandbox::new();
        let mut command = sandbox.command(&format!("demo --device native --json --precision {precision}"));
        assert_eq!(finish(command.env("DEVPICK_CHECK", "nan"), 0).json()["correct"], true);
    }
}
