//! A job that moves on when a device fails it.

use devpick::health::Checkup;
use devpick::mock::{Fault, MockDevice};
use devpick::settings::Settings;
use devpick::{Context, ErrorKind, Kernel, Mock, Picker, Platform, Result, Verdict};

fn machine() -> Mock {
    Mock::with_devices([MockDevice::gpu("Big").f64(true), MockDevice::cpu("Host")]).kernel("idle", |_| Ok(()))
}

fn picker(mock: Mock) -> Picker<Mock> {
    Picker::new(mock).settings(Settings::default())
}

fn job(context: &Context<Mock>) -> Result<String> {
    context.zeros::<f32>(16)?;
    context.compile(&Kernel::wgsl("@compute @workgroup_size(1) fn idle() {}")?)?.launch(1, ())?;
    Ok(context.device().name.clone())
}

#[test]
fn each_kind_of_failure_moves_the_job_on_and_is_reported() {
    for fault in [Fault::open_failure(), Fault::build_failure("no"), Fault::out_of_memory(), Fault::device_lost()] {
        let (name, decision) = picker(machine().fault(fault.on("gpu"))).run(job).unwrap();
        assert_eq!((&*name, decision.devices[0].verdict), ("Host", Verdict::Broken), "{decision}");
    }
}

#[test]
fn a_demanded_device_is_never_replaced() {
    let mock = machine().fault(Fault::out_of_memory().on("gpu"));
    assert_eq!(picker(mock.clone()).device("big").run(job).unwrap_err().kind(), ErrorKind::OutOfMemory);
    assert_eq!(picker(mock).device("big; auto").run(job).unwrap().0, "Host");
}

#[test]
fn the_programs_own_mistake_is_not_retried() {
    let mut attempts = 0;
    let outcome = picker(machine()).run(|context| {
        attempts += 1;
        context.zeros::<f32>(1)?.write(5, &[1.0])
    });
    assert_eq!((outcome.unwrap_err().kind(), attempts), (ErrorKind::Argument, 1));
}

#[test]
fn recorded_verdicts_replay() {
    let mut inventory = machine().inventory();
    inventory.update(|device| device.health.double = device.class.is_gpu().then(|| Checkup::Failed("NaN".into())));
    let replay = || picker(Mock::replay(devpick::Inventory::from_json(&inventory.to_json()).unwrap()));
    assert_eq!(replay().decide().unwrap().chosen.unwrap().name, "Big");
    assert_eq!(replay().need("f64").decide().unwrap().chosen.unwrap().name, "Host");
}

#[test]
#[cfg(feature = "native")]
fn a_program_that_demands_isolation_never_runs_without_it() {
    let picker = Picker::new(devpick::Native::new()).settings(Settings::default());
    assert_eq!(picker.isolate().open().unwrap_err().kind(), ErrorKind::Input);
}
