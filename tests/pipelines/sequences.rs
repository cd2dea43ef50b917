use crate::open;
use devpick::mock::{Call, MockDevice};
use devpick::{Buffer, Mock, Sequence, Slice};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;

#[devpick::kernels("examples/scale.wgsl")]
mod gpu {}

#[test]
fn only_the_recording_thread_is_recorded() {
    let mock = Mock::new();
    let (context, scale) = open(mock.clone());
    let [mut ours, mut theirs] = [(); 2].map(|()| context.upload(&[1.0f32]).unwrap());
    let record = || {
        std::thread::scope(|scope| scope.spawn(|| scale.launch(1, (5.0f32, &mut theirs))).join().unwrap())?;
        scale.launch(1, (2.0f32, &mut ours))
    };
    let mut sequence = context.record(record).unwrap();
    assert_eq!(mock.calls().iter().filter(|call| matches!(call, Call::Launch { .. })).count(), 1);
    (0..2).for_each(|_| sequence.run().unwrap());
    assert_eq!([ours, theirs].map(|it| it.to_vec().unwrap()), [[4.0], [5.0]]);
}

#[test]
fn a_panic_ends_the_recording() {
    let (context, _) = open(Mock::new());
    assert!(catch_unwind(AssertUnwindSafe(|| context.record(|| panic!("the program's own")))).is_err());
    assert_eq!(context.upload(&[3u32]).unwrap().to_vec().unwrap(), [3]);
}

#[test]
fn a_buffer_that_is_made_while_recording_holds_zeros_until_the_run() {
    let ((context, _), mut made) = (open(Mock::new()), None);
    let mut sequence = context.record(|| context.upload(&[5u32, 6]).map(|buffer| made = Some(buffer))).unwrap();
    let made = made.unwrap();
    assert_eq!(made.to_vec().unwrap(), [0, 0]);
    sequence.run().unwrap();
    assert_eq!(made.to_vec().unwrap(), [5, 6]);
}

#[test]
fn another_thread_never_sees_half_of_a_run() {
    let (context, scale) = open(Mock::new());
    let mut values = context.upload(&[1.0f32; 64]).unwrap();
    let there_and_back = || [2.0f32, 0.5].into_iter().try_for_each(|factor| scale.launch(64, (factor, &mut values)));
    let mut sequence = context.record(there_and_back).unwrap();
    std::thread::scope(|scope| {
        let runs = scope.spawn(|| (0..200).try_for_each(|_| sequence.run()).unwrap());
        while !runs.is_finished() {
            assert_eq!(values.to_vec().unwrap(), [1.0; 64]);
        }
    });
}

#[test]
fn a_run_never_comes_between_the_copies_of_a_fill() {
    const LEN: usize = 1 << 18;
    let (context, _) = open(Mock::new());
    let mut values = context.zeros::<u32>(LEN).unwrap();
    let mut sequence = context.record(|| values.write(0, &[9])).unwrap();
    let is_over = std::sync::atomic::AtomicBool::new(false);
    let strays = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                sequence.run().unwrap()
            }
        });
        let mut strays = |_| values.fill(1).and_then(|()| values.slice(LEN / 2..=LEN / 2)?.to_vec());
        let found: Vec<_> = (0..300).map(&mut strays).filter(|found| *found != Ok(vec![1])).collect();
        is_over.store(true, Relaxed);
        found
    });
    assert_eq!(strays, []);
}

#[test]
fn a_run_never_comes_between_the_launches_of_an_algorithm() {
    type Words = Slice<u32, Mock>;
    type Algorithm = fn(&mut Words, &mut Words) -> devpick::Result<()>;
    let algorithms: [Algorithm; 6] = [
        |data, _| data.sort(),
        |data, other| data.cast_mut::<u64>()?.sort_with_values(&mut other.cast_mut::<u64>()?),
        |data, _| data.inclusive_scan(),
        |data, other| data.max_into(&mut other.slice_mut(..1)?),
        |data, other| data.histogram_into(0..4, other),
        |data, other| other.split_at_mut(3).and_then(|(mut kept, mut n)| data.compact_into(data, &mut kept, &mut n)),
    ];
    let (context, _) = open(Mock::with_devices([MockDevice::cpu("CPU")]));
    let state = |[data, other]: [&Buffer<u32, Mock>; 2]| [data, other].map(|it| it.to_vec().unwrap());
    for (index, algorithm) in algorithms.into_iter().enumerate() {
        let (mut data, mut other) = (context.upload(&[3u32, 0, 1, 2]).unwrap(), context.zeros(4).unwrap());
        // A run rotates both buffers by one element, so that four of them change nothing.
        let rotate = |buffer: &mut Buffer<u32, Mock>| {
            let first = buffer.slice(..1)?.to_buffer()?;
            buffer.copy_within(1.., 0).and(buffer.slice_mut(3..)?.copy_from_slice(&first))
        };
        let mut sequence = context.record(|| rotate(&mut data).and(rotate(&mut other))).unwrap();
        let mut reset_and = |work: &dyn Fn(&mut Sequence<Mock>, &mut Words, &mut Words)| {
            data.write(0, &[3, 0, 1, 2]).and(other.write(0, &[5, 6, 7, 8])).unwrap();
            work(&mut sequence, &mut data, &mut other);
            state([&data, &other])
        };
        // What four runs can leave, with the algorithm after any number of them.
        let possible = [0, 1, 2, 3].map(|before| {
            reset_and(&|sequence, data, other| {
                (0..before).try_for_each(|_| sequence.run()).and(algorithm(data, other)).unwrap();
                (before..4).try_for_each(|_| sequence.run()).unwrap();
            })
        });
        for _ in 0..10 {
            let found = reset_and(&|sequence, data, other| {
                std::thread::scope(|scope| {
                    let call = scope.spawn(|| algorithm(data, other).unwrap());
                    while !call.is_finished() {
                        (0..4).try_for_each(|_| sequence.run()).unwrap();
                    }
                })
            });
            assert!(possible.contains(&found), "algorithm {index} left {found:?}");
        }
    }
}

#[test]
fn generated_arguments_take_slices_and_are_recorded() {
    let (context, _) = open(Mock::new());
    let (scale, mut values) = (gpu::compile(&context).unwrap().scale, context.upload(&[1.0f32; 4]).unwrap());
    let middle = || scale.launch(4, gpu::Scale { factor: 3.0, values: &mut *values.slice_mut(1..3)? });
    context.record(middle).unwrap().run().unwrap();
    let (mut front, _) = values.split_at_mut(2).unwrap();
    scale.launch(4, gpu::Scale { factor: 2.0, values: &mut front }).unwrap();
    assert_eq!(values.to_vec().unwrap(), [2.0, 6.0, 3.0, 1.0]);
}
