//! `devpick pick`

use crate::count;
use crate::kernel_options::KernelOptions;
use crate::options::{Options, Work};
use crate::output::{self, BOLD, DIM, GOOD, PLAIN, WARNING, paint};
use crate::table::{Table, cell};
use crate::workload_options::WorkloadOptions;
use clap::Args;
use devpick::{Decision, Result, Selector, Verdict};
use serde_json::json;
use std::{num::NonZeroUsize, path::PathBuf};

pub const EXAMPLES: &str = "\
Examples:
  devpick pick --need 'f64,memory>=4GiB'
  devpick pick --kernel fit.wgsl --set LANES=512
  devpick pick --kernel fit.wgsl --elements 1e6 --bytes-in 4MiB --repeats 50
  devpick pick --inventory machine.json --json";

#[derive(Args)]
pub struct Pick {
    /// What the device must offer, in the terms of a selector
    #[arg(long, value_name = "TERMS")]
    need: Vec<Selector>,
    /// A kernel (.wgsl, .cl or .cu) that the device must be able to run
    #[arg(long, value_name = "FILE")]
    kernel: Option<PathBuf>,
    /// Choose this many distinct pieces of hardware
    #[arg(long, value_name = "N", value_parser = count::positive::<NonZeroUsize>)]
    count: Option<NonZeroUsize>,
    #[command(flatten)]
    kernel_options: KernelOptions,
    #[command(flatten)]
    workload: WorkloadOptions,
}

impl Pick {
    pub fn execute(self, options: &Options) -> Result<()> {
        let kernel = self.kernel.map(|path| self.kernel_options.load(&path)).transpose()?;
        let mut work = Work { kernel: kernel.as_ref(), ..Work::default() };
        (work.needs.conditions, work.count) = (self.need, self.count);
        work.workload = kernel.as_ref().and_then(|kernel| self.workload.of(kernel));
        let (_, decision) = options.survey(&work)?;
        if options.json {
            output::print_json(&json!(decision))?;
        } else if decision.chosen.is_some() {
            output::print(&explain(&decision))?;
        }
        decision.device().map(drop)
    }
}

fn explain(decision: &Decision) -> String {
    let mut table = Table::with_header(&["POSITION", "VERDICT", "NAME", "REASON"]);
    for device in &decision.devices {
        let style = match device.verdict {
            Verdict::Chosen => GOOD,
            Verdict::Outranked => PLAIN,
            Verdict::Unmatched => DIM,
            _ => WARNING,
        };
        table.row([
            cell(style, device.position),
            cell(style, device.verdict),
            cell(PLAIN, &device.name),
            cell(PLAIN, &device.reason),
        ]);
    }
    let notes: String = decision.notes.iter().map(|note| format!("\nnote: {}\n", paint(PLAIN, note))).collect();
    format!("{}\n\n{table}{notes}{}", paint(BOLD, decision.summary()), output::problems(&decision.problems))
}
