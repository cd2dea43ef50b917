use crate::{Descriptor, Kernel, Prediction};

/// The size of a job, by which [`Picker::workload`](crate::Picker::workload) finds the device that ends it soonest.
///
/// ```
/// # use devpick::{Auto, Picker, Workload};
/// # let kernel = devpick::KernelBuilder::from_file("examples/scale.wgsl")?.build()?;
/// let workload = Workload::new(&kernel, 1 << 20).bytes_in(4 << 20).bytes_out(4 << 20).repeats(100);
/// let context = Picker::new(Auto::new()).workload(workload).open()?;
/// assert!(context.decision().devices.iter().any(|device| device.prediction.is_some()));
/// # Ok::<(), devpick::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Workload {
    pub(crate) kernel: Kernel,
    pub(crate) size: devpick_core::Workload,
}

impl Workload {
    /// One launch of `kernel`, with no transfers.
    pub fn new(kernel: &Kernel, invocations: u64) -> Self {
        Self { kernel: kernel.clone(), size: devpick_core::Workload::new(kernel.cost().clone(), invocations) }
    }

    /// Sets what is uploaded, once, before the launches.
    pub fn bytes_in(mut self, bytes: u64) -> Self {
        self.size.bytes_in = bytes;
        self
    }

    /// Sets what is downloaded, once, after them.
    pub fn bytes_out(mut self, bytes: u64) -> Self {
        self.size.bytes_out = bytes;
        self
    }

    /// Sets the number of launches.
    pub fn repeats(mut self, launches: u64) -> Self {
        self.size.repeats = launches;
        self
    }

    /// Says how often a loop that depends on data runs, on average. The default, also for a negative or NaN, is 100.
    pub fn loop_trips(mut self, trips: f64) -> Self {
        self.size.loop_trips = trips;
        self
    }

    /// Calibrates the kernel's cost on the CPU. `sample` launches `invocations` typical invocations, and gives the time
    /// from [`Program::time`](crate::Program::time). It should fill every core for a millisecond or more.
    ///
    /// ```
    /// # use devpick::Workload;
    /// # let kernel = devpick::KernelBuilder::from_file("examples/scale.wgsl")?.build()?;
    /// # let data = vec![1.0f32; 1 << 20];
    /// let workload = Workload::new(&kernel, data.len() as u64).sampled(10_000, |cpu| {
    ///     let mut values = cpu.upload(&data[..10_000])?;
    ///     cpu.compile(&kernel)?.time(10_000, (2.0f32, &mut values))
    /// })?;
    /// # Ok::<(), devpick::Error>(())
    /// ```
    #[cfg(feature = "native")]
    pub fn sampled(
        mut self,
        invocations: u64,
        sample: impl FnOnce(&crate::Context<crate::Native>) -> crate::Result<std::time::Duration>,
    ) -> crate::Result<Self> {
        // The user's selector is for the job, and need not match the CPU.
        let context = crate::Picker::new(crate::Native::new()).settings(Default::default()).open()?;
        self.size.calibrate(context.device(), invocations, sample(&context)?.as_secs_f64());
        Ok(self)
    }

    /// How long it would take on `device`.
    pub fn predict(&self, device: &Descriptor) -> Prediction {
        self.size.predict(device)
    }
}
