//! A context of either platform, since Python has no generic parameter to tell `Auto` from `Mock`.

use crate::algorithms::{self, Algorithm};
use devpick::{Argument, Buffer, Context, Decision, Descriptor, Grid, Kernel, NamedArguments, Pending, Platform};
use devpick::{Program, Result, Scalar};
use std::any::Any;
use std::sync::{RwLockReadGuard, RwLockWriteGuard};

/// A buffer of bytes or a program, which goes only to the device that made it.
pub type Erased = Box<dyn Any + Send + Sync>;

pub enum Passed<'a> {
    Value(&'a [u8]),
    Read(RwLockReadGuard<'a, Erased>),
    Written(RwLockWriteGuard<'a, Erased>),
}

pub trait Device: Any + Send + Sync {
    fn descriptor(&self) -> &Descriptor;
    fn decision(&self) -> &Decision;
    fn is_in_worker(&self) -> bool;
    fn zeros(&self, bytes: usize) -> Result<Erased>;
    fn upload(&self, data: &[u8]) -> Result<Erased>;
    fn write(&self, buffer: &mut Erased, data: &[u8]) -> Result<()>;
    fn read(&self, buffer: &Erased, into: &mut [u8]) -> Result<()>;
    fn duplicate(&self, buffer: &Erased) -> Result<Erased>;
    fn apply(&self, algorithm: Algorithm, scalar: Scalar, buffer: &mut Erased) -> Result<algorithms::Outcome>;
    fn compile(&self, kernel: &Kernel) -> Result<Erased>;
    fn launch(&self, program: &Erased, grid: Grid, arguments: &mut [(&str, Passed)]) -> Result<()>;
    fn finish(&self) -> Result<()>;
    fn fence(&self) -> Box<dyn Fence>;
}

pub trait Fence: Send + Sync {
    fn is_ready(&self) -> bool;
    fn wait(self: Box<Self>) -> Result<()>;
}

const FOREIGN: &str = "a session is given only its own buffers and programs";

pub fn typed<T: Any>(erased: &Erased) -> &T {
    erased.downcast_ref().expect(FOREIGN)
}

fn bytes_mut<P: Platform>(erased: &mut Erased) -> &mut Buffer<u8, P> {
    erased.downcast_mut().expect(FOREIGN)
}

impl<P: Platform> Device for Context<P> {
    fn descriptor(&self) -> &Descriptor {
        self.device()
    }

    fn decision(&self) -> &Decision {
        self.decision()
    }

    fn is_in_worker(&self) -> bool {
        self.backend_context().is_none()
    }

    fn zeros(&self, bytes: usize) -> Result<Erased> {
        Ok(Box::new(self.zeros::<u8>(bytes)?))
    }

    fn upload(&self, data: &[u8]) -> Result<Erased> {
        Ok(Box::new(self.upload(data)?))
    }

    fn write(&self, buffer: &mut Erased, data: &[u8]) -> Result<()> {
        bytes_mut::<P>(buffer).write(0, data)
    }

    fn read(&self, buffer: &Erased, into: &mut [u8]) -> Result<()> {
        typed::<Buffer<u8, P>>(buffer).read(0, into)
    }

    fn duplicate(&self, buffer: &Erased) -> Result<Erased> {
        Ok(Box::new(typed::<Buffer<u8, P>>(buffer).try_clone()?))
    }

    fn apply(&self, algorithm: Algorithm, scalar: Scalar, buffer: &mut Erased) -> Result<algorithms::Outcome> {
        algorithms::apply(algorithm, scalar, bytes_mut::<P>(buffer))
    }

    fn compile(&self, kernel: &Kernel) -> Result<Erased> {
        Ok(Box::new(self.compile_cached(kernel)?))
    }

    fn launch(&self, program: &Erased, grid: Grid, arguments: &mut [(&str, Passed)]) -> Result<()> {
        fn named<'a, P: Platform>((name, passed): &'a mut (&str, Passed)) -> (&'a str, Argument<'a, P>) {
            let argument = match passed {
                Passed::Value(bytes) => Argument::bytes(bytes),
                Passed::Read(buffer) => typed::<Buffer<u8, P>>(buffer).into(),
                Passed::Written(buffer) => bytes_mut::<P>(buffer).into(),
            };
            (name, argument)
        }
        typed::<Program<P>>(program).launch(grid, NamedArguments::from_iter(arguments.iter_mut().map(named)))
    }

    fn finish(&self) -> Result<()> {
        self.finish()
    }

    fn fence(&self) -> Box<dyn Fence> {
        Box::new(self.fence())
    }
}

impl<P: Platform> Fence for Pending<(), P> {
    fn is_ready(&self) -> bool {
        self.is_ready()
    }

    fn wait(self: Box<Self>) -> Result<()> {
        (*self).wait()
    }
}
