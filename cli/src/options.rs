//! The flags that commands share, and the one place where they become a [`Picker`].

use clap::Args;
use devpick::{Auto, Context, Decision, Inventory, Kernel, Mock, Needs, Picker, Platform, Result, Selector, files};
use devpick::{Choice, Verdict, compat::Tool};
use devpick_core::fail;
use std::{io, path::PathBuf};

#[derive(Args)]
#[command(next_help_heading = "Shared options")]
pub struct Options {
    /// Which device, such as `gpu`, `opencl:1.0` or `4090; auto` [default: DEVPICK_DEVICE, or else auto]
    #[arg(long, short, global = true, value_name = "SELECTOR")]
    pub device: Option<Selector>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Decide from a recorded machine, loading no driver; `-` is stdin
    #[arg(long, global = true, value_name = "FILE")]
    inventory: Option<PathBuf>,
    /// Act as this application, with its variable and its section of the config file
    #[arg(long, global = true, value_name = "NAME")]
    pub app: Option<String>,
    /// Read another tool's settings: boost, vexcl, pyopencl, sasmodels, aparapi or wgpu
    #[arg(long, global = true, value_name = "TOOL")]
    compat: Vec<Tool>,
}

/// One of the shared flags.
#[derive(Clone, Copy, PartialEq)]
pub enum Flag {
    Device,
    Json,
    Inventory,
    App,
}

/// What a device is being chosen for.
#[derive(Default)]
pub struct Work<'a> {
    pub kernel: Option<&'a Kernel>,
    pub needs: Needs,
    pub count: Option<std::num::NonZeroUsize>,
    pub workload: Option<devpick::Workload>,
}

impl Options {
    /// Refuses a flag that `command` would otherwise have to ignore.
    pub fn allow_only(&self, command: &str, allowed: &[Flag]) -> Result<()> {
        for (flag, given, name, reason) in [
            (Flag::Device, self.device.is_some(), "--device", "it chooses no device"),
            (Flag::Device, !self.compat.is_empty(), "--compat", "it chooses no device"),
            (Flag::App, self.app.is_some() && !allowed.contains(&Flag::Device), "--app", "it chooses no device"),
            (Flag::Json, self.json, "--json", "its output has no JSON form"),
            (Flag::Inventory, self.inventory.is_some(), "--inventory", "it cannot use a recorded machine"),
        ] {
            if given && !allowed.contains(&flag) {
                fail!(Input, "`{command}` does not take {name}: {reason}");
            }
        }
        Ok(())
    }

    /// The whole machine, real or recorded, whatever selector is in force.
    pub fn inventory(&self) -> Result<Inventory> {
        Ok(self.recording()?.unwrap_or_else(|| Auto::new().inventory()))
    }

    /// Chooses on the real or the recorded machine, and opens nothing.
    pub fn survey(&self, work: &Work) -> Result<(Inventory, Decision)> {
        match self.recording()? {
            Some(inventory) => self.picker(Mock::replay(inventory), work).survey(),
            None => self.picker(Auto::new(), work).survey(),
        }
    }

    /// Claims the best free device of the machine that `inventory` describes.
    pub fn claim(&self, inventory: &Inventory, work: &Work) -> Result<(Decision, devpick::Claim)> {
        match self.inventory {
            Some(_) => self.picker(Mock::replay(inventory.clone()), work).claim(),
            None => self.picker(Auto::new(), work).claim(),
        }
    }

    /// What a menu offers on the machine that `inventory` describes.
    pub fn choices(&self, inventory: Inventory) -> Result<Vec<Choice>> {
        self.picker(Mock::replay(inventory), &Work::default()).choices()
    }

    /// The whole machine with the health of every device, so that a replay decides as the machine would.
    pub fn examined_inventory(&self) -> Result<Inventory> {
        Ok(self.recording()?.unwrap_or_else(|| devpick::health::examine(&Auto::new())))
    }

    /// Does a job on the real machine, on one device after another until it succeeds.
    pub fn run<T>(&self, work: &Work, mut job: impl FnMut(&Context) -> Result<T>) -> Result<(T, Context)> {
        let ((value, context), decision) =
            self.picker(Auto::new(), work).run(|context| Ok((job(context)?, context.clone())))?;
        let broken = decision.devices.iter().filter(|device| device.verdict == Verdict::Broken);
        broken.for_each(|device| {
            crate::output::note(format_args!("{} ({}) {}", device.name, device.position, device.reason))
        });
        Ok((value, context))
    }

    pub fn picker<P: Platform>(&self, platform: P, work: &Work) -> Picker<P> {
        let picker = Picker::new(platform).device_from(self.device.as_ref(), "--device");
        let picker = work.count.into_iter().fold(picker, Picker::count);
        let picker = self.app.iter().fold(picker, |picker, name| picker.application(name));
        let picker = self.compat.iter().copied().fold(picker, Picker::compat);
        let picker = work.workload.clone().into_iter().fold(picker, Picker::workload);
        work.kernel.into_iter().fold(picker.needs(&work.needs), Picker::kernel)
    }

    pub fn recording(&self) -> Result<Option<Inventory>> {
        let read = |path: &PathBuf| match path.to_str() {
            Some("-") => files::read_inventory(io::stdin().lock()).map_err(|error| error.about("stdin")),
            _ => files::load_inventory(path),
        };
        let inventory = self.inventory.as_ref().map(read).transpose()?;
        // JSON on stdout is read by a script, which would hide a warning that the dump is incomplete.
        let problems = inventory.iter().flat_map(Inventory::problems).filter(|_| self.json);
        problems.filter(|problem| problem.remedy.is_none()).for_each(crate::output::note);
        Ok(inventory)
    }
}
