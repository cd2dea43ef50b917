//! The options of a choice. [`decide`](super::decide) makes it.

use crate::compat::Tool;
use crate::machine::Machine;
use crate::{Context, Descriptor, Error, IntoSelector, Kernel, Needs, Origin, Platform, Preference, Result, Selector};
use devpick_core::config::{Config, Isolation, Layers, Settings};
use devpick_core::{Request, backend::Process, text::one_line};
use std::{fmt, time::Duration};

/// Opens the best device for `kernel`, or the one that the user asked for. [`Picker`] has the options.
pub fn open<P: Platform>(platform: P, kernel: &Kernel) -> Result<Context<P>> {
    Picker::new(platform).kernel(kernel).open()
}

/// Chooses a device: for which work, by whose wishes, and under which of the program's own rules.
///
/// ```
/// # use devpick::{Auto, Picker};
/// # let kernel = devpick::KernelBuilder::from_file("examples/scale.wgsl")?.build()?;
/// # let flag: Option<String> = None;
/// let context = Picker::new(Auto::new())
///     .application("fit") // FIT_DEVICE, and [app.fit] in config files
///     .device_from(flag, "--device") // an `Option` of text or of a `Selector`, straight from clap or serde
///     .default_device("gpu; auto")
///     .kernel(&kernel)
///     .open()?;
/// println!("{}", context.decision());
/// # Ok::<(), devpick::Error>(())
/// ```
#[must_use]
pub struct Picker<P: Platform = crate::Auto> {
    pub(super) platform: P,
    pub(super) machine: Machine,
    pub(super) request: Request,
    pub(super) layers: Layers,
    /// `None` reads them afresh for each choice.
    pub(super) settings: Option<Settings>,
    pub(super) isolation: Option<Isolation>,
    pub(super) is_exclusive: bool,
    /// The first selector that would not parse, which fails every choice.
    pub(super) malformed: Option<Error>,
}

impl<P: Platform> Picker<P> {
    /// A choice among the devices of `platform`.
    pub fn new(platform: P) -> Self {
        let (mut request, machine) = (Request::default(), Machine::under(&platform));
        // To name a real backend alone is to ask for it. A replay must not unlock what the live machine would not.
        if let [only] = machine.backends()
            && !only.is_simulated
            && only.process != Process::Any
        {
            request.backend = Some(only.backend);
        }
        Self {
            platform,
            machine,
            request,
            layers: Layers::default(),
            settings: None,
            isolation: None,
            is_exclusive: false,
            malformed: None,
        }
    }

    /// Names the application. It gets a section in config files, and a variable: `MY_APP_DEVICE` for `my-app`.
    pub fn application(mut self, name: &str) -> Self {
        self.layers.application = Some(name.into());
        self
    }

    /// Asks for these devices unless the user has asked for others.
    pub fn default_device(mut self, selector: impl IntoSelector) -> Self {
        self.layers.default_device = self.parse(selector, Origin::Program);
        self
    }

    /// Sets a config that the application ships, such as a deny list. Every setting of the user's overrules it.
    pub fn defaults(mut self, defaults: Config) -> Self {
        self.layers.defaults = defaults;
        self
    }

    /// Honours another tool's variables, and takes its order of preference as the default.
    pub fn compat(mut self, tool: Tool) -> Self {
        self.layers.tools.push(tool);
        self
    }

    /// Uses these settings in place of the environment and the config files. A test passes `Settings::default()`.
    pub fn settings(mut self, settings: Settings) -> Self {
        self.settings = Some(settings);
        self
    }

    /// Adds a kernel that the device must be able to run: call it once for each. The user's settings for that kernel apply.
    pub fn kernel(mut self, kernel: &Kernel) -> Self {
        self.layers.kernels.extend(kernel.names());
        self.needs(kernel.needs())
    }

    /// Applies the user's settings for the kernel of this name, for work that has no [`Kernel`], or none yet.
    pub fn kernel_name(mut self, name: &str) -> Self {
        self.layers.kernels.push(name.into());
        self
    }

    /// Adds each of these, as [`Picker::kernel`] does.
    pub fn kernels<'k>(self, kernels: impl IntoIterator<Item = &'k Kernel>) -> Self {
        kernels.into_iter().fold(self, Self::kernel)
    }

    /// Gives the job's kernel and size. Of the devices that it fits, the one predicted to finish first wins, opening
    /// and compiling included. The user's selector and the program's score still come first.
    pub fn workload(mut self, workload: crate::Workload) -> Self {
        self.request.workload = Some(workload.size);
        self.kernel(&workload.kernel)
    }

    /// Offers forms of one kernel, such as f64 and f32, most wanted first. The best device that can run any of them
    /// wins, and [`Decision::variant`](crate::Decision) is the first that it can run.
    ///
    /// Call it once for each kernel that has forms. The device must then run one form of each, and
    /// [`Decision::variants`](crate::Decision) says which.
    pub fn variants<'k>(self, kernels: impl IntoIterator<Item = &'k Kernel>) -> Self {
        self.variant_sets(kernels.into_iter().map(|kernel| [kernel]))
    }

    /// As [`Picker::variants`], where each form is several kernels that must be used together, such as all of a module
    /// in one precision.
    pub fn variant_sets<'k>(mut self, sets: impl IntoIterator<Item: IntoIterator<Item = &'k Kernel>>) -> Self {
        let mut add = |needs: Needs, kernel: &Kernel| {
            self.layers.kernels.extend(kernel.names());
            needs.and(kernel.needs())
        };
        let variants = sets.into_iter().map(|set| set.into_iter().fold(Needs::default(), &mut add)).collect();
        self.request.offer(variants);
        self
    }

    /// Adds a condition, such as `f64` or `memory>=4GiB`, that no user's selector overrides.
    pub fn need(mut self, condition: impl IntoSelector) -> Self {
        let condition = self.parse(condition, "a need");
        self.request.needs.conditions.extend(condition);
        self
    }

    /// Adds buffers of these sizes in bytes, which the device must be able to hold at once and pass to a kernel.
    pub fn buffers(mut self, sizes: impl IntoIterator<Item = u64>) -> Self {
        let needs = &mut self.request.needs;
        for size in sizes {
            needs.buffer_bytes = needs.buffer_bytes.max(size);
            needs.memory_bytes = needs.memory_bytes.saturating_add(size);
        }
        self
    }

    /// Adds needs as data, for work that has no [`Kernel`].
    pub fn needs(mut self, needs: &Needs) -> Self {
        self.request.needs = self.request.needs.and(needs);
        self
    }

    /// Demands these devices, ahead of every setting. `None` demands nothing, so an optional flag can be passed as it is.
    pub fn device(self, selector: impl IntoSelector) -> Self {
        self.demand(selector, Origin::Program)
    }

    /// As [`Picker::device`], with the flag or file that explanations and errors name as its source.
    pub fn device_from(self, selector: impl IntoSelector, source: &str) -> Self {
        self.demand(selector, Origin::Input(one_line(source)))
    }

    /// Refuses devices for which `keep` is false, giving `reason`.
    pub fn filter(mut self, reason: &str, keep: impl Fn(&Descriptor) -> bool + Send + Sync + 'static) -> Self {
        self.request.filter(reason, keep);
        self
    }

    /// Prefers devices with a higher score. The user's selector still comes first, and the default order breaks ties.
    pub fn rank_by(mut self, score: impl Fn(&Descriptor) -> f64 + Send + Sync + 'static) -> Self {
        self.request.rank_by(score);
        self
    }

    /// Has [`Picker::decide`] choose this many distinct pieces of hardware, as [`Decision::all_chosen`](crate::Decision).
    pub fn count(mut self, count: std::num::NonZeroUsize) -> Self {
        self.request.count = Some(count);
        self
    }

    /// Opens only a device that no other process has [claimed](crate::Claim), and claims it for as long as it is open.
    pub fn exclusive(mut self) -> Self {
        self.is_exclusive = true;
        self
    }

    /// Runs kernels in a worker process, where they cannot crash the program.
    ///
    /// Opening fails if there is no worker to be had: see [`init`](crate::init). A mock needs none.
    pub fn isolate(mut self) -> Self {
        self.isolation.get_or_insert_default();
        self
    }

    /// Ends a launch that takes longer, with [`Timeout`](crate::ErrorKind::Timeout). It implies [`Picker::isolate`].
    pub fn launch_limit(mut self, limit: Duration) -> Self {
        self.isolation.get_or_insert_default().launch_limit = Some(limit);
        self
    }

    fn demand(mut self, selector: impl IntoSelector, origin: Origin) -> Self {
        self.layers.explicit = self.parse(selector, &origin).map(|selector| Preference::new(selector, origin));
        self
    }

    fn parse(&mut self, selector: impl IntoSelector, source: impl fmt::Display) -> Option<Selector> {
        selector.into_selector().unwrap_or_else(|error| {
            self.malformed.get_or_insert(error.about(source));
            None
        })
    }
}

impl<P: Platform> fmt::Debug for Picker<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Picker").field("request", &self.request).field("layers", &self.layers).finish_non_exhaustive()
    }
}
