//! The mock is the device that it plays, and fails as that would.

use crate::{kernel, run_on};
use devpick::mock::{Fault, MockDevice, gallery};
use devpick::{Backend, Context, ErrorKind, Kernel, Mock, Picker, Platform, Result, Verdict, files};
use std::time::Duration;

const RADEON: &str = "
    Number of platforms      1
    Platform Name            AMD Accelerated Parallel Processing
    Number of devices        1
    Device Name              gfx906
    Device Type              GPU
    Max work group size      256
    Wavefront width (AMD)    64
";

fn radeon() -> Mock {
    Mock::replay(files::read_inventory(RADEON.as_bytes()).unwrap())
}

fn picker<P: Platform>(platform: P) -> Picker<P> {
    Picker::new(platform).settings(Default::default())
}

#[test]
fn a_kernel_that_assumes_32_lanes_fails_on_a_card_of_64() {
    let body = "let sum = subgroupAdd(1u);
        if lane % 32 == 0 { atomicAdd(&tally, sum); }
        workgroupBarrier();
        data[id.x] = atomicLoad(&tally);";
    assert_eq!(run_on(gallery::h200().mock(), body).unwrap(), [64; 128]);
    assert_eq!(run_on(radeon(), body).unwrap(), [128; 128]);
}

#[test]
fn ballots_and_ids_follow_the_size() {
    let source = "@group(0) @binding(0) var<storage, read_write> data: array<vec4u>;
        @compute @workgroup_size(200) fn main(
            @builtin(local_invocation_index) i: u32, @builtin(subgroup_id) id: u32, @builtin(num_subgroups) count: u32,
            @builtin(subgroup_size) size: u32, @builtin(subgroup_invocation_id) lane: u32,
        ) {
            let ballot = subgroupBallot(lane % 3 == 1);
            if i == 0 { data[0] = ballot; }
            if i == 199 { data[1] = vec4(id, count, size, lane); }
        }";
    for size in [4, 8, 32, 64, 128] {
        let context = crate::open(Mock::with_devices([MockDevice::gpu("Card").subgroup_size(size)]));
        let mut data = context.zeros::<[u32; 4]>(2).unwrap();
        context.compile(&Kernel::wgsl(source).unwrap()).unwrap().launch(200, &mut data).unwrap();
        let votes: u128 = (0..size).filter(|lane| lane % 3 == 1).map(|lane| 1 << lane).sum();
        let ids = [199 / size, 200u32.div_ceil(size), size, 199 % size];
        let expected = [[0, 32, 64, 96].map(|shift| (votes >> shift) as u32), ids];
        assert_eq!(data.to_vec().unwrap(), expected, "{size}");
    }
}

#[test]
fn a_recording_from_before_the_field_has_a_subgroup_size() {
    let inventory = files::read_inventory(&include_bytes!("../inventories/h200-three-routes.json")[..]).unwrap();
    let cards = inventory.devices().filter(|device| device.class.is_gpu());
    assert_eq!(Vec::from_iter(cards.map(|device| device.subgroup_size)), [Some(32); 3]);
}

#[test]
fn a_dump_gets_the_cpu_that_a_real_program_would_fall_back_to() {
    let large = Kernel::wgsl("@compute @workgroup_size(512) fn main() {}").unwrap();
    assert_eq!(picker(radeon()).kernel(&large).open().unwrap_err().kind(), ErrorKind::NoDevice);
    let machine = radeon().with_cpu().with_cpu();
    assert_eq!(picker(machine.clone()).kernel(&large).open().unwrap().device().backend, Backend::Native);
    assert_eq!(picker(machine.clone()).open().unwrap().device().name, "gfx906");
    assert_eq!(machine.inventory().devices().count(), 2);

    let beside_pocl = gallery::h200().mock().with_cpu().inventory();
    let name = |position: &str| &beside_pocl.device(position.parse().unwrap()).unwrap().name;
    assert_eq!(name("native:0"), name("opencl:0.0"));
}

fn count_up(context: &Context<Mock>) -> Result<Vec<u32>> {
    let mut data = context.zeros(64)?;
    let program = context.compile(&kernel("data[id.x] += 1;"))?;
    (0..3).try_for_each(|_| program.launch(64, &mut data))?;
    data.to_vec()
}

#[test]
fn a_failure_on_the_device_comes_at_the_next_wait_and_stays() {
    for (fault, kind) in [
        (Fault::crash(), ErrorKind::Crashed),
        (Fault::timeout(), ErrorKind::Timeout),
        (Fault::device_lost(), ErrorKind::DeviceLost),
    ] {
        let mock = Mock::new();
        let context = picker(mock.clone()).open().unwrap();
        let (program, mut data) = (context.compile(&kernel("")).unwrap(), context.zeros::<u32>(1).unwrap());
        mock.inject(fault.once());
        assert_eq!([program.launch(1, &mut data), program.launch(1, &mut data)], [Ok(()), Ok(())]);
        assert_eq!(data.to_vec().unwrap_err().kind(), kind);
        assert_eq!(program.launch(1, &mut data).unwrap_err().kind(), kind);
        assert_eq!(count_up(&picker(mock).open().unwrap()).unwrap(), [3; 64]);
    }
}

#[test]
fn a_picker_that_isolates_and_limits_falls_back_unchanged() {
    for fault in [Fault::crash(), Fault::timeout()] {
        let mock = radeon().with_cpu().fault(fault.on("gpu").at_call(2));
        let guarded = picker(mock.clone()).isolate().launch_limit(Duration::from_secs(5));
        let (data, decision) = guarded.run(count_up).unwrap();
        assert_eq!((data, decision.devices[0].verdict), (vec![3; 64], Verdict::Broken));
        mock.assert_faults_used();
    }
}

#[test]
fn a_bug_in_the_kernel_is_not_tried_on_the_next_device() {
    let mut attempts = 0;
    let outcome = picker(radeon().with_cpu()).run(|context| {
        attempts += 1;
        context.compile(&kernel("data[lane] = 1;"))?.launch(1, &mut context.zeros::<u32>(1)?)?;
        context.finish()
    });
    assert_eq!((outcome.unwrap_err().kind(), attempts), (ErrorKind::Check, 1));
}

#[test]
fn a_closure_overrides_the_kernel_and_its_checks() {
    let mock = Mock::new().kernel("main", |launch| launch.output::<u32>("data").map(|mut data| data.fill(9)));
    assert_eq!(run_on(mock, "data[id.x + 500] = 1;").unwrap(), [9; 128]);
}
