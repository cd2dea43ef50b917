use super::*;
use crate::OpenCl;
use devpick_core::backend::{Device, Platform};

/// Only a card would stage its copies unasked.
#[test]
#[ignore = "needs an OpenCL device"]
fn staged_copies_keep_their_place_in_the_queue() {
    let inventory = OpenCl.inventory();
    let mut context = OpenCl.device(inventory.devices().next().expect("a device")).unwrap().open().unwrap();
    context.lanes.has_own_memory = true;
    let data = (1..=251).collect::<Vec<u8>>().repeat(300_000);
    let [first, second] = [(); 2].map(|()| context.allocate(data.len() + 3).unwrap());
    let part = |memory, offset| Binding::of_range(memory, offset, data.len());
    // SAFETY: nothing else has the memory.
    let early = unsafe {
        context.write(&first, 3, &data).unwrap();
        context.copy(part(&first, 3), part(&second, 1)).unwrap();
        let early = context.download(part(&first, 3)).unwrap();
        context.write(&first, 0, &data).unwrap();
        early
    };
    let [mut read, mut downloaded] = [(); 2].map(|()| vec![0; data.len()]);
    // SAFETY: as above.
    unsafe { context.read(&second, 1, &mut read) }.unwrap();
    early.wait().map(|()| early.copy_to(&mut downloaded)).unwrap();
    assert!(read == data && downloaded == data);
}

#[test]
#[ignore = "needs an OpenCL device"]
fn foreign_memory_and_stray_ranges_never_reach_the_driver() {
    let device = OpenCl.device(OpenCl.inventory().devices().next().expect("a device")).unwrap();
    let [context, other] = [(); 2].map(|()| device.open().unwrap());
    let [own, foreign] = [&context, &other].map(|context| context.allocate(8).unwrap());
    let [our_word, their_word] = [&own, &foreign].map(|memory| Binding::new(memory, 4));
    // SAFETY: nothing else has the memory.
    let outcomes = unsafe {
        [
            context.write(&foreign, 0, &[1]),
            context.read(&foreign, 0, &mut [0]),
            context.clear(their_word),
            context.copy(their_word, our_word),
            context.copy(our_word, their_word),
            context.write(&own, usize::MAX, &[1, 2]),
            context.read(&own, 8, &mut [0]),
            context.download(their_word).map(drop),
        ]
    };
    for outcome in outcomes {
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Argument);
    }
}

/// Only NVIDIA's driver would be given them so unasked.
#[test]
#[ignore = "needs an OpenCL device"]
fn packed_values_of_every_size_reach_the_kernel() {
    use devpick_core::{backend::Argument, kernel::Source};
    const SOURCE: &str = "enable f16;
            struct Given { half: f16, word: u32, last: f16 }
            @group(0) @binding(0) var<uniform> given: Given;
            @group(0) @binding(1) var<storage, read_write> values: array<u32>;
            @compute @workgroup_size(1) fn main() {
                values[0] = u32(given.half) + given.word + u32(given.last) + 1000u * arrayLength(&values);
            }";
    let mut context = OpenCl.device(OpenCl.inventory().devices().next().expect("a device")).unwrap().open().unwrap();
    context.compiler.driver.packs_values = true;
    let program = context.compile(&devpick_wgsl::check(Source::new(SOURCE)).unwrap()).unwrap();
    // 1, 20 and 2.
    let (memory, given) = (context.allocate(16).unwrap(), [0x3c00_u32, 20, 0x4000].map(u32::to_ne_bytes));
    for (offset, expected) in [(0, 4023_u32), (4, 3023)] {
        let range = Binding::of_range(&memory, offset, 16 - offset);
        let (arguments, mut found) = ([Argument::Value(given.as_flattened()), Argument::Buffer(range)], [0; 4]);
        // SAFETY: the arguments are those of the kernel.
        unsafe {
            context.launch(&program, Launch::new([1; 3], &arguments)).unwrap();
            context.read(&memory, offset, &mut found).unwrap();
        }
        assert_eq!(u32::from_ne_bytes(found), expected);
    }
}

#[test]
fn versions_are_read_or_unknown() {
    assert_eq!(version(Some("OpenCL 1.1 Mesa 22.3.6")), Some((1, 1)));
    assert_eq!(version(Some("OpenCL 3.0")), Some((3, 0)));
    assert_eq!(version(Some("3")), None);
}
