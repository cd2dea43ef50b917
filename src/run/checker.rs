//! `DEVPICK_CHECK`: each launch is first interpreted on copies of its arguments, and reaches the device only if it is sound.
//!
//! The device stays the real one, so choices, workers, raw handles and results are what they would be without it.

use super::argument::{Argument, Passed};
use crate::{Descriptor, Error, ErrorKind, Kernel, Platform, Result};
use devpick_interpreter::{Interpreter, Memory, Options, Report};
use std::io::{self, Write};

pub(super) struct Checker(Box<Interpreter>);

impl Checker {
    /// `None` unless the variable asks for one, and for a kernel that has only C.
    pub fn if_wanted(kernel: &Kernel, device: &Descriptor) -> Result<Option<Self>> {
        let options = Options::from_environment()?.filter(|_| kernel.0.wgsl().is_ok());
        options.map(|options| Ok(Self(Interpreter::checking(&kernel.0, device, &options)?.into()))).transpose()
    }

    /// The grid and the arguments have passed the checks of the signature.
    #[cold]
    pub fn check<P: Platform>(&self, groups: [u32; 3], arguments: &[Argument<P>]) -> Result<()> {
        let mut copies = arguments.iter().map(copy).collect::<Result<Vec<_>>>()?;
        let mut report = Report::default();
        let outcome =
            self.0.run(groups, copies.iter_mut().map(|bytes| Memory::Exclusive(bytes)).collect(), &mut report);
        // With stderr gone there is nobody to tell.
        _ = report.printed.iter().try_for_each(|line| writeln!(io::stderr(), "{line}"));
        // The device never saw an endless launch, and the next one would fare no better.
        let blame_kernel = |error: Error| match error.kind() {
            ErrorKind::Timeout => Error::new(ErrorKind::Check, error),
            _ => error,
        };
        report.conclude(outcome.map_err(blame_kernel))
    }
}

fn copy<P: Platform>(argument: &Argument<P>) -> Result<Vec<u8>> {
    match argument.0 {
        Passed::Value(bytes, _) => Ok(bytes.into()),
        Passed::Buffer(span, _) => span.to_vec(),
    }
}
