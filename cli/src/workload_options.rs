//! The flags that give the size of a job.

use crate::count;
use clap::Args;
use devpick::{Kernel, Workload};
use devpick_core::text::Bytes;

/// Goes with an argument called `kernel`, which names the file.
#[derive(Args)]
pub struct WorkloadOptions {
    /// Choose the device that would finish this many invocations soonest
    #[arg(long, value_name = "N", requires = "kernel", value_parser = count::any::<u64>)]
    elements: Option<u64>,
    /// What the job uploads, such as 64MiB
    #[arg(long, value_name = "SIZE", requires = "elements", value_parser = parse_size)]
    bytes_in: Option<u64>,
    /// What the job downloads
    #[arg(long, value_name = "SIZE", requires = "elements", value_parser = parse_size)]
    bytes_out: Option<u64>,
    /// How often the kernel is launched
    #[arg(long, value_name = "N", requires = "elements", value_parser = count::any::<u64>)]
    repeats: Option<u64>,
    /// How often a loop that depends on data runs
    #[arg(long, value_name = "N", requires = "elements", value_parser = count::any::<u32>)]
    loop_trips: Option<u32>,
}

impl WorkloadOptions {
    pub fn of(&self, kernel: &Kernel) -> Option<Workload> {
        let workload = Workload::new(kernel, self.elements?).repeats(self.repeats.unwrap_or(1));
        let workload = workload.bytes_in(self.bytes_in.unwrap_or(0)).bytes_out(self.bytes_out.unwrap_or(0));
        Some(self.loop_trips.map(f64::from).into_iter().fold(workload, Workload::loop_trips))
    }
}

fn parse_size(text: &str) -> Result<u64, &'static str> {
    let text = text.trim().to_ascii_lowercase();
    text.parse().ok().or_else(|| Some(Bytes::parse(&text)?.0)).ok_or("expected a size, such as 4096 or 64MiB")
}
