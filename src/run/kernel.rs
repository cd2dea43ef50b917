use crate::{IntoSelector, Needs, Result, Scalar, Selector, Signature};
use devpick_core::kernel::{KernelSpec, Module, Source};
use devpick_host::{digest::digest, input::read_text, package::Package};
use std::path::{Path, PathBuf};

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

    /// Starts a kernel that needs an entry point chosen, `override` constants set, modules to import, or a name.
    pub fn builder(source: &str) -> KernelBuilder {
        KernelBuilder::new(Source::new(source))
    }

    /// The name that settings and messages use.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// What a section of a config file may call it: its name, its file's, or its entry point's.
    pub(crate) fn names(&self) -> impl Iterator<Item = String> {
        let source = &self.0.parts().source;
        let file = source.path.as_ref().and_then(|path| Some(Path::new(path).file_stem()?.to_str()?.into()));
        let function = self.0.parts().hand_written.first().map(|code| code.entry.clone());
        [self.name().into()].into_iter().chain(file).chain(source.entry.clone().or(function))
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
    file: Option<PathBuf>,
    package: Option<Package>,
}

impl KernelBuilder {
    pub(super) fn new(source: Source) -> Self {
        Self { source, name: None, conditions: Vec::new(), file: None, package: None }
    }

    /// Starts from a file. The kernel is named after it, and so are errors in it. Its folder is the `package` of imports.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut builder = Kernel::builder(&read_text(path)?);
        builder.source.path = Some(path.display().to_string());
        builder.name = path.file_stem().map(|stem| stem.to_string_lossy().into_owned());
        (builder.file, builder.package) = (Some(path.into()), Some(Package::around(path)));
        Ok(builder)
    }

    /// Makes this folder the `package` of imports: `package::shapes::disc` is `shapes/disc.wgsl` or `.wesl` in it.
    pub fn root(mut self, folder: impl AsRef<Path>) -> Self {
        self.package = Some(Package::at(folder.as_ref()));
        self
    }

    /// Offers a module to import, as `helpers` or `package::helpers`. It comes before a file of that name.
    ///
    /// ```
    /// let source = "import package::sizes::LANES; @compute @workgroup_size(LANES) fn idle() {}";
    /// let kernel = devpick::Kernel::builder(source).module("sizes", "const LANES = 32;").build()?;
    /// # assert_eq!(kernel.signature().workgroup_size, [32, 1, 1]);
    /// # Ok::<(), devpick::Error>(())
    /// ```
    pub fn module(mut self, path: &str, text: &str) -> Self {
        let is_whole = path.split("::").next() == Some("package");
        let path = if is_whole { path.into() } else { format!("package::{path}") };
        self.source.modules.insert(path.clone(), Module::new(path, text));
        self
    }

    /// Replaces the type in `alias name = …;`, in every module that has that. [`Real`](crate::Real) serves the host.
    ///
    /// ```
    /// # use devpick::{Kernel, Scalar};
    /// let source = "alias real = f32;
    ///     @group(0) @binding(0) var<storage, read_write> x: real;
    ///     @compute @workgroup_size(1) fn grow() { x = exp(0.1 * x); }";
    /// assert!(Kernel::builder(source).alias("real", Scalar::F64).build()?.needs().f64);
    /// # Ok::<(), devpick::Error>(())
    /// ```
    pub fn alias(mut self, name: &str, scalar: Scalar) -> Self {
        self.source.aliases.insert(name.into(), scalar);
        self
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
    pub fn build(mut self) -> Result<Kernel> {
        if let Some(package) = &self.package {
            self.source.module_path = self.file.and_then(|file| package.path_of(&file));
            devpick_wgsl::gather(&mut self.source, |path| package.read(path))?;
        }
        let spec = devpick_wgsl::check(self.source)?;
        let mut more = Needs::default();
        more.conditions = self.conditions.into_iter().collect::<Result<_>>()?;
        more.kernels.push(digest(spec.wgsl()?.contents()));
        Ok(Kernel(self.name.iter().fold(spec.needing(&more), |spec, name| spec.renamed(name))))
    }
}
