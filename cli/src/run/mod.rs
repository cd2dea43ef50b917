//! `devpick run`

mod array;
mod literal;
mod npy;
mod numbers;
mod variables;

use crate::kernel_options::KernelOptions;
use crate::options::{Options, Work};
use crate::{count, output, progress::during, table::Table};
use array::Array;
use clap::Args;
use devpick::{Access, Argument, Buffer, Context, Grid, Kernel, Parameter, Result};
use devpick_core::text::Bytes;
use devpick_host::files::write_atomically;
use serde_json::json;
use std::{num::NonZeroU32, path::PathBuf, time::Instant};
use variables::{Bindings, Variables};

pub const EXAMPLES: &str = "\
A file is a NumPy array (.npy) or raw little-endian bytes. Every variable that the kernel uses, uniforms included,
needs --in, --value or --zeros.

Examples:
  devpick run scale.wgsl --groups 16 --value factor=2 --in values=x.npy --out values=y.npy
  devpick run noise.wgsl --groups 64,64 --zeros image=4MiB --out image=image.f32 --repeat 100 --json";

#[derive(Args)]
pub struct Run {
    /// The kernel
    #[arg(value_name = "FILE.wgsl")]
    kernel: PathBuf,
    /// How many workgroups to launch
    #[arg(long, value_name = "X[,Y,Z]", value_parser = parse_groups)]
    groups: [u32; 3],
    #[command(flatten)]
    kernel_options: KernelOptions,
    #[command(flatten)]
    bindings: Bindings,
    /// Launch this many times on the same buffers, and report the mean time
    #[arg(long, value_name = "N", default_value = "1", value_parser = count::positive::<NonZeroU32>)]
    repeat: NonZeroU32,
}

fn parse_groups(text: &str) -> Result<[u32; 3], &'static str> {
    const EXPECTED: &str = "expected one to three whole numbers from 1 up, such as 64 or 8,8";
    let mut groups = [1; 3];
    for (axis, text) in text.split(',').enumerate() {
        *groups.get_mut(axis).ok_or(EXPECTED)? = count::positive::<NonZeroU32>(text).or(Err(EXPECTED))?.get();
    }
    Ok(groups)
}

impl Run {
    pub fn execute(self, options: &Options) -> Result<()> {
        let kernel = self.kernel_options.load(&self.kernel)?;
        kernel.signature().check_groups(self.groups.map(u64::from))?;
        let mut variables = during("Reading the files", || self.bindings.load(&kernel))?;
        let ((seconds, results), context) =
            options.run(&work(&kernel, &variables), |context| self.launch(context, &kernel, &variables))?;
        for (name, bytes) in results {
            variables.entry(name).and_modify(|array| array.replace(bytes));
        }

        let mut report = Table::default();
        report.field("device", context.device());
        let (mean, launches) = (output::duration(seconds), self.repeat);
        report.field("time", format_args!("{mean} per launch, the mean of {launches}"));
        for (name, path) in &self.bindings.outputs {
            let array = &variables[name];
            during("Writing the files", || write_atomically(path, &array.encode_for(path)?))?;
            report.field("wrote", format_args!("{name} to {} ({})", path.display(), Bytes(array.size())));
        }
        if self.bindings.outputs.is_empty() {
            report.field("wrote", "nothing: --out VAR=FILE saves a variable");
        }
        match options.json {
            true => output::print_json(
                &json!({"device": context.device(), "seconds_per_launch": seconds, "launches": launches}),
            ),
            false => output::print(&report.to_string()),
        }
    }

    /// The mean seconds per launch, and the results that are wanted. The inputs stay as they are, for another device.
    fn launch(&self, context: &Context, kernel: &Kernel, variables: &Variables) -> Result<(f64, Vec<Output>)> {
        let program = context.compile(kernel)?;
        let parameters = &kernel.signature().parameters;
        let grid = Grid::groups(self.groups.map(|count| count as usize));
        let run_afresh = |launches: u32| -> Result<_> {
            let bind = |parameter: &Parameter| Bound::new(context, parameter.access, &variables[&parameter.name]);
            let mut bound = parameters.iter().map(bind).collect::<Result<Vec<_>>>()?;
            let mut arguments: Vec<_> = bound.iter_mut().map(Bound::argument).collect();
            context.finish()?;
            let start = Instant::now();
            (0..launches).try_for_each(|_| program.launch(grid, &mut arguments))?;
            context.finish()?;
            Ok((start.elapsed().as_secs_f64() / f64::from(launches), bound))
        };
        // Some drivers compile at the first launch, and for its grid, so that one is made on scratch copies.
        drop(run_afresh(1)?);
        let (seconds, bound) = run_afresh(self.repeat.get())?;

        let mut results = Vec::new();
        for (parameter, bound) in parameters.iter().zip(bound) {
            let is_wanted = self.bindings.outputs.iter().any(|(name, _)| *name == parameter.name);
            if let (true, Bound::Storage(buffer)) = (is_wanted, bound) {
                results.push((parameter.name.clone(), buffer.to_vec()?));
            }
        }
        Ok((seconds, results))
    }
}

/// A variable's name, and its contents after the launches.
type Output = (String, Vec<u8>);

/// The kernel, on buffers of these sizes.
fn work<'a>(kernel: &'a Kernel, variables: &Variables) -> Work<'a> {
    let mut work = Work { kernel: Some(kernel), ..Work::default() };
    for parameter in kernel.signature().parameters.iter().filter(|parameter| parameter.access != Access::Uniform) {
        let size = variables[&parameter.name].size();
        work.needs.buffer_bytes = work.needs.buffer_bytes.max(size);
        work.needs.memory_bytes = work.needs.memory_bytes.saturating_add(size);
    }
    work
}

/// A variable's contents in the form that a launch takes.
enum Bound {
    Uniform(Vec<u8>),
    Storage(Buffer<u8>),
}

impl Bound {
    fn new(context: &Context, access: Access, array: &Array) -> Result<Self> {
        Ok(match access {
            Access::Uniform => Self::Uniform(array.bytes()?.into_owned()),
            Access::Read | Access::ReadWrite => Self::Storage(array.upload(context)?),
        })
    }

    fn argument(&mut self) -> Argument<'_> {
        match self {
            Self::Uniform(bytes) => Argument::bytes(bytes),
            Self::Storage(buffer) => buffer.into(),
        }
    }
}
