//! Remembering that a device is lost.

use crate::{Error, ErrorKind, Result};
use std::sync::OnceLock;

/// The first failure after which a context cannot be trusted, so that every later call repeats it.
///
/// Many drivers report a loss once, and then let a read succeed with garbage.
#[derive(Debug, Default)]
pub struct StickyError(OnceLock<Error>);

impl StickyError {
    /// Fails if an error is held.
    #[inline]
    pub fn check(&self) -> Result<()> {
        self.0.get().map_or(Ok(()), |error| Err(error.clone()))
    }

    /// Holds `error` unless there is an earlier one, and returns the one that is held.
    #[cold]
    pub fn set(&self, error: Error) -> Error {
        self.0.get_or_init(|| error).clone()
    }

    /// Runs `call` unless an error is held, and holds its error if that is [`ErrorKind::DeviceLost`].
    #[inline]
    pub fn guard<T>(&self, call: impl FnOnce() -> Result<T>) -> Result<T> {
        self.check()?;
        call().map_err(|error| if error.kind() == ErrorKind::DeviceLost { self.set(error) } else { error })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_loss_sticks_and_only_the_first() {
        let sticky = StickyError::default();
        let fail = |kind, message| sticky.guard::<()>(|| Err(Error::new(kind, message))).unwrap_err().to_string();
        assert_eq!(fail(ErrorKind::OutOfMemory, "full"), "full");
        assert_eq!(sticky.guard(|| Ok(1)), Ok(1));
        assert_eq!([fail(ErrorKind::DeviceLost, "gone"), fail(ErrorKind::DeviceLost, "again")], ["gone"; 2]);
        assert_eq!(sticky.guard::<()>(|| unreachable!()).unwrap_err().to_string(), "gone");
    }
}
