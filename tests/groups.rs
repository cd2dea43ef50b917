//! Groups, on scripted devices and on lavapipe.

use devpick::mock::{Call, Fault, MockDevice};
use devpick::settings::Settings;
use devpick::{Backend, Class, ErrorKind, Group, Job, Kernel, Mock, Picker, Platform, Uuid};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

const SOURCE: &str = "
@group(0) @binding(0) var<uniform> piece: vec2u;
@group(0) @binding(1) var<storage, read> factor: array<u32>;
@group(0) @binding(2) var<storage, read> pairs: array<u32>;
@group(0) @binding(3) var<storage, read_write> values: array<u32>;
@group(0) @binding(4) var<storage, read_write> places: array<u32>;
@compute @workgroup_size(64)
fn mingle(@builtin(global_invocation_id) id: vec3u) {
    if id.x < piece.y {
        values[id.x] = values[id.x] * factor[0] + pairs[2 * id.x + 1];
        places[id.x] += piece.x + id.x;
    }
}";
const ITEM_BYTES: u64 = 16;

fn machine(devices: impl IntoIterator<Item = MockDevice>) -> Mock {
    Mock::with_devices(devices).kernel("mingle", |launch| {
        let [first, count]: [u32; 2] = launch.uniform("piece")?;
        let (factor, pairs) = (launch.input::<u32>("factor")?, launch.input::<u32>("pairs")?);
        let (mut values, mut places) = (launch.output::<u32>("values")?, launch.output::<u32>("places")?);
        for index in 0..count as usize {
            values[index] = values[index] * factor[0] + pairs[2 * index + 1];
            places[index] += first + index as u32;
        }
        Ok(())
    })
}

fn picker<P: Platform>(platform: P) -> Picker<P> {
    Picker::new(platform).settings(Settings::default())
}

/// Runs the kernel, checks every result, and returns the items that each device did.
fn mingle<P: Platform>(group: &Group<P>, items: u32, adjust: impl FnOnce(Job) -> Job) -> devpick::Result<Vec<usize>> {
    let (kernel, pairs) = (Kernel::wgsl(SOURCE)?, (0..2 * items).collect::<Vec<_>>());
    let (mut values, mut places) = ((0..items).collect::<Vec<_>>(), vec![7u32; items as usize]);
    let job = Job::new(&kernel, items as usize).piece().shared(&[3u32]).input(&pairs);
    let report = group.run(adjust(job.in_place(&mut values).output(&mut places)))?;
    assert!(values.into_iter().eq((0..items).map(|item| 5 * item + 1)));
    assert!(places.into_iter().eq(0..items));
    Ok(report.iter().map(|each| each.items).collect())
}

#[test]
fn a_job_ten_times_the_budget_streams_within_it() {
    static LARGEST: AtomicUsize = AtomicUsize::new(0);
    const BUDGET: u64 = 64 << 10;
    let (group, mut before) = (picker(machine([MockDevice::gpu("A").memory(BUDGET)])).open_group().unwrap(), 0);
    let note = move |done| _ = LARGEST.fetch_max(done - std::mem::replace(&mut before, done), Relaxed);
    mingle(&group, (10 * BUDGET / ITEM_BYTES) as u32 + 1, |job| job.budget(BUDGET / 2).on_progress(note)).unwrap();
    assert!((1..BUDGET / 2).contains(&(LARGEST.load(Relaxed) as u64 * ITEM_BYTES)));
}

#[test]
fn pieces_shrink_when_something_else_holds_the_memory() {
    let group = picker(machine([MockDevice::gpu("A").memory(1 << 20)])).open_group().unwrap();
    let _held = group.contexts()[0].zeros::<u8>((1 << 20) - 3000).unwrap();
    assert_eq!(mingle(&group, 10_000, |job| job).unwrap(), [10_000]);
}

#[test]
fn a_device_lost_at_any_call_changes_nothing() {
    for call in 1..30 {
        let mock = machine([MockDevice::gpu("Doomed"), MockDevice::cpu("Steady")]);
        let group = picker(mock.clone()).open_group().unwrap();
        mock.inject(Fault::device_lost().at_call(call).on("gpu"));
        // The other device may happen to finish before the fault strikes.
        while !mock.unused_faults().is_empty() {
            assert_eq!(mingle(&group, 20_000, |job| job.budget(4096)).unwrap().iter().sum::<usize>(), 20_000);
        }
    }
}

#[test]
fn losing_every_device_is_an_error() {
    let mock = machine([MockDevice::gpu("A")]);
    let group = picker(mock.clone()).open_group().unwrap();
    mock.inject(Fault::device_lost().at_call(12));
    assert_eq!(mingle(&group, 20_000, |job| job).unwrap_err().kind(), ErrorKind::DeviceLost);
}

#[test]
fn cancelling_stops_the_job() {
    static CANCEL: AtomicBool = AtomicBool::new(false);
    let group = picker(machine([MockDevice::gpu("A"), MockDevice::gpu("B")])).open_group().unwrap();
    let error = mingle(&group, 20_000, |job| job.cancel_on(&CANCEL).on_progress(|_| CANCEL.store(true, Relaxed)));
    assert_eq!(error.unwrap_err().kind(), ErrorKind::Cancelled);
    assert!(!ErrorKind::Cancelled.is_device_fault());
}

#[test]
fn each_card_is_used_once_by_a_route_that_opens() {
    let card = MockDevice::gpu("Card").with(|device| device.uuid = Some(Uuid([1; 16])));
    let others = [MockDevice::cpu("Host"), MockDevice::new("Emulator", Class::Software)];
    let mock = machine([card.clone().backend(Backend::Cuda), card].into_iter().chain(others));
    let members = || {
        let group = picker(mock.clone()).open_group().unwrap();
        group.contexts().iter().map(|context| context.device().to_string()).collect::<Vec<_>>()
    };
    assert_eq!(members(), ["Card (cuda:0)", "Host (opencl:0.1)"]);
    for routes in [["cuda", "opencl,gpu"], ["cuda", "cuda"]] {
        let contexts = routes.map(|route| picker(mock.clone()).device(route).open().unwrap());
        assert_eq!(Group::new(contexts).unwrap_err().kind(), ErrorKind::Argument);
    }
    mock.inject(Fault::open_failure().on("cuda"));
    assert_eq!(members(), ["Card (opencl:0.0)", "Host (opencl:0.1)"]);
}

#[test]
fn slices_that_do_not_suit_the_items_are_refused() {
    let (kernel, group) =
        (Kernel::wgsl(SOURCE).unwrap(), picker(machine([MockDevice::gpu("A")])).open_group().unwrap());
    let (mut values, mut places) = ([0u32; 4], [0u32; 4]);
    let job = Job::new(&kernel, 4).piece().shared(&[3u32]).input(&[0u32; 7]).in_place(&mut values).output(&mut places);
    assert!(group.run(job).unwrap_err().to_string().contains("7 elements"));
    assert_eq!(mingle(&group, 0, |job| job).unwrap(), [0]);
}

fn count(mock: &Mock, is_counted: impl Fn(&Call) -> bool) -> usize {
    mock.calls().iter().filter(|call| is_counted(call)).count()
}

#[test]
fn a_kernel_is_compiled_once_and_a_job_allocates_no_more_than_its_budget() {
    const BUDGET: u64 = 64 << 10;
    let mock = machine([MockDevice::gpu("A")]);
    let group = picker(mock.clone()).open_group().unwrap();
    mingle(&group, 100_000, |job| job.budget(BUDGET)).unwrap();
    let allocated = mock.calls().into_iter().map(|call| if let Call::Allocate { bytes } = call { bytes } else { 0 });
    assert!((1..=BUDGET).contains(&(allocated.sum::<usize>() as u64)));
    mingle(&group, 100, |job| job).unwrap();
    assert_eq!(count(&mock, |call| matches!(call, Call::Compile { .. })), 1);
}

#[test]
fn a_few_large_items_need_room_for_no_whole_workgroup() {
    let kernel = Kernel::wgsl(include_str!("../examples/scale.wgsl")).unwrap();
    let group = picker(Mock::with_devices([MockDevice::gpu("A").memory(1 << 20)])).open_group().unwrap();
    let mut values = vec![1.0f32; 3 * 10_000];
    let shares = group.run(Job::new(&kernel, 3).uniform(2.0f32).in_place(&mut values)).unwrap();
    assert_eq!((shares[0].items, values[2]), (3, 2.0));
}

#[test]
fn items_of_very_many_invocations_still_come_in_whole_workgroups() {
    let group = picker(machine([MockDevice::gpu("A")])).open_group().unwrap();
    assert_eq!(mingle(&group, 100, |job| job.invocations_per_item(40_000_001)).unwrap(), [100]);
}

#[cfg(feature = "native")]
#[test]
fn the_cpu_works_on_the_callers_memory_and_so_needs_no_budget() {
    let group = picker(devpick::Native::new()).open_group().unwrap();
    assert_eq!(mingle(&group, 100_000, |job| job.budget(1)).unwrap(), [100_000]);
}

#[cfg(feature = "wgpu")]
#[test]
#[ignore = "needs lavapipe"]
fn a_job_larger_than_a_binding_runs_on_lavapipe() {
    let group = picker(devpick::Wgpu::new()).device("llvmpipe").open_group().unwrap();
    let binding = group.contexts()[0].device().limits.binding_bytes.unwrap();
    mingle(&group, (binding / 8) as u32 + 1001, |job| job).unwrap();
}
