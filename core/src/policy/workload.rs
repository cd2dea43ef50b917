//! The size of a job, and the time that it would take on a device.

use crate::kernel::Cost;
use crate::knowledge::identity;
use crate::{Descriptor, Needs, Rating};
use serde::Serialize;
use std::fmt;

/// The system resets a GPU that draws a screen after about this long in one launch.
const WATCHDOG_SECONDS: f64 = 2.0;
/// How much faster than memory a cache serves what is read again.
const CACHE_SPEEDUP: f64 = 8.0;
/// The code size that doubles the time to compile a small kernel.
const DOUBLING_CODE_SIZE: f64 = 1000.0;
/// A CPU masks and blends its vectors on every trip of a loop that its lanes leave one by one. A GPU does that for free.
const CPU_DIVERGENCE_PENALTY: f64 = 4.0;
const DEFAULT_LOOP_TRIPS: f64 = 100.0;
const MAX_LOOP_TRIPS: f64 = 1e12;

/// A job: one upload, some launches of one kernel, and one download.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Workload {
    /// One invocation.
    pub cost: Cost,
    /// Invocations in one launch.
    pub invocations: u64,
    /// What is uploaded.
    pub bytes_in: u64,
    /// What is downloaded.
    pub bytes_out: u64,
    /// Launches.
    pub repeats: u64,
    /// The trips of each loop whose count depends on data.
    pub loop_trips: f64,
    /// What a timed sample has shown the operations to weigh.
    weight: f64,
}

/// The time that a [`Workload`] is expected to take on one device.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Prediction {
    /// Opening, compiling, transfers and running together.
    pub total_seconds: f64,
    /// Opening the device.
    pub open_seconds: f64,
    /// Compiling the kernel.
    pub compile_seconds: f64,
    /// The upload and the download.
    pub transfer_seconds: f64,
    /// All launches.
    pub run_seconds: f64,
    /// The kernel's time in one launch.
    pub kernel_seconds: f64,
    /// Whether the device's rating was measured, not estimated.
    pub measured: bool,
}

impl Workload {
    /// One launch, with no transfers.
    pub fn new(cost: Cost, invocations: u64) -> Self {
        Self { cost, invocations, bytes_in: 0, bytes_out: 0, repeats: 1, loop_trips: DEFAULT_LOOP_TRIPS, weight: 1.0 }
    }

    /// How long it would take on `device`.
    pub fn predict(&self, device: &Descriptor) -> Prediction {
        self.predict_at(device, &device.rating())
    }

    /// Fits the loop trips, or else the weight of the operations, to a launch of `invocations` that took `seconds`.
    pub fn calibrate(&mut self, device: &Descriptor, invocations: u64, seconds: f64) {
        if invocations == 0 || !seconds.is_finite() || seconds <= 0.0 {
            return;
        }
        let rating = device.rating();
        let set = |workload: &mut Self, value| match workload.cost.depends_on_data() {
            true => workload.loop_trips = value,
            false => workload.weight = value,
        };
        let mut sample = Self { invocations, bytes_in: 0, bytes_out: 0, ..self.clone() };
        let (mut low, mut high) = if self.cost.depends_on_data() { (0.1, MAX_LOOP_TRIPS) } else { (0.1, 100.0) };
        for _ in 0..40 {
            let middle = f64::sqrt(low * high);
            set(&mut sample, middle);
            let is_short = sample.kernel_seconds(device, &rating) + rating.round_trip_seconds < seconds;
            (low, high) = if is_short { (middle, high) } else { (low, middle) };
        }
        set(self, low);
    }

    /// A route that does not tell the size of its card is taken to be as fast as the slowest one that does.
    pub(super) fn predict_all(&self, devices: &[&Descriptor]) -> Vec<Prediction> {
        let cards = identity::representatives(devices);
        let is_rated = |device: &Descriptor| device.compute_units.is_some() || device.sane_measurement().is_some();
        let mut slowest = vec![None::<Rating>; devices.len()];
        for (device, &card) in devices.iter().zip(&cards).filter(|(device, _)| is_rated(device)) {
            let (own, speeds) = (device.rating(), |it: &Rating| (it.f32_rate, it.memory_rate, it.f64_rate));
            slowest[card] = slowest[card].filter(|other| speeds(other) < speeds(&own)).or(Some(own));
        }
        let predict = |(device, &card): (&&Descriptor, &usize)| match slowest[card].filter(|_| !is_rated(device)) {
            Some(Rating { f32_rate, f64_rate, memory_rate, .. }) => {
                self.predict_at(device, &Rating { f32_rate, f64_rate, memory_rate, ..device.rating() })
            }
            None => self.predict(device),
        };
        devices.iter().zip(&cards).map(predict).collect()
    }

    /// Why `device` cannot take a job of this size, whose kernel has `needs`.
    pub(super) fn obstacle(&self, device: &Descriptor, needs: &Needs, prediction: &Prediction) -> Option<String> {
        // Only what is certain: the output may overwrite the input, and the buffers may be of one size.
        let memory_bytes = self.bytes_in.max(self.bytes_out);
        let buffer_bytes = memory_bytes.checked_div(needs.storage_buffers).unwrap_or(0);
        Needs { memory_bytes, buffer_bytes, ..Needs::default() }.shortfall(device).or_else(|| {
            let (launch, limit) = (Seconds(prediction.kernel_seconds), Seconds(WATCHDOG_SECONDS));
            (device.display == Some(true) && launch.0 > limit.0)
                .then(|| format!("draws a screen, and a launch of {launch} would trip its watchdog of about {limit}"))
        })
    }

    fn predict_at(&self, device: &Descriptor, rating: &Rating) -> Prediction {
        let kernel_seconds = self.kernel_seconds(device, rating);
        let compile_seconds = rating.compile_seconds * (1.0 + self.cost.code_size as f64 / DOUBLING_CODE_SIZE);
        let transfer_seconds = self.bytes_in as f64 / rating.upload_rate + self.bytes_out as f64 / rating.download_rate;
        let run_seconds = self.repeats as f64 * (kernel_seconds + rating.launch_seconds) + rating.round_trip_seconds;
        Prediction {
            total_seconds: rating.open_seconds + compile_seconds + transfer_seconds + run_seconds,
            open_seconds: rating.open_seconds,
            compile_seconds,
            transfer_seconds,
            run_seconds,
            kernel_seconds,
            measured: device.sane_measurement().is_some(),
        }
    }

    /// The slower of arithmetic and memory.
    fn kernel_seconds(&self, device: &Descriptor, rating: &Rating) -> f64 {
        let trips = if self.loop_trips >= 0.0 { self.loop_trips.min(MAX_LOOP_TRIPS) } else { DEFAULT_LOOP_TRIPS };
        let (effort, count) = (self.cost.effort(trips), self.invocations as f64);
        let f64_rate = rating.f64_rate.unwrap_or(rating.f32_rate / 32.0);
        let parallel = count * (effort.f32_operations / rating.f32_rate + effort.f64_operations / f64_rate);
        // Too few invocations leave a device idle, and one alone is far slower on a GPU.
        let is_cpu = device.class.is_host();
        let lone_rate = if is_cpu { 3e9 } else { 0.5e9 };
        let lone = count.min(1.0) * (effort.f32_operations + effort.f64_operations) / lone_rate;

        let traffic = count * effort.bytes;
        let footprint = (count * self.cost.touched_bytes as f64).max(self.bytes_in as f64 + self.bytes_out as f64);
        let uncached = traffic.min(footprint);
        let memory = (uncached + (traffic - uncached) / CACHE_SPEEDUP) / rating.memory_rate;
        let masking = if is_cpu && self.cost.diverges { CPU_DIVERGENCE_PENALTY } else { 1.0 };
        memory.max(self.weight * (masking * parallel).max(lone))
    }
}

impl fmt::Display for Prediction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let start = self.open_seconds + self.compile_seconds;
        let [total, start, transfer, run] =
            [self.total_seconds, start, self.transfer_seconds, self.run_seconds].map(Seconds);
        write!(f, "predicted {total}: {start} to start, {transfer} to copy, {run} to run")
    }
}

struct Seconds(f64);

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            ..1e-3 => write!(f, "{:.0} µs", self.0 * 1e6),
            ..1.0 => write!(f, "{:.1} ms", self.0 * 1e3),
            ..1e6 => write!(f, "{:.1} s", self.0),
            _ => write!(f, "{:.1e} s", self.0),
        }
    }
}
