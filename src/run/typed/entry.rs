//! A kernel and a program that know the Rust type of their arguments.

use crate::{Arguments, Auto, Context, Grid, Job, Platform, Result};
use std::{fmt, marker::PhantomData, ops::Deref, time::Duration};

/// An entry point, as a type. `#[devpick::kernels]` implements it.
pub trait EntryPoint {
    /// What a launch takes.
    type Arguments<'a, P: Platform>;
    /// What a [`Job`] takes.
    type JobArguments<'a>;

    /// Puts a launch's arguments in the order of the kernel's signature.
    fn in_order<P: Platform>(arguments: &mut Self::Arguments<'_, P>) -> impl Arguments<P>;

    /// Adds a job's arguments in that order.
    fn add_to<'a>(job: Job<'a>, arguments: Self::JobArguments<'a>) -> Job<'a>;
}

/// The [kernel](crate::Kernel) of the entry point `E`, to which it dereferences.
pub struct Kernel<E>(crate::Kernel, PhantomData<fn() -> E>);

impl<E: EntryPoint> Kernel<E> {
    pub(super) fn new(kernel: crate::Kernel) -> Self {
        Self(kernel, PhantomData)
    }

    /// Compiles it for a device.
    pub fn compile<P: Platform>(&self, context: &Context<P>) -> Result<Program<E, P>> {
        Ok(Program(context.compile(&self.0)?, PhantomData))
    }

    /// A job of so many items, for a [`Group`](crate::Group).
    pub fn job<'a>(&'a self, items: usize, arguments: E::JobArguments<'a>) -> Job<'a> {
        E::add_to(Job::new(&self.0, items), arguments)
    }
}

impl<E> Deref for Kernel<E> {
    type Target = crate::Kernel;

    fn deref(&self) -> &crate::Kernel {
        &self.0
    }
}

impl<E> Clone for Kernel<E> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<E> fmt::Debug for Kernel<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The entry point `E`, compiled for one device.
pub struct Program<E, P: Platform = Auto>(crate::Program<P>, PhantomData<fn() -> E>);

impl<E: EntryPoint, P: Platform> Program<E, P> {
    /// Queues a launch, as [`crate::Program::launch`] does.
    #[inline]
    pub fn launch(&self, grid: impl Into<Grid>, mut arguments: E::Arguments<'_, P>) -> Result<()> {
        self.0.launch(grid, E::in_order(&mut arguments))
    }

    /// Launches, waits, and returns the time that this launch alone took on the device.
    pub fn time(&self, grid: impl Into<Grid>, mut arguments: E::Arguments<'_, P>) -> Result<Duration> {
        self.0.time(grid, E::in_order(&mut arguments))
    }

    /// The same program, taking any arguments that fit.
    pub fn untyped(&self) -> &crate::Program<P> {
        &self.0
    }
}

impl<E, P: Platform> fmt::Debug for Program<E, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
