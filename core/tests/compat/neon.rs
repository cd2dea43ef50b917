use crate::machine;
use devpick_core::compat::NeonDevice;
use devpick_core::{Decision, Origin, Preference, Request, select};
use serde_json::{Value, from_value, json, to_value};

fn decide(keys: Value) -> Decision {
    let device: NeonDevice = from_value(keys).unwrap();
    assert_eq!(from_value::<NeonDevice>(to_value(&device).unwrap()).unwrap(), device);
    let mut request = Request::default();
    request.preference = Preference::new(device.selector(), Origin::Program);
    select(&machine(), &request)
}

fn opencl(kind: &str, platform: f64, device: i32) -> Value {
    json!({"device": kind, "backend": {"type": "opencl", "platform": platform, "device": device}})
}

#[test]
fn the_indices_are_obeyed() {
    for (keys, position) in [
        (json!({"type": "iterative"}), "native:0"),
        (json!({"device": "cpu"}), "native:0"),
        (opencl("cpu", 2.0, 0), "opencl:2.0"),
        (opencl("GPU", 1.0, 1), "opencl:1.1"),
        (json!({"device": "gpu", "backend": {"type": "cuda", "device": 1}}), "cuda:1"),
    ] {
        assert_eq!(decide(keys).device().unwrap().position.to_string(), position);
    }
}

#[test]
fn a_wrong_index_or_kind_lists_the_devices() {
    for keys in [opencl("gpu", 2.0, 0), opencl("cpu", 1.0, 0), opencl("gpu", 1.0, 2), opencl("gpu", 3.0, 0)] {
        assert!(decide(keys).device().unwrap_err().to_string().contains("GTX 1080"));
    }
}

#[test]
fn a_bad_key_is_named() {
    for (keys, cause) in [
        (json!({"device": "tpu"}), "expected one of cpu, gpu"),
        (json!({"device": "gpu"}), "`backend` is missing"),
        (json!({"device": "gpu", "backend": {}}), "`backend.type` is missing"),
        (json!({"device": "gpu", "backend": {"type": "hip"}}), "expected one of opencl, cuda"),
        (json!({"device": "gpu", "backend": {"type": "opencl", "device": 0}}), "`backend.platform` is missing"),
        (opencl("gpu", 0.5, 0), "`backend.platform` is 0.5"),
        (opencl("gpu", 0.0, -1), "`backend.device` is -1"),
    ] {
        let error = from_value::<NeonDevice>(keys).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn deep_json_overflows_no_stack() {
    let deep = "[".repeat(100_000);
    for key in ["backend", "unknown"] {
        assert!(serde_json::from_str::<NeonDevice>(&format!(r#"{{"{key}": {deep}"#)).is_err());
    }
}
