//! The traits as another crate uses them: wrappers, new names, and platforms combined.

#[path = "common/wrapper.rs"]
mod wrapper;

use devpick::backend::{BackendInfo, Device, Drivers, Platform, Process};
use devpick::mock::{Call, MockDevice, gallery};
use devpick::{
    Auto, Backend, Class, Context, Descriptor, Inventory, Kernel, Mock, Native, Picker, Result, Selector, files,
};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use wrapper::Wrapped;

const HIP: Backend = Backend::new("hip");

fn wrap<P>(platform: P) -> Wrapped<P> {
    Wrapped::new(platform, |_| Ok(()))
}

fn picker<P: Platform>(platform: P) -> Picker<P> {
    Picker::new(platform).settings(Default::default())
}

fn chosen(machine: &Mock, selector: &str) -> Option<String> {
    picker(machine.clone()).device(selector).decide().unwrap().chosen.map(|device| device.position.to_string())
}

#[test]
fn a_wrapped_mock_decides_as_the_mock_does_and_is_never_tested() {
    for machine in gallery::all() {
        let mock = Mock::replay(machine.inventory.clone());
        assert_eq!(wrap(mock.clone()).inventory(), machine.inventory);
        for selector in ["auto", "native", "cpu"] {
            let wrapped = picker(wrap(mock.clone())).device(selector).survey().unwrap();
            assert_eq!(wrapped, picker(mock.clone()).device(selector).survey().unwrap(), "{}", machine.name);
        }
        assert_eq!(mock.calls(), []);
    }
}

#[test]
fn a_wrapped_native_backend_is_found_and_computes() {
    fn check(platform: impl Platform, selector: &str) {
        let context = picker(wrap(platform)).device(selector).open().unwrap();
        assert_eq!(context.device().backend, Backend::Native);
        let program = context.compile(&Kernel::wgsl(include_str!("../examples/scale.wgsl")).unwrap()).unwrap();
        let mut values = context.upload(&[1.0f32, 2.0]).unwrap();
        assert!(!program.time(2, (3.0f32, &mut values)).unwrap().is_zero());
        assert_eq!(values.to_vec().unwrap(), [3.0, 6.0]);
    }
    check(Native::new(), "auto");
    check(Native::new(), "native");
    check(Auto::new(), "native");
}

#[test]
fn the_provided_methods_clear_and_copy_more_than_they_hold_at_once() {
    let context = picker(wrap(Mock::new())).open().unwrap();
    let data = Vec::from_iter(0..251_u8).repeat(40_000);
    let (source, mut target) = (context.upload(&data).unwrap(), context.zeros(data.len() + 2).unwrap());
    target.copy_from(3, &source, 2..).unwrap();
    assert!(target.to_vec().unwrap() == [&[0; 3], &data[2..], &[0]].concat());
}

#[test]
fn a_new_backend_has_its_name_in_selectors() {
    let cards =
        [MockDevice::gpu("Chip One"), MockDevice::integrated("A").backend(HIP), MockDevice::cpu("B").backend(HIP)];
    let machine = Mock::with_devices(cards);
    for (selector, position) in
        [("auto", "opencl:0.0"), ("HIP", "hip:0"), ("hip:1", "hip:1"), ("hip:0.1", "hip:1"), ("!hip", "opencl:0.0")]
    {
        assert_eq!(chosen(&machine, selector).as_deref(), Some(position), "{selector}");
    }
    assert_eq!(chosen(&machine, "hip:2"), None);
    let typo = picker(machine).device("hpi").decide().unwrap();
    assert!(typo.notes.concat().contains("did you mean `hip`"), "{typo}");

    // Where no backend has the name, the word is a fragment as ever, and only the field is exact.
    let without = Mock::with_devices([MockDevice::gpu("Chip One")]);
    assert_eq!(chosen(&without, "hip").as_deref(), Some("opencl:0.0"));
    assert_eq!(chosen(&without, &Selector::from(HIP).to_string()), None);
}

#[test]
fn a_recording_with_unknown_backends_opens_whole() {
    let text = r#"{"format": 1,
        "platforms": [{"backend": "level-zero", "name": "L0", "devices":
            [{"position": "level-zero:1", "backend": "level-zero", "name": "Arc B580", "class": "discrete"}]}],
        "problems": [{"backend": "hip", "message": "no driver is installed"}]}"#;
    let inventory = files::read_inventory(text.as_bytes()).unwrap();
    assert_eq!(inventory.problems()[0].backend, HIP);
    assert_eq!(inventory.devices().map(|it| &it.id).collect::<Vec<_>>(), ["level-zero/arc-b580"]);
    assert_eq!(Inventory::from_json(&inventory.to_json()).unwrap(), inventory);
    let (replayed, decision) = picker(Mock::replay(inventory.clone())).survey().unwrap();
    assert_eq!((replayed, decision.device().unwrap().position), (inventory, "level-zero:1".parse().unwrap()));
}

#[test]
fn a_combined_platform_sends_each_device_to_its_own_backend() {
    let hip = Mock::with_devices([MockDevice::gpu("Imagined").backend(HIP)]);
    let platform = || Auto::new().with(hip.clone());
    let context = picker(platform()).device("hip; native").open().unwrap();
    assert_eq!(context.upload(&[7_u8]).unwrap().to_vec().unwrap(), [7]);
    assert_eq!(hip.calls()[..2], [Call::Open, Call::Allocate { bytes: 1 }]);
    let calls = hip.calls().len();
    let context = picker(platform()).device("native").open().unwrap();
    assert_eq!(context.upload(&[8_u8]).unwrap().to_vec().unwrap(), [8]);
    assert_eq!((context.device().class, hip.calls().len()), (Class::Cpu, calls));
}

#[test]
fn a_replaced_backend_is_listed_once_and_gets_no_worker() {
    let platform = Auto::new().with(Native::with_threads(5)).with(Mock::with_devices([]));
    let native: Vec<_> = platform.backends().into_iter().filter(|info| info.drivers == Drivers::None).collect();
    assert_eq!((native.len(), &native[0].process), (1, &Process::Caller));
    let threads = |device: &Descriptor| device.properties.number("threads");
    assert_eq!(platform.list(&[Backend::Native]).devices().map(threads).collect::<Vec<_>>(), [Some(5)]);
}

/// The native backend, with a device that never opens.
struct Failing;

impl Platform for Failing {
    type Device = <Native as Platform>::Device;

    fn backends(&self) -> Vec<BackendInfo> {
        Native::new().backends()
    }

    fn list(&self, backends: &[Backend]) -> Inventory {
        Native::new().list(backends)
    }

    fn device(&self, _: &Descriptor) -> Result<Self::Device> {
        Err(devpick::Error::new(devpick::ErrorKind::WrongAnswer, "injected"))
    }
}

#[test]
fn a_wrappers_failure_is_not_held_against_the_backend_inside() {
    let verdict = |decision: devpick::Decision| decision.devices[0].verdict;
    for _ in 0..2 {
        assert_eq!(verdict(picker(Failing).decide().unwrap()), devpick::Verdict::Broken);
        assert_eq!(verdict(picker(Native::new()).decide().unwrap()), devpick::Verdict::Chosen);
    }
}

#[test]
fn a_mocks_objects_may_cross_catch_unwind() {
    fn caught<T: UnwindSafe + RefUnwindSafe>(value: T) -> bool {
        std::panic::catch_unwind(move || drop(value)).is_ok()
    }
    let context = picker(Mock::new()).open().unwrap();
    let program = context.compile(&Kernel::wgsl("@compute @workgroup_size(1) fn idle() {}").unwrap()).unwrap();
    assert!(caught(context.zeros::<u8>(1).unwrap()) && caught(program) && caught(context));
}

#[test]
fn memory_whose_handle_was_given_out_never_becomes_another_buffers() {
    let (mock, device) = (Mock::new(), Mock::new().inventory().devices().next().unwrap().clone());
    let context = Context::<Mock>::from_backend(mock.device(&device).unwrap().open().unwrap(), device);
    let allocations = |is_exposed: bool| {
        let count = || mock.calls().iter().filter(|call| matches!(call, Call::Allocate { .. })).count();
        let (buffer, before) = (context.zeros::<u32>(9).unwrap(), count());
        assert!(!is_exposed || buffer.backend_memory().is_some());
        drop(buffer);
        context.zeros::<u32>(9).map(|_| count() - before).unwrap()
    };
    assert_eq!([allocations(false), allocations(true)], [0, 1]);
}

/// The time that is reported for a launch which takes at least `SLOW`, and what the device's clock said of it.
fn timed_by(clock: fn(Duration) -> Duration) -> (Duration, Duration) {
    let readings = Arc::new(Mutex::new(Vec::new()));
    let noted = Arc::clone(&readings);
    let platform = wrap(Native::new()).with_clock(move |elapsed| {
        let mut noted = noted.lock().unwrap();
        // The first is the test's. The host then waits for long, as it does when a driver compiles late.
        let extra = if noted.is_empty() { SLOW } else { Duration::ZERO };
        std::thread::sleep(10 * extra);
        noted.push(clock(elapsed + extra));
        noted[noted.len() - 1]
    });
    let device = platform.inventory().devices().next().unwrap().clone();
    let context = Context::<Wrapped<Native>>::from_backend(platform.device(&device).unwrap().open().unwrap(), device);
    let program = context.compile(&Kernel::wgsl(include_str!("../examples/scale.wgsl")).unwrap()).unwrap();
    let reported = program.time(2, (3.0f32, &mut context.upload(&[1.0f32, 2.0]).unwrap())).unwrap();
    (reported, readings.lock().unwrap()[0])
}

const SLOW: Duration = Duration::from_millis(5);

#[test]
fn a_devices_clock_is_believed_only_if_the_hosts_bears_it_out() {
    let (reported, said) = timed_by(|time| time);
    assert_eq!(reported, said);
    for clock in [|_| Duration::from_nanos(1), |time| time / 42, |time| time * 42] as [fn(Duration) -> Duration; 3] {
        let (reported, said) = timed_by(clock);
        assert!(reported != said && reported >= SLOW, "{reported:?}");
    }
}
