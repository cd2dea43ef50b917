//! What a test has scripted, and what has happened so far.

use crate::MockLaunch;
use devpick_core::{Descriptor, Error, ErrorKind, IntoSelector, Result, Selector};
use std::sync::{Arc, atomic::AtomicU64};
use std::{collections::HashMap, fmt};

/// One call that reached a device. Offsets and sizes are in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields' names say it all")]
pub enum Call {
    /// The device was opened.
    Open,
    /// A buffer was made.
    Allocate { bytes: usize },
    /// A buffer was zeroed.
    Clear { bytes: usize },
    /// A copy from the host.
    Write { offset: usize, bytes: usize },
    /// A copy to the host.
    Read { offset: usize, bytes: usize },
    /// A copy between buffers.
    Copy { bytes: usize },
    /// A kernel was compiled.
    Compile { kernel: String },
    /// A kernel was launched, timed or not.
    Launch { kernel: String, groups: [u32; 3] },
    /// A wait for queued work.
    Finish,
}

/// A scripted failure. Unless narrowed, it strikes every call of its kind on every device.
#[derive(Clone, Debug)]
#[must_use]
pub struct Fault {
    failure: Failure,
    devices: Result<Option<Selector>>,
    first_call: usize,
    once: bool,
}

#[derive(Clone, Debug)]
enum Failure {
    Open,
    Build { log: String },
    OutOfMemory,
    DeviceLost,
    Crash,
    Timeout,
}

impl Fault {
    /// Opening fails with [`ErrorKind::Driver`].
    pub fn open_failure() -> Self {
        Self::new(Failure::Open)
    }

    /// Compiling fails with [`ErrorKind::Build`] and this log.
    pub fn build_failure(log: &str) -> Self {
        Self::new(Failure::Build { log: log.into() })
    }

    /// Allocating fails with [`ErrorKind::OutOfMemory`].
    pub fn out_of_memory() -> Self {
        Self::new(Failure::OutOfMemory)
    }

    /// Any call on an opened device fails with [`ErrorKind::DeviceLost`], and so does every later one on that context.
    ///
    /// If it strikes the launch of a kernel that has no closure, it is reported by the next wait.
    pub fn device_lost() -> Self {
        Self::new(Failure::DeviceLost)
    }

    /// A launch kills its worker process: the next wait fails with [`ErrorKind::Crashed`], as does every later call on
    /// that context.
    pub fn crash() -> Self {
        Self::new(Failure::Crash)
    }

    /// A launch outlasts its limit, in no real time: the next wait fails with [`ErrorKind::Timeout`], as does every
    /// later call on that context.
    pub fn timeout() -> Self {
        Self::new(Failure::Timeout)
    }

    /// Spares the devices that do not match. If the selector is malformed, opening any device fails with that error.
    pub fn on(self, devices: impl IntoSelector) -> Self {
        Self { devices: devices.into_selector(), ..self }
    }

    /// Starts at the `n`-th call that it could strike, counted from 1 on each device.
    pub fn at_call(self, n: usize) -> Self {
        Self { first_call: n.max(1), ..self }
    }

    /// Strikes only once on each device, so that a retry succeeds. After a loss, that means opening the device again.
    pub fn once(self) -> Self {
        Self { once: true, ..self }
    }

    fn new(failure: Failure) -> Self {
        Self { failure, devices: Ok(None), first_call: 1, once: false }
    }

    fn concerns(&self, device: &Descriptor, call: &Call) -> bool {
        let kind_matches = match self.failure {
            Failure::Open => matches!(call, Call::Open),
            Failure::Build { .. } => matches!(call, Call::Compile { .. }),
            Failure::OutOfMemory => matches!(call, Call::Allocate { .. }),
            Failure::DeviceLost => !matches!(call, Call::Open),
            Failure::Crash | Failure::Timeout => matches!(call, Call::Launch { .. }),
        };
        kind_matches && self.devices.iter().flatten().all(|selector| selector.matches(device))
    }

    fn error(&self) -> Error {
        let error = |kind| Error::new(kind, format_args!("scripted fault: {self}"));
        match &self.failure {
            Failure::Open => error(ErrorKind::Driver),
            Failure::Build { log } => error(ErrorKind::Build).with_build_log(log),
            Failure::OutOfMemory => error(ErrorKind::OutOfMemory),
            // Not held against the device, so that opening again finds it.
            Failure::DeviceLost if self.once => error(ErrorKind::DeviceLost).external(),
            Failure::DeviceLost => error(ErrorKind::DeviceLost),
            Failure::Crash => error(ErrorKind::Crashed),
            Failure::Timeout => error(ErrorKind::Timeout),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.failure {
            Failure::Open => "open failure",
            Failure::Build { .. } => "build failure",
            Failure::OutOfMemory => "out of memory",
            Failure::DeviceLost => "device lost",
            Failure::Crash => "crash",
            Failure::Timeout => "timeout",
        })?;
        if self.first_call > 1 {
            write!(f, " at call {}", self.first_call)?;
        }
        self.devices.iter().flatten().try_for_each(|selector| write!(f, " on `{selector}`"))
    }
}

pub(crate) type Behaviour = Arc<dyn Fn(&MockLaunch) -> Result<()> + Send + Sync>;

#[derive(Default)]
pub(crate) struct Script {
    pub kernels: HashMap<String, Behaviour>,
    pub calls: Vec<(Arc<Descriptor>, Call)>,
    pub printed: Vec<String>,
    /// Bytes in live buffers, by device id.
    pub allocated: HashMap<String, Arc<AtomicU64>>,
    faults: Vec<Armed>,
}

struct Armed {
    fault: Fault,
    /// Calls that it could have struck, by device id.
    seen: HashMap<String, usize>,
    struck: bool,
}

impl Script {
    pub fn add(&mut self, fault: Fault) {
        self.faults.push(Armed { fault, seen: HashMap::new(), struck: false });
    }

    pub fn unused_faults(&self) -> Vec<Fault> {
        self.faults.iter().filter(|armed| !armed.struck).map(|armed| armed.fault.clone()).collect()
    }

    /// Records a call, and fails it if a fault is due.
    pub fn call(&mut self, device: &Arc<Descriptor>, call: Call) -> Result<()> {
        let mut outcome = Ok(());
        for Armed { fault, seen, struck } in &mut self.faults {
            fault.devices.as_ref().map_err(Error::clone)?;
            if fault.concerns(device, &call) {
                let count = seen.entry(device.id.clone()).or_default();
                *count += 1;
                let due = if fault.once { *count == fault.first_call } else { *count >= fault.first_call };
                if due && outcome.is_ok() {
                    *struck = true;
                    outcome = Err(fault.error());
                }
            }
        }
        self.calls.push((device.clone(), call));
        outcome
    }
}
