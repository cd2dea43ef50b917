use super::argument::{Argument, sealed::List};
use crate::{Auto, Platform, Result, Signature};
use devpick_core::fail;
use smallvec::SmallVec;

/// The arguments of a launch by name, in any order, for a kernel that is loaded at run time.
///
/// ```
/// # use devpick::{Argument, NamedArguments};
/// # let kernel = devpick::KernelBuilder::from_file("examples/scale.wgsl")?.build()?;
/// # let context = devpick::Picker::new(devpick::Native::new()).settings(Default::default()).open()?;
/// # let (program, mut values) = (context.compile(&kernel)?, context.upload(&[1.0f32, 2.0])?);
/// let arguments = NamedArguments::new().with("values", &mut values).with("factor", Argument::value(&3.0f32));
/// program.launch(2, arguments)?;
/// assert_eq!(values.to_vec()?, [3.0, 6.0]);
/// # Ok::<(), devpick::Error>(())
/// ```
#[must_use]
pub struct NamedArguments<'a, P: Platform = Auto>(Vec<(&'a str, Argument<'a, P>)>);

impl<'a, P: Platform> NamedArguments<'a, P> {
    /// None yet.
    pub fn new() -> Self {
        Self(Vec::new())
    }

    /// Adds `&buffer`, `&mut buffer` or an [`Argument::value`], for the variable of this name.
    pub fn with(mut self, name: &'a str, argument: impl Into<Argument<'a, P>>) -> Self {
        self.0.push((name, argument.into()));
        self
    }
}

impl<P: Platform> Default for NamedArguments<'_, P> {
    fn default() -> Self {
        Self::new()
    }
}

impl<P: Platform> std::fmt::Debug for NamedArguments<'_, P> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map().entries(self.0.iter().map(|(name, argument)| (name, argument))).finish()
    }
}

impl<'a, P: Platform> FromIterator<(&'a str, Argument<'a, P>)> for NamedArguments<'a, P> {
    fn from_iter<I: IntoIterator<Item = (&'a str, Argument<'a, P>)>>(arguments: I) -> Self {
        Self(arguments.into_iter().collect())
    }
}

impl<P: Platform> List<P> for NamedArguments<'_, P> {
    fn pass<R>(mut self, signature: &Signature, launch: impl FnOnce(&[Argument<'_, P>]) -> Result<R>) -> Result<R> {
        (&mut self).pass(signature, launch)
    }
}

impl<P: Platform> List<P> for &mut NamedArguments<'_, P> {
    fn pass<R>(self, signature: &Signature, launch: impl FnOnce(&[Argument<'_, P>]) -> Result<R>) -> Result<R> {
        let names = || signature.parameters.iter().map(|parameter| parameter.name.as_str());
        if let Some((name, _)) = self.0.iter().find(|(name, _)| !names().any(|known| known == *name)) {
            let names = if names().len() == 0 { "none".into() } else { names().collect::<Vec<_>>().join(", ") };
            fail!(Argument, "the kernel has no parameter `{name}`; it has {names}");
        }
        let mut ordered = SmallVec::<[_; 16]>::new();
        for parameter in &signature.parameters {
            let mut given = self.0.iter().filter(|(name, _)| *name == parameter.name);
            match (given.next(), given.next()) {
                (Some((_, argument)), None) => ordered.push(Argument(argument.0.reborrow())),
                (None, _) => return Err(parameter.error("is missing")),
                _ => return Err(parameter.error("is given more than once")),
            }
        }
        launch(&ordered)
    }
}
