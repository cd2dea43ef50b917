//! What only the native backend promises. The conformance suite covers the rest.

use devpick::{Class, Context, ErrorKind, Kernel, Native, Picker, Platform, backend::Drivers};
use devpick_host::lock;
use std::sync::Mutex;

/// One test measures the whole process's memory, so they take turns.
static ALONE: Mutex<()> = Mutex::new(());

fn open(native: Native) -> Context<Native> {
    Picker::new(native).device("native").open().unwrap()
}

fn scale() -> Kernel {
    Kernel::wgsl(include_str!("../examples/scale.wgsl")).unwrap()
}

#[test]
fn the_device_is_the_same_with_any_thread_count() {
    let _alone = lock(&ALONE);
    let inventory = Native::new().inventory();
    assert_eq!(Vec::from_iter(Native::new().backends().iter().map(|info| info.drivers)), [Drivers::None]);
    let device = inventory.devices().next().unwrap();
    let cores = std::thread::available_parallelism().unwrap().get() as u32;
    assert_eq!((device.position.to_string().as_str(), device.class), ("native:0", Class::Cpu));
    assert_eq!((device.compute_units, device.properties.number("threads")), (Some(cores), Some(cores.into())));
    for (asked, given) in [(3, 3), (usize::MAX, 1024)] {
        let inventory = Native::with_threads(asked).inventory();
        let other = inventory.devices().next().unwrap();
        assert_eq!((&other.id, other.properties.number("threads")), (&device.id, Some(given)));
    }
}

#[test]
fn any_thread_count_gives_the_same_result() {
    let _alone = lock(&ALONE);
    let data: Vec<f32> = (0..600_001).map(|index| index as f32).collect();
    for threads in [1, 2, 5] {
        let context = open(Native::with_threads(threads));
        let (program, mut values) = (context.compile(&scale()).unwrap(), context.upload(&data).unwrap());
        (0..3).for_each(|_| program.launch(data.len(), (2.0f32, &mut values)).unwrap());
        assert!(values.to_vec().unwrap().into_iter().eq(data.iter().map(|value| value * 8.0)), "{threads} threads");
    }
}

#[test]
fn more_than_the_machine_has_is_refused_and_the_device_still_works() {
    let _alone = lock(&ALONE);
    let context = open(Native::new());
    let all = Native::new().inventory().devices().next().unwrap().global_memory_bytes.unwrap() as usize;
    let held = context.upload(&[7u8; 4096]).unwrap();
    for bytes in [all, all * 1000] {
        assert_eq!(context.zeros::<u8>(bytes).err().map(|error| error.kind()), Some(ErrorKind::OutOfMemory));
    }
    assert_eq!(held.to_vec().unwrap(), [7; 4096]);
    assert_eq!(context.zeros::<u8>(3).unwrap().to_vec().unwrap(), [0; 3]);
}

#[cfg(target_os = "linux")]
#[test]
fn code_and_buffers_are_freed() {
    const ROUNDS: usize = 200;
    let _alone = lock(&ALONE);
    // Code is the only executable memory that has no file behind it.
    let code_bytes = || -> usize {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let size = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [range, access, _, _, _] if access.contains('x') => {
                let (start, end) = range.split_once('-').unwrap();
                usize::from_str_radix(end, 16).unwrap() - usize::from_str_radix(start, 16).unwrap()
            }
            _ => 0,
        };
        maps.lines().map(size).sum()
    };
    let resident_kib = || -> usize {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let line = status.lines().find(|line| line.starts_with("VmRSS:")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    };
    let context = open(Native::with_threads(2));
    let round = || (context.compile(&scale()).unwrap(), [1 << 20, 2 << 20].map(|n| context.zeros::<u8>(n).unwrap()));
    let (code_before, first) = (code_bytes(), round());
    assert!(code_bytes() > code_before, "the measure does not see a live program");
    drop(first);
    let resident_before = resident_kib();
    (0..ROUNDS).for_each(|_| drop(round()));
    assert_eq!(code_bytes(), code_before);
    assert!(resident_kib() < resident_before + ROUNDS * 1024 / 4);
}

#[test]
fn a_lone_invocation_finds_elements_whose_indices_have_wrapped() {
    let _alone = lock(&ALONE);
    let source = "@group(0) @binding(0) var<uniform> first: u32;
        @group(0) @binding(1) var<storage, read_write> values: array<u32>;
        @compute @workgroup_size(1) fn main() { for (var at = 0u; at < 6u; at++) { values[first + at] += at; } }";
    let context = open(Native::new());
    let program = context.compile(&Kernel::wgsl(source).unwrap()).unwrap();
    for (first, expected) in [(1u32, [0, 0, 1, 2]), (!1, [2, 3, 4, 5]), (i32::MAX as u32, [0; 4]), (1 << 31, [0; 4])] {
        let mut values = context.zeros::<u32>(4).unwrap();
        program.launch(1, (first, &mut values)).unwrap();
        assert_eq!(values.to_vec().unwrap(), expected, "from {first}");
    }
}
