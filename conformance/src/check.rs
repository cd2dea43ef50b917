//! What every test uses: ways to stop, to compile and to compare.

use devpick::{Context, ErrorKind, Kernel, Platform, Program};
use std::fmt::{Debug, Display};

/// Why a test did not pass.
#[derive(Debug)]
pub enum Stop {
    /// It cannot run here, for this reason.
    Skip(String),
    /// It found this wrong.
    Fail(String),
}

/// What a test, or a step of one, comes to.
pub type Outcome<T = ()> = Result<T, Stop>;

impl From<devpick::Error> for Stop {
    fn from(error: devpick::Error) -> Self {
        Self::Fail(format!("{error:?}"))
    }
}

/// Compiles a kernel, or skips the test if the device lacks what that needs.
pub fn compile_kernel<P: Platform>(context: &Context<P>, kernel: &Kernel) -> Outcome<Program<P>> {
    match kernel.needs().shortfall(context.device()) {
        Some(shortfall) => Err(Stop::Skip(format!("{} {shortfall}", context.device()))),
        None => Ok(context.compile(kernel)?),
    }
}

/// Compiles one entry point, or skips the test if the device lacks what that needs.
pub fn compile<P: Platform>(context: &Context<P>, source: &str, entry: &str) -> Outcome<Program<P>> {
    compile_kernel(context, &Kernel::builder(source).entry(entry).build()?)
}

/// Fails with `complaint` unless `holds`.
pub fn ensure(holds: bool, complaint: impl Display) -> Outcome {
    if holds { Ok(()) } else { Err(Stop::Fail(complaint.to_string())) }
}

/// Fails with the first element that differs, and how many do.
pub fn same<T: PartialEq + Debug>(what: impl Display, found: &[T], expected: &[T]) -> Outcome {
    let len = expected.len();
    ensure(found.len() == len, format_args!("{what}: {} elements, expected {len}", found.len()))?;
    let wrong = || (0..len).filter(|&at| found[at] != expected[at]);
    let Some(at) = wrong().next() else { return Ok(()) };
    let (found, expected, count) = (&found[at], &expected[at], wrong().count());
    Err(Stop::Fail(format!("{what}: element {at} is {found:?}, expected {expected:?} ({count} of {len} differ)")))
}

/// Expects an argument error whose message has `mention` in it.
pub fn refused<T: Debug>(what: &str, result: devpick::Result<T>, mention: &str) -> Outcome {
    let right =
        matches!(&result, Err(error) if error.kind() == ErrorKind::Argument && error.to_string().contains(mention));
    ensure(right, format_args!("{what}: expected an argument error with {mention:?} in it, found {result:?}"))
}

/// Runs `work` on four threads at once, giving each its number.
pub fn on_threads(work: impl Fn(u32) -> Outcome + Sync) -> Outcome {
    std::thread::scope(|scope| {
        let work = &work;
        let threads = [0, 1, 2, 3].map(|number| scope.spawn(move || work(number)));
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// Well-mixed bits, the same on every run.
pub fn noise(seed: usize) -> u32 {
    let mix = |x: u64| (x ^ (x >> 29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mix(mix(seed as u64 + 1)) >> 32) as u32
}

pub fn noises(len: usize) -> Vec<u32> {
    (0..len).map(noise).collect()
}
