use crate::{kernel::Finding, text};
use serde::{Deserialize, Serialize};
use std::fmt;

/// The result of anything in devpick that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in the same terms on every backend.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// No device satisfies both the selector and the kernel's needs.
    NoDevice,
    /// A selector, setting or file is malformed, or a file cannot be read or written.
    Input,
    /// The kernel's source is invalid or uses something unsupported.
    Kernel,
    /// An argument, range or grid does not suit the kernel or the buffer.
    Argument,
    /// The work is valid, but exceeds what this device can do.
    Limit,
    /// The driver's compiler refused the kernel: see [`Error::build_log`].
    Build,
    /// The device or the host ran out of memory. The device still works.
    OutOfMemory,
    /// The device is gone, and its buffers with it.
    DeviceLost,
    /// A worker process died, or broke its protocol.
    Crashed,
    /// A driver or a kernel did not finish in time, and its worker process was ended.
    Timeout,
    /// A device computed something else than it should have.
    WrongAnswer,
    /// The program called the work off.
    Cancelled,
    /// Any other failure that a driver reports.
    Driver,
    /// A launch was checked, and its kernel has a bug: see [`Error::findings`].
    Check,
}

impl ErrorKind {
    /// Whether the same work might succeed on another device.
    pub fn is_device_fault(self) -> bool {
        !matches!(self, Self::NoDevice | Self::Input | Self::Kernel | Self::Argument | Self::Cancelled | Self::Check)
    }
}

/// A failure, with the driver's own code and build log where there are any.
#[derive(Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{}{}", .0.message, .0.build_log.as_ref().map(|log| format!("\n{log}")).unwrap_or_default())]
pub struct Error(Box<Details>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Details {
    kind: ErrorKind,
    message: String,
    driver_code: Option<i32>,
    build_log: Option<String>,
    #[serde(default)]
    findings: Vec<Finding>,
    #[serde(default)]
    is_external: bool,
}

impl Error {
    /// An error of this kind. Control characters in the message are made harmless.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        let message = text::message(&message.to_string());
        let findings = Vec::new();
        Self(Box::new(Details { kind, message, driver_code: None, build_log: None, findings, is_external: false }))
    }

    /// Attaches the code that the driver returned.
    #[must_use]
    pub fn with_driver_code(mut self, code: i32) -> Self {
        self.0.driver_code = Some(code);
        self
    }

    /// Attaches what the driver's compiler printed.
    #[must_use]
    pub fn with_build_log(mut self, log: &str) -> Self {
        self.0.build_log = Some(text::printable(log.trim_end_matches('\0').trim()));
        self
    }

    /// Attaches the bugs that the message describes.
    #[must_use]
    pub fn with_findings(mut self, findings: Vec<Finding>) -> Self {
        self.0.findings = findings;
        self
    }

    /// Makes it [external](Error::is_external).
    #[must_use]
    pub fn external(mut self) -> Self {
        self.0.is_external = true;
        self
    }

    /// Puts `subject: ` before the message.
    #[must_use]
    pub fn about(mut self, subject: impl fmt::Display) -> Self {
        self.0.message = text::message(&format!("{subject}: {}", self.0.message));
        self
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Whether its cause lies outside the driver and the kernel, as when the process has run out of descriptors or
    /// somebody has killed its worker. Such a failure is held against neither.
    pub fn is_external(&self) -> bool {
        self.0.is_external
    }

    /// The code that the driver returned, such as -4 for `CL_MEM_OBJECT_ALLOCATION_FAILURE`.
    pub fn driver_code(&self) -> Option<i32> {
        self.0.driver_code
    }

    /// What the driver's compiler printed.
    pub fn build_log(&self) -> Option<&str> {
        self.0.build_log.as_deref()
    }

    /// The bugs that were found in a kernel, in the order that they first happened.
    pub fn findings(&self) -> &[Finding] {
        &self.0.findings
    }
}

// `unwrap` and `fn main() -> Result` print this form, and a table of devices is unreadable when escaped.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

/// Returns an [`Error`] of the named [`ErrorKind`] with a formatted message.
#[doc(hidden)]
#[macro_export]
macro_rules! fail {
    ($kind:ident, $($message:tt)*) => {
        return Err($crate::Error::new($crate::ErrorKind::$kind, format_args!($($message)*)))
    };
}
