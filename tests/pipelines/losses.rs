use crate::{gated::gated, picker};
use devpick::mock::{Fault, MockDevice};
use devpick::{Backend, Error, ErrorKind, Mock, Platform, Uuid};

/// One card by two routes, and a processor.
fn machine() -> Mock {
    let card = MockDevice::gpu("Card").with(|device| device.uuid = Some(Uuid([1; 16])));
    Mock::with_devices([card.clone().backend(Backend::Cuda), card, MockDevice::cpu("Host")])
}

fn opened(platform: &(impl Platform + Clone), selector: &str) -> devpick::Result<String> {
    Ok(picker(platform.clone()).device(selector).open()?.device().to_string())
}

fn lose_the_best(mock: &Mock, fault: Fault) {
    let context = picker(mock.clone()).open().unwrap();
    mock.inject(fault);
    assert_eq!(context.finish().unwrap_err().kind(), ErrorKind::DeviceLost);
}

#[test]
fn opening_again_passes_over_every_route_to_a_card_that_is_gone() {
    let mock = machine();
    lose_the_best(&mock, Fault::device_lost().on("gpu"));
    assert_eq!([(); 2].map(|()| opened(&mock, "auto").unwrap()), ["Host (opencl:0.1)"; 2]);
    assert!(picker(mock.clone()).decide().unwrap().to_string().contains("lost earlier"));
    assert_eq!(opened(&mock, "gpu").unwrap_err().kind(), ErrorKind::DeviceLost);
    assert_eq!(picker(mock.clone()).open_group().unwrap().contexts().len(), 1);
    assert_eq!(opened(&machine(), "auto").unwrap(), "Card (cuda:0)", "another machine has lost nothing");
}

#[test]
fn another_route_that_works_is_taken() {
    let mock = machine();
    lose_the_best(&mock, Fault::device_lost().on("cuda"));
    assert_eq!(opened(&mock, "auto").unwrap(), "Card (opencl:0.0)");
}

#[test]
fn a_device_that_has_come_back_is_the_last_resort() {
    let (platform, signal) = gated(machine());
    let fence = picker(platform.clone()).open().unwrap().fence();
    signal(0, Err(Error::new(ErrorKind::DeviceLost, "it was reset")));
    fence.wait().unwrap_err();
    assert_eq!(["auto", "cuda"].map(|it| opened(&platform, it).unwrap()), ["Card (opencl:0.0)", "Card (cuda:0)"]);
}

#[derive(Debug, PartialEq)]
enum Failure {
    Device(Error),
    Own(&'static str),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Device(error)
    }
}

fn cause(failure: &Failure) -> Option<&Error> {
    if let Failure::Device(error) = failure { Some(error) } else { None }
}

#[test]
fn a_job_with_its_own_error_type_is_retried_only_for_the_devices_faults() {
    let (picker, mut tried) = (picker(machine().fault(Fault::out_of_memory().on("cuda"))), Vec::new());
    let job = |context: &devpick::Context<Mock>| -> Result<(), Failure> {
        tried.push(context.device().to_string());
        context.zeros::<u32>(1)?;
        Err(Failure::Own("it did not converge"))
    };
    assert_eq!(picker.try_run(job, cause).unwrap_err(), Failure::Own("it did not converge"));
    assert_eq!(tried, ["Card (cuda:0)", "Card (opencl:0.0)"]);
    let failure = picker.device("cuda").try_run(|context| Ok(context.zeros::<u32>(1).map(drop)?), cause).unwrap_err();
    assert_eq!(cause(&failure).map(Error::kind), Some(ErrorKind::OutOfMemory));
}
