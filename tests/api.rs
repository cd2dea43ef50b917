//! What the builders make of selectors in their various forms.

use devpick::mock::{Fault, MockDevice};
use devpick::settings::Settings;
use devpick::{Backend, Class, ErrorKind, IntoSelector, Kernel, Mock, Picker};

fn machine() -> Mock {
    Mock::with_devices([MockDevice::gpu("Card").memory(1000), MockDevice::cpu("Host").backend(Backend::Native)])
}

fn picker() -> Picker<Mock> {
    Picker::new(machine()).settings(Settings::default())
}

fn chosen(picker: Picker<Mock>) -> String {
    picker.decide().unwrap().device().unwrap().name.clone()
}

#[test]
fn every_form_of_a_selector_chooses_alike() {
    fn by(selector: impl IntoSelector) -> String {
        chosen(picker().device(selector))
    }
    let host = picker().device("host").decide().unwrap().chosen.unwrap();
    assert_eq!([by(Class::Cpu), by(Backend::Native), by(host.position), by(&host), by(Some(&host.id))], ["Host"; 5]);
    assert_eq!(by(None::<String>), "Card");
}

#[test]
fn a_malformed_selector_fails_whatever_uses_it() {
    const BAD: &str = "memory>=lots";
    let errors = [
        picker().device(BAD).decide().unwrap_err(),
        picker().need(BAD).open().unwrap_err(),
        picker().default_device(BAD).device("cpu").choices().unwrap_err(),
        picker().device_from(BAD, "--device").open_group().unwrap_err(),
        Kernel::builder("@compute @workgroup_size(1) fn main() {}").need(BAD).build().unwrap_err(),
        Picker::new(machine().fault(Fault::device_lost().on(BAD))).settings(Settings::default()).open().unwrap_err(),
    ];
    for error in &errors {
        assert!(error.kind() == ErrorKind::Input && error.to_string().contains("lots"), "{error}");
    }
    assert!(errors[3].to_string().starts_with("--device: "));
}

#[test]
fn buffers_add_up() {
    assert_eq!(chosen(picker().buffers([500, 500])), "Card");
    assert_eq!(chosen(picker().buffers([500, 500]).buffers([1])), "Host");
}
