//! What a context keeps from one call for the next.

use crate::{SCALE, open};
use devpick::{Kernel, Mock, mock::Call};

fn count(mock: &Mock, is_counted: fn(&Call) -> bool) -> usize {
    mock.calls().iter().filter(|call| is_counted(call)).count()
}

#[test]
fn a_cached_kernel_is_compiled_again_only_after_256_others() {
    let mock = Mock::new();
    let ((context, _), kernel) = (open(mock.clone()), Kernel::wgsl(SCALE).unwrap());
    let compiles_after = |others: usize| {
        let idle = Kernel::builder("@compute @workgroup_size(1) fn idle() {}");
        (0..others).for_each(|_| drop(context.compile_cached(&idle.clone().build().unwrap())));
        context.compile_cached(&kernel.clone()).unwrap();
        count(&mock, |call| matches!(call, Call::Compile { kernel } if kernel == "scale"))
    };
    assert_eq!([0, 0, 255, 2, 256].map(compiles_after), [2, 2, 2, 2, 3]);
}

#[test]
fn a_second_call_of_a_method_compiles_nothing() {
    let mock = Mock::new();
    let mut values = open(mock.clone()).0.upload(&[3u32, 1, 2]).unwrap();
    let mut compiles = || {
        values.sort().unwrap();
        assert_eq!(values.reduce(&devpick::Reduction::new("x * i", "a + b", 0u32)).unwrap(), 8);
        count(&mock, |call| matches!(call, Call::Compile { .. }))
    };
    assert_eq!(compiles(), compiles());
}

#[test]
fn a_recording_reuses_the_scratch_memory_that_it_has_dropped() {
    let mock = Mock::new();
    let (context, _) = open(mock.clone());
    let (mut first, mut second) = (context.upload(&[1u32; 100]).unwrap(), context.upload(&[2u32; 100]).unwrap());
    let swap = |_| {
        let (mut one, mut other) = (context.scratch(100)?, context.scratch(100)?);
        one.copy_from_slice(&first).and(other.copy_from_slice(&second))?;
        first.copy_from_slice(&other).and(second.copy_from_slice(&one))
    };
    context.record(|| (0..51).try_for_each(swap)).unwrap().run().unwrap();
    assert_eq!([first, second].map(|it| it.to_vec().unwrap()), [[2; 100], [1; 100]]);
    assert_eq!(count(&mock, |call| matches!(call, Call::Allocate { .. })), 4);
}

#[test]
fn scratch_memory_whose_handle_was_shown_is_not_reused() {
    let mock = Mock::new();
    let (context, _) = open(mock.clone());
    let show = |_| context.scratch::<u32>(100).map(|buffer| assert!(buffer.backend_memory().is_some()));
    context.record(|| (0..3).try_for_each(show)).unwrap();
    assert_eq!(count(&mock, |call| matches!(call, Call::Allocate { .. })), 3);
}

#[test]
fn a_method_refuses_a_slice_of_another_context_and_leaves_it_as_it_was() {
    let [ours, mut theirs] = [0u32, 7].map(|value| open(Mock::new()).0.upload(&[value]).unwrap());
    let errors =
        [theirs.compact(&ours).err(), ours.histogram_into(.., &mut theirs).err(), ours.min_into(&mut theirs).err()];
    for error in errors {
        assert!(error.unwrap().to_string().ends_with("belongs to another context"));
    }
    assert_eq!(theirs.to_vec().unwrap(), [7]);
}
