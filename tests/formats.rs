//! Files of format 1 open whole in every release. Add to the stored files' number; never edit one.

use devpick::mock::MockDevice;
use devpick::settings::{Config, Settings};
use devpick::{Backend, Kernel, Mock, Picker, files};
use devpick_core::config::Layers;
use serde_json::Value;
use std::time::Duration;

/// Notes each stored value that `read` lacks. Later releases may add fields.
fn find_losses(path: &str, stored: &Value, read: Option<&Value>, losses: &mut Vec<String>) {
    match (stored, read) {
        (Value::Object(fields), Some(read)) => {
            fields
                .iter()
                .for_each(|(name, field)| find_losses(&format!("{path}.{name}"), field, read.get(name), losses));
        }
        (Value::Array(items), Some(Value::Array(read))) if items.len() == read.len() => {
            for (index, item) in items.iter().enumerate() {
                find_losses(&format!("{path}[{index}]"), item, read.get(index), losses);
            }
        }
        _ if Some(stored) == read => {}
        _ => losses.push(format!("{path}: {stored} became {read:?}")),
    }
}

#[test]
fn every_field_of_a_stored_inventory_survives() {
    // One is made up to hold every field and keyword, and the other is a real recording.
    for text in [include_str!("stored/inventory-1.json"), include_str!("inventories/h200-three-routes.json")] {
        let read = files::read_inventory(text.as_bytes()).unwrap().to_json();
        let [stored, read] = [text, &read].map(|json| serde_json::from_str::<Value>(json).unwrap());
        let mut losses = Vec::new();
        find_losses("", &stored, Some(&read), &mut losses);
        assert!(losses.is_empty(), "{losses:#?}");
    }
}

fn stored_settings() -> Settings {
    let mut settings = Settings::default();
    settings.user = Config::parse(include_str!("stored/config-1.toml"), "config-1.toml").unwrap();
    settings
}

#[test]
fn every_section_and_list_of_a_stored_config_applies() {
    let mock = Mock::with_devices([
        MockDevice::gpu("RTX 4090").with(|device| device.platform = "Clover".into()),
        MockDevice::gpu("Arc A770"),
        MockDevice::integrated("Iris Xe"),
        MockDevice::cpu("Host").backend(Backend::Native),
    ]);
    for (application, kernel, device, line) in [
        ("other", "other", "Arc A770", 3),
        ("careful", "other", "Arc A770", 3),
        ("fit", "other", "Iris Xe", 14),
        ("other", "cylinder", "Host", 18),
        ("fit", "cylinder", "RTX 4090", 21),
    ] {
        let kernel = Kernel::builder("@compute @workgroup_size(1) fn main() {}").name(kernel).build().unwrap();
        let picker = Picker::new(mock.clone()).settings(stored_settings()).application(application).kernel(&kernel);
        let decision = picker.decide().unwrap();
        assert_eq!(decision.device().unwrap().name, device, "{decision}");
        assert_eq!(decision.preference.origin.to_string(), format!("config-1.toml:{line}"));
    }
    // Caution yields to a user who asks for a GPU, and so shows only under `auto`.
    let careful = Picker::new(mock).settings(stored_settings()).application("careful").device("auto");
    assert_eq!(careful.decide().unwrap().device().unwrap().name, "Iris Xe");
}

#[test]
fn a_stored_config_isolates_and_limits() {
    for (application, isolation) in
        [("other", None), ("guarded", Some(None)), ("fit", Some(Some(Duration::from_millis(2500))))]
    {
        let mut layers = Layers::default();
        layers.application = Some(application.into());
        assert_eq!(layers.isolation(&stored_settings()).map(|it| it.launch_limit), isolation, "{application}");
    }
}
