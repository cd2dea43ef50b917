//! The kernels of the algorithms, each checked once in a process and compiled once on a context.

use super::Bytes;
use crate::{Argument, Context, Grid, Kernel, NamedArguments, Platform, Program, Result, Scalar};
use devpick_host::lock;
use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock, Mutex};

/// Only a program that keeps making new reductions comes to this many.
const MOST_KERNELS: usize = 1024;

/// A WGSL file of this folder.
#[derive(Clone, Copy, Eq)]
pub struct File {
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! wgsl {
    ($name:literal) => {
        $crate::algorithms::recipe::File {
            name: $name,
            text: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/algorithms/", $name)),
        }
    };
}
pub(super) use wgsl;

impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Hash for File {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

/// What makes kernels of a file: the modules that it imports, its types, and the constants of `package::sizes`.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct Recipe {
    modules: Vec<(&'static str, File)>,
    users_module: Option<(&'static str, Arc<str>)>,
    aliases: Vec<(&'static str, Scalar)>,
    /// Not overrides, since those cannot be the length of a function's array.
    sizes: Vec<(&'static str, usize)>,
}

impl Recipe {
    pub fn module(mut self, path: &'static str, file: File) -> Self {
        self.modules.push((path, file));
        self
    }

    pub fn users_module(self, path: &'static str, text: Arc<str>) -> Self {
        Self { users_module: Some((path, text)), ..self }
    }

    pub fn alias(mut self, name: &'static str, scalar: Scalar) -> Self {
        self.aliases.push((name, scalar));
        self
    }

    pub fn size(mut self, name: &'static str, value: impl Into<usize>) -> Self {
        self.sizes.push((name, value.into()));
        self
    }

    pub fn compile<P: Platform>(&self, context: &Context<P>, file: File, entry: &'static str) -> Result<Stage<P>> {
        type Kernels = HashMap<(Recipe, File, &'static str), Kernel>;
        static KERNELS: LazyLock<Mutex<Kernels>> = LazyLock::new(Mutex::default);
        let key = (self.clone(), file, entry);
        let known = lock(&KERNELS).get(&key).cloned();
        let kernel = match known {
            Some(kernel) => kernel,
            None => {
                let (kernel, mut kernels) = (self.build(file, entry)?, lock(&KERNELS));
                if kernels.len() >= MOST_KERNELS {
                    kernels.clear();
                }
                kernels.entry(key).or_insert(kernel).clone()
            }
        };
        context.compile_cached(&kernel).map(Stage)
    }

    fn build(&self, file: File, entry: &str) -> Result<Kernel> {
        let sizes = String::from_iter(self.sizes.iter().map(|(name, value)| format!("const {name} = {value}u;\n")));
        let modules = self.modules.iter().map(|(path, file)| (*path, file.text));
        let modules = modules.chain(self.users_module.iter().map(|(path, text)| (*path, &**text)));
        let builder =
            Kernel::builder(file.text).entry(entry).name(&format!("devpick::{entry}")).module("sizes", &sizes);
        let builder = modules.fold(builder, |builder, (path, text)| builder.module(path, text));
        self.aliases.iter().fold(builder, |builder, &(name, scalar)| builder.alias(name, scalar)).build()
    }
}

/// One launch of an algorithm.
///
/// The names of uniforms start with `devpick_`, so that `Sequence::set` does not take them for the user's.
pub struct Stage<P: Platform>(Program<P>);

impl<P: Platform> Stage<P> {
    /// Passes those of the arguments that this form of the kernel uses.
    pub fn launch<'a>(
        &self,
        workgroups: usize,
        arguments: impl IntoIterator<Item = (&'a str, Argument<'a, P>)>,
    ) -> Result<()> {
        let parameters = &self.0.kernel().signature().parameters;
        let used = arguments.into_iter().filter(|(name, _)| parameters.iter().any(|it| it.name == *name));
        self.0.launch(Grid::groups(workgroups), NamedArguments::from_iter(used))
    }

    /// The size of an element of one of its buffers.
    pub fn stride_of(&self, name: &str) -> Option<u64> {
        self.0.kernel().signature().parameters.iter().find(|it| it.name == name)?.layout.runtime_stride
    }
}

/// A uniform, which is passed as bytes since its type may be the unsigned one.
pub fn uniform<'a, P: Platform>(name: &'a str, value: &'a impl crate::Pod) -> (&'a str, Argument<'a, P>) {
    (name, Argument::bytes(bytemuck::bytes_of(value)))
}

pub fn input<'a, P: Platform>(name: &'a str, bytes: &'a Bytes<P>) -> (&'a str, Argument<'a, P>) {
    (name, bytes.into())
}

pub fn output<'a, P: Platform>(name: &'a str, bytes: &'a mut Bytes<P>) -> (&'a str, Argument<'a, P>) {
    (name, bytes.into())
}
