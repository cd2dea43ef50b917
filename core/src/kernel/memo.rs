//! Work that one crate keeps with a kernel, in a type that this crate does not know.

use std::{any::Any, fmt, panic::RefUnwindSafe, sync::Arc};

/// Only ever a shortcut: it is not compared, and is not sent to a worker.
#[derive(Clone, Default)]
#[doc(hidden)]
pub struct Memo(Option<Arc<dyn Any + Send + Sync + RefUnwindSafe>>);

impl Memo {
    /// Keeps `value`.
    pub fn new(value: impl Any + Send + Sync + RefUnwindSafe) -> Self {
        Self(Some(Arc::new(value)))
    }

    /// What was kept, if it is a `T`.
    pub fn get<T: Any>(&self) -> Option<&T> {
        (self.0.as_deref()? as &dyn Any).downcast_ref()
    }
}

impl PartialEq for Memo {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Memo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Memo")
    }
}
