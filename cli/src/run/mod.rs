//! `devpick run`

mod array;
mod check;
mod literal;
mod npy;
mod numbers;
mod variables;

use crate::kernel_options::KernelOptions;
use crate::options::{Options, Work};
use crate::{count, output, progress::during, table::Table};
use array::Array;
use clap::Args;
use devpick::{Access, Argument, Buffer, Context, Descriptor, ErrorKind, Grid, Kernel, Parameter, Result};
use devpick_core::{fail, text::Bytes};
use devpick_host::files::write_atomically;
use devpick_interpreter::Options as Checks;
use serde_json::{Value, json};
use std::{num::NonZeroU32, path::PathBuf, time::Instant};
use variables::{Bindings, Variables};

pub const EXAMPLES: &str = "\
A file is a NumPy array (.npy) or raw little-endian bytes. Every variable that the kernel uses, uniforms included,
needs --in, --value or --zeros.

Examples:
  devpick run scale.wgsl --groups 16 --value factor=2 --in values=x.npy --out values=y.npy
  devpick run noise.wgsl --groups 64,64 --zeros image=4MiB --out image=image.f32 --repeat 100 --json
  devpick run add.cl --elements 1000 --in a=a.npy --zeros sum=4000 --out sum=sum.npy --option -DSCALE=2
  devpick run scale.wgsl --groups 1 --value factor=2 --value values=1,2,3 --check
  devpick run noise.wgsl --groups 8,8 --zeros image=64KiB --check=nan,seed=3 --inventory report.json";

#[derive(Args)]
pub struct Run {
    /// The kernel: WGSL, OpenCL C (.cl) or CUDA C (.cu)
    #[arg(value_name = "FILE")]
    kernel: PathBuf,
    /// How many workgroups to launch
    #[arg(long, value_name = "X[,Y,Z]", value_parser = count::extent, required_unless_present = "elements")]
    groups: Option<[u32; 3]>,
    /// Or how many invocations, which is rounded up if workgroups have a fixed size
    #[arg(long, value_name = "X[,Y,Z]", value_parser = count::extent, conflicts_with = "groups")]
    elements: Option<[u32; 3]>,
    #[command(flatten)]
    kernel_options: KernelOptions,
    #[command(flatten)]
    bindings: Bindings,
    /// Launch this many times on the same buffers, and report the mean time
    #[arg(long, value_name = "N", default_value = "1", value_parser = count::positive::<NonZeroU32>)]
    repeat: NonZeroU32,
    /// Interpret the kernel with no device, and look for out-of-bounds, race, barrier and assertion bugs. The list
    /// changes that: nan, no-race, seed=N, steps=N
    #[arg(long, value_name = "LIST", num_args = 0..=1, require_equals = true, default_missing_value = "on")]
    check: Option<Checks>,
}

/// What came of the launches.
struct Launched {
    device: Descriptor,
    /// The mean.
    seconds: f64,
    /// Those that `--out` names.
    results: Vec<Output>,
}

impl Run {
    pub fn execute(self, options: &Options) -> Result<()> {
        if options.inventory.is_some() && self.check.is_none() {
            fail!(Input, "`run` does not take --inventory without --check: it cannot use a recorded machine");
        }
        if let Some(checks) = &self.check {
            return self.check(options, checks);
        }
        let (kernel, variables) = self.load()?;
        match options.run(&work(&kernel, &variables), |context| self.launch(context, &kernel, &variables)) {
            Ok((launched, _)) => {
                let (mean, launches) = (output::duration(launched.seconds), self.repeat);
                let time = ("time", format!("{mean} per launch, the mean of {launches}"));
                self.finish(options, variables, launched, time, json!({}))
            }
            // That is `DEVPICK_CHECK`'s.
            Err(error) if error.kind() == ErrorKind::Check => check::fail_with(options, error, json!({})),
            Err(error) => Err(error),
        }
    }

    fn load(&self) -> Result<(Kernel, Variables)> {
        let load = if self.groups.is_some() { KernelOptions::load_sized } else { KernelOptions::load };
        let kernel = load(&self.kernel_options, &self.kernel)?;
        kernel.signature().check_groups(self.groups(&kernel).map(u64::from))?;
        let variables = during("Reading the files", || self.bindings.load(&kernel))?;
        Ok((kernel, variables))
    }

    fn groups(&self, kernel: &Kernel) -> [u32; 3] {
        let (elements, size) = (self.elements.unwrap_or_default(), kernel.signature().workgroup_size);
        self.groups.unwrap_or([0, 1, 2].map(|axis| elements[axis].div_ceil(size[axis])))
    }

    /// Saves the results, and reports them with one more row for a person or some more fields for a script.
    fn finish(
        &self,
        options: &Options,
        mut variables: Variables,
        Launched { device, seconds, results }: Launched,
        (label, remark): (&str, String),
        mut json: Value,
    ) -> Result<()> {
        for (name, bytes) in results {
            variables.entry(name).and_modify(|array| array.replace(bytes));
        }
        let mut report = Table::default();
        report.field("device", &device);
        report.field(label, remark);
        for (name, path) in &self.bindings.outputs {
            let array = &variables[name];
            during("Writing the files", || write_atomically(path, &array.encode_for(path)?))?;
            report.field("wrote", format_args!("{name} to {} ({})", path.display(), Bytes(array.size())));
        }
        if self.bindings.outputs.is_empty() {
            report.field("wrote", "nothing: --out VAR=FILE saves a variable");
        }
        json["device"] = json!(device);
        json["seconds_per_launch"] = json!(seconds);
        json["launches"] = json!(self.repeat);
        if options.json { output::print_json(&json) } else { output::print(&report.to_string()) }
    }

    /// The inputs stay as they are, for another device.
    fn launch(&self, context: &Context, kernel: &Kernel, variables: &Variables) -> Result<Launched> {
        let program = context.compile(kernel)?;
        let parameters = &kernel.signature().parameters;
        let extent = self.groups.or(self.elements).unwrap_or_default().map(|count| count as usize);
        let grid = if self.groups.is_some() { Grid::groups(extent) } else { extent.into() };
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
        // Under `DEVPICK_CHECK` the time means nothing, and the kernel would print twice.
        if Checks::from_environment()?.is_none() {
            run_afresh(1)?;
        }
        let (seconds, bound) = run_afresh(self.repeat.get())?;

        let mut results = Vec::new();
        for (parameter, bound) in parameters.iter().zip(bound) {
            if let (true, Bound::Storage(buffer)) = (self.bindings.saves(&parameter.name), bound) {
                results.push((parameter.name.clone(), buffer.to_vec()?));
            }
        }
        Ok(Launched { device: context.device().clone(), seconds, results })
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
