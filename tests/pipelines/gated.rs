//! A mock whose fences are signaled when the test says so.

use crate::wrapper::Wrapped;
use devpick::{Mock, Result, backend::Fence};
use std::sync::{Arc, Mutex, OnceLock};

/// A fence, and in time its outcome.
#[derive(Clone, Default)]
struct Gate(Arc<OnceLock<Result<()>>>);

impl Fence for Gate {
    fn is_signaled(&self) -> bool {
        self.0.get().is_some()
    }

    fn wait(&self) -> Result<()> {
        self.0.wait().clone()
    }
}

/// The platform, and a function that gives the outcome of each fence, counted from zero.
pub fn gated(mock: Mock) -> (Wrapped<Mock>, impl Fn(usize, Result<()>) + Send) {
    let gates = Arc::new(Mutex::new(Vec::<Gate>::new()));
    let made = Arc::clone(&gates);
    let platform = Wrapped::new(mock, |_| Ok(()))
        .with_fences(move || Box::new(made.lock().unwrap().push_mut(Gate::default()).clone()));
    (platform, move |fence, outcome| gates.lock().unwrap()[fence].0.set(outcome).unwrap())
}
