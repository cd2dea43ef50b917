use crate::{gated::gated, open};
use devpick::mock::Fault;
use devpick::{Error, ErrorKind, Mock};
use std::pin::Pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Wake, Waker};
use std::time::Duration;

/// Says which task was woken.
struct Bell(mpsc::Sender<usize>, usize);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        _ = self.0.send(self.1);
    }
}

#[test]
fn a_task_is_woken_by_its_own_fence_whatever_is_awaited_beside_it() {
    let ((platform, signal), (sender, woken)) = (gated(Mock::new()), mpsc::channel());
    let (context, _) = open(platform);
    let mut fences = [context.fence(), context.fence()];
    // The later is awaited first, and the earlier moves to another task.
    for (fence, task) in [(1, 1), (0, 7), (0, 0)] {
        let waker = Waker::from(Arc::new(Bell(sender.clone(), task)));
        assert!(Pin::new(&mut fences[fence]).poll(&mut Context::from_waker(&waker)).is_pending());
    }
    for (index, fence) in fences.into_iter().enumerate() {
        assert!(!fence.is_ready());
        signal(index, Ok(()));
        assert_eq!(woken.recv_timeout(Duration::from_secs(60)), Ok(index));
        assert_eq!(pollster::block_on(fence), Ok(()));
    }
}

#[test]
fn one_thread_of_tokio_runs_other_tasks_while_it_awaits() {
    let (platform, signal) = gated(Mock::new());
    let (context, _) = open(platform);
    let values = context.upload(&[4u32]).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let waiter = runtime.spawn(async move { context.fence().await.and(values.download().await) });
    // It runs second, and only if the first has let go of the thread.
    runtime.spawn(async move { signal(0, Ok(())) });
    assert_eq!(runtime.block_on(waiter).unwrap(), Ok(vec![4]));
}

#[test]
fn the_failure_of_a_dropped_future_goes_to_the_next_wait_once() {
    let (platform, signal) = gated(Mock::new());
    let (context, _) = open(platform);
    let mut fence = context.fence();
    assert!(Pin::new(&mut fence).poll(&mut Context::from_waker(Waker::noop())).is_pending());
    drop(fence);
    let failure = Error::new(ErrorKind::Driver, "it was told only once");
    signal(0, Err(failure.clone()));
    assert_eq!([context.finish(), context.finish()], [Err(failure), Ok(())]);
}

#[test]
fn a_future_reports_what_became_of_the_work_before_it_and_not_after() {
    let mock = Mock::new();
    let (context, scale) = open(mock.clone());
    let mut values = context.upload(&[1.0f32]).unwrap();
    let before = values.download();
    mock.inject(Fault::crash());
    scale.launch(1, (2.0f32, &mut values)).unwrap();
    let (download, fence) = (values.download(), context.fence());
    assert_eq!(before.wait(), Ok(vec![1.0]));
    assert_eq!(
        [download.wait().map(drop), pollster::block_on(fence)].map(|it| it.unwrap_err().kind()),
        [ErrorKind::Crashed; 2]
    );
}

#[test]
fn a_finding_is_not_lost_with_the_download_that_would_have_told_it() {
    const STRAY: &str = "@group(0) @binding(0) var<storage, read_write> values: array<u32>;
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) at: u32) { values[at] = 1u; }";
    let (context, _) = open(Mock::new());
    let mut values = context.zeros::<u32>(8).unwrap();
    let program = context.compile(&devpick::Kernel::wgsl(STRAY).unwrap()).unwrap();
    // The buffer has room, and the slice does not.
    program.launch(4, values.slice_mut(2..5).unwrap()).unwrap();
    drop(values.download());
    assert_eq!(values.to_vec().unwrap_err().kind(), ErrorKind::Check);
    assert_eq!(values.to_vec().unwrap(), [0, 0, 1, 1, 1, 0, 0, 0]);
}

#[test]
fn a_wait_reports_the_failure_that_an_earlier_future_holds_and_not_a_later_ones() {
    let (platform, signal) = gated(Mock::new());
    let ((context, _), failure) = (open(platform), Error::new(ErrorKind::Driver, "it was told only once"));
    let [first, failed, third, unfinished] = [(); 4].map(|()| context.fence());
    drop(unfinished);
    [Ok(()), Err(failure.clone()), Ok(())].into_iter().enumerate().for_each(|(fence, outcome)| signal(fence, outcome));
    assert_eq!([first, third, failed].map(|fence| fence.wait()), [Ok(()), Err(failure.clone()), Err(failure)]);
    signal(3, Ok(()));
    assert_eq!(context.finish(), Ok(()));
}
