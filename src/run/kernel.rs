use crate::{IntoSelector, Needs, Result, Selector, Signature};
use devpick_core::kernel::{KernelSpec, Source};
use devpick_host::{digest::digest, input::read_text};
use std::path::Path;

/// A checked kernel that knows its arguments and what it needs of a device. It is tied to no device, and cheap to clone.
///
/// ```
/// let kernel = devpick::Kernel::wgsl(
///     "enable wgpu_f64;
///      @group(0) @binding(0) var<storage, read_write> x: array<f64>;
///      @compute @workgroup_size(64)
///      fn halve(@builtin(global_invocation_id) id: vec3u) { x[id.x] /= 2; }",
/// )?;
/// assert_eq!((kernel.name(), kernel.needs().f64), ("halve", true));
/// # Ok::<(), devpick::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Kernel(pub(crate) KernelSpec);

impl Kernel {
    /// Checks WGSL that has one compute entry point. Errors quote the source line.
    pub fn wgsl(source: &str) -> Result<Self> {
        Self::builder(source).build()
    }

    /// Starts a kernel that needs an entry point chosen, `override` constants set, or a name.
    pub fn builder(source: &str) -> KernelBuilder {
        KernelBuilder { source: Source::new(source), name: None, conditions: Vec::new() }
    }

    /// The name that settings and messages use.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// What a section of a config file may call it: its name, or its entry point's.
    pub(crate) fn names(&self) -> impl Iterator<Item = String> {
        [self.name().into()].into_iter().chain(self.0.parts().source.entry.clone())
    }

    /// Its parameters, in the order that a launch takes them, and its workgroup size.
    #[inline]
    pub fn signature(&self) -> &Signature {
        self.0.signature()
    }

    /// It as a [backend](crate::backend) receives it.
    pub fn spec(&self) -> &KernelSpec {
        &self.0
    }

    /// What one invocation costs, as far as its code shows.
    pub fn cost(&self) -> &crate::Cost {
        &self.0.parts().cost
    }

    /// What a device must offer to run it.
    pub fn needs(&self) -> &Needs {
        self.0.needs()
    }
}

/// The choices that make a [`Kernel`] of a WGSL module.
///
/// ```
/// let source = "override LANES: u32; @compute @workgroup_size(LANES) fn idle() {}";
/// let kernel = devpick::Kernel::builder(source).set("LANES", 128).build()?;
/// assert_eq!(kernel.signature().workgroup_size, [128, 1, 1]);
/// # Ok::<(), devpick::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct KernelBuilder {
    source: Source,
    name: Option<String>,
    conditions: Vec<Result<Selector>>,
}

impl KernelBuilder {
    /// Starts from a file. The kernel is named after it, and so are errors in it.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut builder = Kernel::builder(&read_text(path)?);
        builder.source.path = Some(path.display().to_string());
        builder.name = path.file_stem().map(|stem| stem.to_string_lossy().into_owned());
        Ok(builder)
    }

    /// Chooses among several entry points.
    pub fn entry(mut self, name: &str) -> Self {
        self.source.entry = Some(name.into());
        self
    }

    /// Gives a value to an `override` constant, by name or `@id`.
    pub fn set(mut self, name: &str, value: impl Into<f64>) -> Self {
        self.source.overrides.insert(name.into(), value.into());
        self
    }

    /// Names the kernel. The default is its entry point's name.
    pub fn name(mut self, name: &str) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Adds a need that the source does not show, such as `!gpu` or `f64`. No user's selector overrides it.
    pub fn need(mut self, condition: impl IntoSelector) -> Self {
        self.conditions.extend(condition.into_selector().transpose());
        self
    }

    /// Checks the kernel.
    pub fn build(self) -> Result<Kernel> {
        let spec = devpick_wgsl::check(self.source)?;
        let Source { text, entry, overrides, .. } = spec.wgsl()?;
        let mut more = Needs::default();
        more.conditions = self.conditions.into_iter().collect::<Result<_>>()?;
        more.kernels.push(digest(format!("{entry:?} {overrides:?} {text}")));
        Ok(Kernel(self.name.iter().fold(spec.needing(&more), |spec, name| spec.renamed(name))))
    }
}
