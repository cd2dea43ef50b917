//! A device whose every failure, however wgpu delivers it, becomes an [`Error`].

use crate::{describe::driver_of, shader::Driver};
use devpick_core::{Error, ErrorKind, Result, backend::StickyError, fail};
use devpick_host::lock;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

/// How often a wait looks for a lost device. It is no limit on how long a kernel may run.
const WAIT_SLICE: Duration = Duration::from_secs(1);

/// Drivers crash when instances or devices are made and destroyed at once, so all of that happens under this lock.
/// The instance is never dropped, as they also crash when unloaded at exit.
pub(crate) fn creation_lock() -> MutexGuard<'static, Option<wgpu::Instance>> {
    static INSTANCE: Mutex<Option<wgpu::Instance>> = Mutex::new(None);
    lock(&INSTANCE)
}

/// Runs `work`, and returns the message of its panic if it has one.
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| match panic.downcast::<String>() {
        Ok(message) => *message,
        Err(panic) => panic.downcast_ref::<&str>().copied().unwrap_or("wgpu panicked").into(),
    })
}

/// Failures after which no buffer can be trusted, so that every later call repeats them.
#[derive(Default)]
struct Failures {
    lost: StickyError,
    /// An error in queued work makes wgpu discard its whole batch.
    discarded: StickyError,
}

impl Failures {
    fn discard(&self, error: &wgpu::Error) {
        self.discarded.set(convert(error, ErrorKind::Driver).about("queued work failed"));
    }

    fn lose(&self, reason: &str) -> Error {
        self.lost.set(Error::new(ErrorKind::DeviceLost, format_args!("the device was lost: {reason}")))
    }
}

pub struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub limits: wgpu::Limits,
    pub driver: Driver,
    failures: Arc<Failures>,
    /// The handlers are the application's, so our errors are caught in scopes.
    is_shared: bool,
}

impl Gpu {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        let failures = Arc::<Failures>::default();
        let (on_error, on_loss) = (Arc::clone(&failures), Arc::clone(&failures));
        device.on_uncaptured_error(Arc::new(move |error| {
            on_error.discard(&error);
        }));
        device.set_device_lost_callback(move |reason, message| {
            on_loss.lose(&if message.is_empty() { format!("{reason:?}") } else { message });
        });
        Self { limits: device.limits(), driver: driver_of(&device), device, queue, failures, is_shared: false }
    }

    pub fn shared(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        Self {
            limits: device.limits(),
            driver: driver_of(&device),
            device,
            queue,
            failures: Arc::default(),
            is_shared: true,
        }
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        self.failures.lost.check().and_then(|()| self.failures.discarded.check())
    }

    /// Makes every later call fail.
    pub fn lose(&self, reason: &str) -> Error {
        self.failures.lose(reason)
    }

    /// Runs `work` if the device is sound, and believes its result only if the device still is.
    #[inline]
    pub fn guard<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.check()?;
        let result = self.noting_failures(work)?;
        self.check().and(result).map_err(|error| self.root_cause(error))
    }

    /// By its end, whatever `work` raised is among the failures.
    #[inline]
    fn noting_failures<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        let (result, errors) = if self.is_shared { self.scoped(work) } else { (catch(work), Vec::new()) };
        errors.iter().for_each(|error| self.failures.discard(error));
        result.map_err(|panic| self.failures.lose(&panic))
    }

    /// A dying device first shows as other errors: wgpu reports the loss itself only when next polled.
    #[cold]
    fn root_cause(&self, error: Error) -> Error {
        if error.kind() == ErrorKind::Driver {
            let wait = wgpu::PollType::Wait { submission_index: None, timeout: Some(WAIT_SLICE) };
            if let Err(panic) = catch(|| self.device.poll(wait)) {
                self.failures.lose(&panic);
            }
        }
        self.failures.lost.check().err().unwrap_or(error)
    }

    /// Creates something whose failure leaves the device sound. What wgpu rejects is an error of kind `rejection`.
    pub fn create<T>(&self, rejection: ErrorKind, create: impl FnOnce(&wgpu::Device) -> T) -> Result<T> {
        self.check()?;
        let (created, errors) = self.scoped(|| create(&self.device));
        self.check()?;
        match errors.first() {
            Some(error) => Err(convert(error, rejection)),
            None => created.map_err(|panic| Error::new(rejection, panic)),
        }
    }

    /// The result or panic of `work`, and the errors that it raised, which reach no handler.
    fn scoped<T>(&self, work: impl FnOnce() -> T) -> (Result<T, String>, Vec<wgpu::Error>) {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        let scopes = [Validation, Internal, OutOfMemory].map(|filter| self.device.push_error_scope(filter));
        let result = catch(work);
        (result, scopes.into_iter().rev().filter_map(|scope| pollster::block_on(scope.pop())).collect())
    }

    pub fn buffer(&self, size: usize, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        let descriptor = wgpu::BufferDescriptor { label: None, size: size as u64, usage, mapped_at_creation: false };
        self.create(ErrorKind::Driver, |device| device.create_buffer(&descriptor))
    }

    /// Waits for one submission, or for all. Call it under [`Gpu::guard`]: wgpu panics if the device is lost.
    pub fn wait(&self, submission: Option<&wgpu::SubmissionIndex>) -> Result<()> {
        loop {
            let wait = wgpu::PollType::Wait { submission_index: submission.cloned(), timeout: Some(WAIT_SLICE) };
            let polled = self.device.poll(wait);
            self.check()?;
            match polled {
                Ok(_) => return Ok(()),
                Err(wgpu::PollError::Timeout) => {}
                Err(error) => fail!(Driver, "waiting for the device failed: {error}"),
            }
        }
    }

    /// Frees what finished work held, and runs callbacks that are due.
    pub fn poll(&self) -> Result<()> {
        self.device.poll(wgpu::PollType::Poll).map(drop).map_err(|error| Error::new(ErrorKind::Driver, error))
    }

    pub fn submit(&self, commands: wgpu::CommandBuffer) -> Result<wgpu::SubmissionIndex> {
        let submission = self.noting_failures(|| self.queue.submit([commands]))?;
        self.check()?;
        submission.ok_or_else(|| self.failures.lose("it refused a submission"))
    }
}

fn convert(error: &wgpu::Error, rejection: ErrorKind) -> Error {
    match error {
        wgpu::Error::OutOfMemory { .. } => Error::new(ErrorKind::OutOfMemory, "the device is out of memory"),
        _ if rejection == ErrorKind::Build => {
            Error::new(rejection, "wgpu could not compile it").with_build_log(&error.to_string())
        }
        _ => Error::new(rejection, error.to_string().trim()),
    }
}
