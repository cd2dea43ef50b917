//! `devpick translate`

use crate::kernel_options::KernelOptions;
use crate::output::{self, PLAIN, paint};
use clap::{Args, ValueEnum};
use devpick::Result;
use devpick_wgsl::c::{self, Dialect};
use std::path::PathBuf;

pub const EXAMPLES: &str = "\
Examples:
  devpick translate fit.wgsl --to opencl
  devpick translate fit.wgsl --to cuda --entry residuals --set LANES=128 > fit.cu";

#[derive(Args)]
pub struct Translate {
    /// The kernel
    #[arg(value_name = "FILE.wgsl")]
    kernel: PathBuf,
    /// The dialect of C
    #[arg(long, ignore_case = true, value_name = "DIALECT")]
    to: Target,
    #[command(flatten)]
    kernel_options: KernelOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    Opencl,
    Cuda,
}

impl Translate {
    pub fn execute(self) -> Result<()> {
        let kernel = self.kernel_options.load(&self.kernel)?;
        let dialect = match self.to {
            Target::Opencl => Dialect::OpenCl,
            Target::Cuda => Dialect::Cuda,
        };
        output::print(&paint(PLAIN, c::translate(kernel.spec().wgsl()?, dialect)?.code))
    }
}
