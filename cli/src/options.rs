//! The flags that commands share, and the one place where they become a [`Picker`].

use crate::output;
use crate::progress::{Progress, during};
use clap::Args;
use devpick::{
    Auto, Context, Decision, Descriptor, Inventory, Kernel, Mock, Needs, Picker, Platform, Result, Selector, files,
};
use devpick::{ChildEnvironment, Choice, Verdict, compat::Tool};
use std::io::{self, IsTerminal};
use std::path::PathBuf;

pub const LOOKING: &str = "Looking for devices";
pub const TESTING: &str = "Testing the devices";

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
    pub inventory: Option<PathBuf>,
    /// Act as this application, with its variable and its section of the config file
    #[arg(long, global = true, value_name = "NAME")]
    pub app: Option<String>,
    /// Read another tool's settings: boost, vexcl, pyopencl, sasmodels, aparapi or wgpu
    #[arg(long, global = true, value_name = "TOOL")]
    compat: Vec<Tool>,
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
    /// Other tools take `0` for the first device.
    pub fn warn_of_bare_index(&self) {
        let text = self.device.as_ref().map(Selector::to_string).unwrap_or_default();
        if let [b'0'..=b'9'] = text.as_bytes() {
            output::note(format_args!(
                "`{text}` is sought in names; a position is written as in cuda:{text} or opencl:0.{text}"
            ));
        }
    }

    /// The whole machine, real or recorded, whatever selector is in force.
    pub fn inventory(&self) -> Result<Inventory> {
        Ok(self.recording()?.unwrap_or_else(|| during(LOOKING, || Auto::new().inventory())))
    }

    /// Chooses on the real or the recorded machine, and opens nothing.
    pub fn survey(&self, work: &Work) -> Result<(Inventory, Decision)> {
        match self.recording()? {
            Some(inventory) => self.picker(Mock::replay(inventory), work).survey(),
            None => during(LOOKING, || self.picker(Auto::new(), work).survey()),
        }
    }

    /// The device that an interpreter plays: an ideal one, unless a recording or a selector is given.
    pub fn device_to_play(&self, work: &Work) -> Result<Descriptor> {
        let decision = match (&self.inventory, &self.device) {
            (None, None) => self.picker(Mock::new(), work).settings(Default::default()).device("auto").decide()?,
            _ => self.survey(work)?.1,
        };
        decision.device().cloned()
    }

    /// Chooses for the program called `name`, on the real or the recorded machine.
    pub fn child_environment(&self, work: &Work, name: Option<&str>, is_exclusive: bool) -> Result<ChildEnvironment> {
        fn choose<P: Platform>(picker: Picker<P>, name: Option<&str>, is_exclusive: bool) -> Result<ChildEnvironment> {
            let picker = name.into_iter().fold(picker, Picker::application);
            if is_exclusive { picker.exclusive() } else { picker }.child_environment()
        }
        let name = self.app.as_deref().or(name);
        match self.recording()? {
            Some(inventory) => choose(self.picker(Mock::replay(inventory), work), name, is_exclusive),
            None => during(LOOKING, || choose(self.picker(Auto::new(), work), name, is_exclusive)),
        }
    }

    /// What a menu offers on the machine that `inventory` describes.
    pub fn choices(&self, inventory: Inventory) -> Result<Vec<Choice>> {
        self.picker(Mock::replay(inventory), &Work::default()).choices()
    }

    /// The whole machine with the health of every device, so that a replay decides as the machine would.
    pub fn examined_inventory(&self) -> Result<Inventory> {
        Ok(self.recording()?.unwrap_or_else(|| during(TESTING, || devpick::health::examine(&Auto::new()))))
    }

    /// Does a job on the real machine, on one device after another until it succeeds.
    pub fn run<T>(&self, work: &Work, mut job: impl FnMut(&Context) -> Result<T>) -> Result<(T, Context)> {
        let progress = Progress::spinner(LOOKING);
        let ((value, context), decision) = self.picker(Auto::new(), work).run(|context| {
            progress.say(&format!("Running on {}", context.device()));
            Ok((job(context)?, context.clone()))
        })?;
        drop(progress);
        let broken = decision.devices.iter().filter(|device| device.verdict == Verdict::Broken);
        broken.for_each(|device| output::note(format_args!("{} ({}) {}", device.name, device.position, device.reason)));
        Ok((value, context))
    }

    pub fn picker<P: Platform>(&self, platform: P, work: &Work) -> Picker<P> {
        let picker = Picker::new(platform).device_from(self.device.as_ref(), "--device");
        let picker = work.count.into_iter().fold(picker, Picker::count);
        let picker = self.app.iter().fold(picker, |picker, name| picker.application(name));
        let picker = self.compat.iter().copied().fold(picker, Picker::compat);
        let picker = work.workload.clone().into_iter().fold(picker, Picker::workload);
        // C has no bounds checks.
        let is_c = work.kernel.is_some_and(|kernel| kernel.spec().wgsl().is_err());
        let picker = if is_c { picker.isolate() } else { picker };
        work.kernel.into_iter().fold(picker.needs(&work.needs), Picker::kernel)
    }

    pub fn recording(&self) -> Result<Option<Inventory>> {
        let read = |path: &PathBuf| match path.to_str() {
            Some("-") => {
                if io::stdin().is_terminal() {
                    let end = if cfg!(windows) { "Ctrl-Z and Enter" } else { "Ctrl-D" };
                    output::note(format_args!("paste a recording or the output of clinfo, then press {end}"));
                }
                files::read_inventory(io::stdin().lock()).map_err(|error| error.about("stdin"))
            }
            _ => files::load_inventory(path),
        };
        let inventory = self.inventory.as_ref().map(read).transpose()?;
        // JSON on stdout is read by a script, which would hide a warning that the dump is incomplete.
        let problems = inventory.iter().flat_map(Inventory::problems).filter(|_| self.json);
        problems.filter(|problem| problem.remedy.is_none()).for_each(output::note);
        Ok(inventory)
    }
}
